// What an MPI function is, for those who report on calls or must tell them apart.
//
// The bindings make one constant of each row in their table, functions.txt, which explains the kinds and the
// traits.
#pragma once

#include <cstdint>

namespace emu::mpi {

struct Call {
  enum class Kind : char { Local, Nonblocking, Blocking, Polling, Collective };

  enum Trait : std::uint16_t {
    Anytime = 1 << 0,
    Clock = 1 << 1,
    File = 1 << 2,
    Final = 1 << 3,
    Incidental = 1 << 4,
    Large = 1 << 5,  // the large-count form of a row
    Lock = 1 << 6,
    Probe = 1 << 7,
    Question = 1 << 8,
    Synchronous = 1 << 9,
    Test = 1 << 10,
    Window = 1 << 11,
  };

  constexpr bool has(Trait trait) const { return (traits & trait) != 0; }

  const char* name = "";  // as in C
  Kind kind = Kind::Local;
  std::uint16_t traits = 0;
};

// The last call of an actor that has made none.
inline constexpr Call kNoCall;

}  // namespace emu::mpi
