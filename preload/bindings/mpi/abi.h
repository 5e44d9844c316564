// What the implementation must be told of the program's ABI, because no conversion at the entry can hide it:
// limits, and values that the program later finds in memory or in its callbacks.
#pragma once

#include <array>
#include <span>

#include "libemu/mpi/error.h"

namespace emu::shim {

struct Translation;

struct Abi {
  const char* library;      // the one whose ABI it is
  const char* rules;        // for collectives, unless the platform or the user names others
  int version, subversion;  // of the standard
  int abi_version, abi_subversion;

  // Null if its constants are the implementation's.
  const Translation* translation;

  // In the program's memory.
  std::size_t handle_bytes, status_bytes;

  // The MPI_MAX_ constants. Those of infos do not count the terminator.
  struct Limits {
    unsigned processor_name, library_version, error_string, object_name, info_key, info_value,
        data_representation, port_name, set_name, string_tag;
  } limits;

  int buffered_send_overhead;
  const void* automatic_buffer;

  // Error codes are never converted: errors.cpp makes them of these.
  struct ClassNumber {
    mpi::ErrorClass kind;
    int number;  // below 256
  };
  std::span<const ClassNumber> error_classes;
  int last_error_code;

  // MPI_Type_get_contents gives these back, among other integers.
  struct Arrays {
    int c_order, fortran_order, by_block, cyclic, undistributed, default_block;
  } arrays;

  // The predefined attributes point to these.
  struct Attributes {
    int no_rank, any_rank;
    std::array<int, 4> window_flavors;  // in the order of mpi::Flavor
    int unified_model;
  } attributes;

  struct Weights {
    const int *none, *empty;
  } weights;

  // MPI_T's errors, and MPI_T_PVAR_ALL_HANDLES.
  struct Tools {
    int not_initialized, invalid, invalid_index, invalid_name, invalid_handle, invalid_session;
    const void* all_handles;
  } tools;
};

namespace detail {
[[gnu::visibility("hidden")]] inline const Abi* program_abi = nullptr;
}

// Known from the start if the program is linked with MPI, and else from its first call.
inline bool abi_is_known() { return detail::program_abi != nullptr; }

inline const Abi& program_abi() { return *detail::program_abi; }

}  // namespace emu::shim

extern "C" [[gnu::visibility("default")]] const emu::shim::Abi* emu_announced_abi;
