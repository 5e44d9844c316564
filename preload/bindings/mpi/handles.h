// Converts between the MPICH ABI and libemu's objects, checking what the program passes.
//
// As in MPICH, a handle's top six bits say what kind of object it names; the rest is its index in a pool.
#pragma once

#include <cstdint>
#include <vector>

#include "libemu/mpi/p2p/messages.h"
#include "preload/bindings/mpi/abi.h"
#include "preload/core/run.h"

namespace emu::shim {

using mpi::Count;
using mpi::ErrorClass;
using mpi::raise;

enum class HandleKind : std::uint32_t {
  Comm = 0x84000000,
  Group = 0x88000000,
  Datatype = 0xcc000000,
  File = 0x90000000,  // an MPI_File is a pointer, whose value is such a handle
  ErrorHandler = 0x94000000,
  Op = 0x98000000,
  Info = 0x9c000000,
  Window = 0xa0000000,
  Keyval = 0xa4000000,
  Request = 0xac000000,
  PersistentRequest = 0xec000000,
  Message = 0xb0000000,
};

inline constexpr std::uint32_t kIndexMask = 0x03ffffff;

inline int make_handle(HandleKind kind, std::uint32_t index) {
  EMU_ASSERT(index <= kIndexMask);
  return static_cast<int>(static_cast<std::uint32_t>(kind) | index);
}

// Out of any pool's range if the handle is of another kind.
inline std::uint32_t index_in(int handle, HandleKind kind) {
  return static_cast<std::uint32_t>(handle) ^ static_cast<std::uint32_t>(kind);
}

// `owner` is the rank whose object the handle names, if it names one.
[[noreturn, gnu::cold]] void raise_bad_handle(HandleKind wanted, int handle, int owner = mpi::kNobody);
[[noreturn, gnu::cold]] void raise_bad_comm(MPI_Comm handle);
[[noreturn, gnu::cold]] void raise_uncommitted(MPI_Datatype handle);

// The same address for the same predefined operation, and for all of the program's own.
const char* name_of_operation(MPI_Op handle);

inline int number_of(MPI_File file) { return static_cast<int>(reinterpret_cast<std::intptr_t>(file)); }
inline int number_of(int handle) { return handle; }

// An array of counts or displacements, from either form of a call.
class Counts {
 public:
  Counts(const int* narrow) : narrow_(narrow) {}
  Counts(const MPI_Count* wide) : wide_(wide) {}
  Count operator[](Count i) const { return narrow_ ? narrow_[i] : wide_[i]; }
  bool missing() const { return !narrow_ && !wide_; }

 private:
  const int* narrow_ = nullptr;
  const MPI_Count* wide_ = nullptr;
};

template <typename T>
T& required(T* pointer) {
  if (!pointer) raise(ErrorClass::Argument, "an argument is a null pointer");
  return *pointer;
}

// A result of either form of a call. One that does not fit an int comes out as MPI_UNDEFINED.
class CountResult {
 public:
  CountResult(int* narrow) : narrow_(narrow) {}
  CountResult(MPI_Count* wide) : wide_(wide) {}
  void set(Count value) const {
    if (narrow_)
      *narrow_ = value > INT32_MAX ? MPI_UNDEFINED : static_cast<int>(value);
    else
      required(wide_) = value;
  }

 private:
  int* narrow_ = nullptr;
  MPI_Count* wide_ = nullptr;
};

inline Count checked_count(Count count) {
  if (count < 0) raise(ErrorClass::Count, "the count {} is negative", count);
  return count;
}

inline mpi::Comm& comm_of(MPI_Comm handle) {
  mpi::Comm* comm = mpi::find_comm(index_in(handle, HandleKind::Comm));
  if (comm && comm->world_rank == current_rank()) return *comm;
  if (handle == MPI_COMM_WORLD) return *current_process().world;
  if (handle == MPI_COMM_SELF) return job().self_of(current_process());
  raise_bad_comm(handle);
}

// The handle takes the reference over.
inline MPI_Comm to_handle(Ref<mpi::Comm> comm) {
  return comm ? make_handle(HandleKind::Comm, comm.leak()->pool_index) : MPI_COMM_NULL;
}

mpi::Datatype& predefined_type_of(MPI_Datatype handle);

// By index in the pool, the rank that was last given a handle to it. A datatype has no room left for that.
extern std::vector<int>& datatype_owners;

bool is_fortran_kind(const mpi::Datatype& type);

// Raises an error unless the type is one that all ranks share.
[[gnu::cold]] void check_foreign_type(MPI_Datatype handle, const mpi::Datatype& type);

inline mpi::Datatype& type_of(MPI_Datatype handle) {
  const std::uint32_t index = index_in(handle, HandleKind::Datatype);
  mpi::Datatype* type = index < datatype_owners.size() ? mpi::find_datatype(index) : nullptr;
  if (!type) return predefined_type_of(handle);
  if (datatype_owners[index] != current_rank()) check_foreign_type(handle, *type);
  return *type;
}

// The handle takes the reference over.
MPI_Datatype to_handle(Ref<mpi::Datatype> type);

inline mpi::Buffer buffer_of(const void* address, Count count, MPI_Datatype handle) {
  mpi::Datatype& type = type_of(handle);
  if (!type.committed) raise_uncommitted(handle);
  if (!address && count > 0 && type.size > 0 && type.true_lower == 0)
    raise(ErrorClass::Buffer, "the buffer is null");
  return mpi::make_buffer(job().spaces, current_rank(), address, checked_count(count), type);
}

static_assert(mpi::kNobody == MPI_PROC_NULL && mpi::kAnySource == MPI_ANY_SOURCE &&
                  mpi::kAnyTag == MPI_ANY_TAG,
              "ranks and tags are passed on unconverted");

// MPI_ERROR is left alone, as the standard wants of calls that complete one operation.
inline void store(const mpi::Status& from, MPI_Status* to) {
  if (to == MPI_STATUS_IGNORE) return;
  required(to).count_lo = static_cast<int>(from.size);
  to->count_hi_and_cancelled = static_cast<int>(from.size >> 32 << 1) | from.cancelled;
  to->MPI_SOURCE = from.source;
  to->MPI_TAG = from.tag;
}

inline Bytes size_in(const MPI_Status& status) {
  return Bytes{static_cast<std::uint32_t>(status.count_hi_and_cancelled) >> 1} << 32 |
         static_cast<std::uint32_t>(status.count_lo);
}

// For a receive whose status has one.
[[gnu::cold]] mpi::Error error_in(const mpi::Status& status);

// Stores the status of a finished receive, and raises its error if it has one.
inline void report(const mpi::Status& from, MPI_Status* to) {
  store(from, to);
  if (from.error != ErrorClass::None) throw error_in(from);
}

}  // namespace emu::shim
