// The constants of an ABI that does not have the implementation's. The build makes one from
// abi/constants.txt.
#pragma once

#include <cstdint>
#include <span>

namespace emu::shim {

struct Constant {
  std::intptr_t native;
  int neutral;
  int integer;  // of a handle: what stands for it in Fortran
};

using Constants = std::span<const Constant>;

// The members are named as in mpi/parameters.txt.
struct Translation {
  Constants Comm, Datatype, Errhandler, File, Group, Info, Message, Op, Request, Session, Window;
  Constants Rank, Tag, Keyval, Combiner, Comparison, Displacement, LockType, SplitType, ThreadLevel, Topology,
      TypeClass, Whence;
  Constants Assertions, FileMode;
};

}  // namespace emu::shim
