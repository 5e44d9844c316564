// Converts between neutral handles and libemu's objects, checking what the program passes.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "libemu/mpi/p2p/messages.h"
#include "preload/bindings/mpi/abi.h"
#include "preload/bindings/mpi/constants.h"
#include "preload/bindings/mpi/predefined_types.h"
#include "preload/bindings/mpi/views.h"
#include "preload/core/run.h"

namespace emu::shim {

using mpi::Count;
using mpi::ErrorClass;
using mpi::raise;

enum class HandleKind : std::uint32_t {
  Comm = 0x84000000,
  Group = 0x88000000,
  Datatype = 0xcc000000,
  File = 0x90000000,
  ErrorHandler = 0x94000000,
  Op = 0x98000000,
  Info = 0x9c000000,
  Window = 0xa0000000,
  Keyval = 0xa4000000,
  Request = 0xac000000,
  PersistentRequest = 0xec000000,
  Message = 0xb0000000,
  Session = 0xb8000000,
};

inline constexpr std::uint32_t kIndexMask = 0x03ffffff;

inline Handle make_handle(HandleKind kind, std::uint32_t index) {
  EMU_ASSERT(index <= kIndexMask);
  return static_cast<int>(static_cast<std::uint32_t>(kind) | index);
}

// Out of any pool's range if the handle is of another kind.
inline std::uint32_t index_in(Handle handle, HandleKind kind) {
  return static_cast<std::uint32_t>(handle) ^ static_cast<std::uint32_t>(kind);
}

// `owner` is the rank whose object the handle names, if it names one.
[[noreturn, gnu::cold]] void raise_bad_handle(HandleKind wanted, Handle handle, int owner = mpi::kNobody);
[[noreturn, gnu::cold]] void raise_bad_comm(CommHandle handle);
[[noreturn, gnu::cold]] void raise_uncommitted(TypeHandle handle);

// The same address for the same predefined operation, and for all of the program's own.
const char* name_of_operation(OpHandle handle);

// An array of counts or displacements, from either form of a call.
class Counts {
 public:
  Counts(const int* narrow) : narrow_(narrow) {}
  Counts(const Count* wide) : wide_(wide) {}
  Count operator[](Count i) const { return narrow_ ? narrow_[i] : wide_[i]; }
  bool missing() const { return !narrow_ && !wide_; }

 private:
  const int* narrow_ = nullptr;
  const Count* wide_ = nullptr;
};

template <typename T>
T& required(T* pointer) {
  if (!pointer) raise(ErrorClass::Argument, "an argument is a null pointer");
  return *pointer;
}

template <typename View>
requires ArrayView<View> || StatusView<View> View required(View view) {
  if (view.missing()) raise(ErrorClass::Argument, "an argument is a null pointer");
  return view;
}

// `room` counts the terminator. Returns the length of what was written.
inline int write_text(std::string_view text, char* to, std::size_t room) {
  const std::size_t length = text.copy(&required(to), room - 1);
  to[length] = '\0';
  return static_cast<int>(length);
}

// A result of either form of a call. One that does not fit an int comes out as MPI_UNDEFINED.
class CountResult {
 public:
  CountResult(int* narrow) : narrow_(narrow) {}
  CountResult(Count* wide) : wide_(wide) {}
  void set(Count value) const {
    if (narrow_)
      *narrow_ = value > INT32_MAX ? kUndefined : static_cast<int>(value);
    else
      required(wide_) = value;
  }

 private:
  int* narrow_ = nullptr;
  Count* wide_ = nullptr;
};

inline Count checked_count(Count count) {
  if (count < 0) raise(ErrorClass::Count, "the count {} is negative", count);
  return count;
}

inline mpi::Comm& comm_of(CommHandle handle) {
  mpi::Comm* comm = mpi::find_comm(index_in(handle, HandleKind::Comm));
  if (comm && comm->world_rank == current_rank()) return *comm;
  if (handle == kCommWorld) return *current_process().world;
  if (handle == kCommSelf) return job().self_of(current_process());
  raise_bad_comm(handle);
}

// The handle takes the reference over.
inline CommHandle to_handle(Ref<mpi::Comm> comm) {
  return comm ? make_handle(HandleKind::Comm, comm.leak()->pool_index) : kCommNull;
}

struct PredefinedType {
  TypeHandle handle = 0;
  mpi::Datatype* type = nullptr;

  // The low byte numbers them; the pairs, whose top bit is set, start again from 0.
  static std::size_t slot_of(TypeHandle handle) { return (handle & 0x7f) | (handle < 0 ? 0x80 : 0); }
};

// The first call of the function fills the table.
inline constinit std::array<PredefinedType, 256> predefined_by_slot{};
mpi::Datatype& predefined_type_of(TypeHandle handle);

// By index in the pool, the rank that was last given a handle to it. A datatype has no room left for that.
extern std::vector<int>& datatype_owners;

bool is_fortran_kind(const mpi::Datatype& type);

// Raises an error unless the type is one that all ranks share.
[[gnu::cold]] void check_foreign_type(TypeHandle handle, const mpi::Datatype& type);

// As in MPICH, MPI_DATATYPE_NULL will do for no elements.
inline mpi::Datatype& type_of(TypeHandle handle, Count elements = 1) {
  const PredefinedType& predefined = predefined_by_slot[PredefinedType::slot_of(handle)];
  if (predefined.handle == handle && predefined.type) [[likely]]
    return *predefined.type;
  const std::uint32_t index = index_in(handle, HandleKind::Datatype);
  mpi::Datatype* type = index < datatype_owners.size() ? mpi::find_datatype(index) : nullptr;
  if (!type) return predefined_type_of(elements == 0 && handle == kTypeNull ? types::kByte : handle);
  if (datatype_owners[index] != current_rank()) check_foreign_type(handle, *type);
  return *type;
}

// The handle takes the reference over.
TypeHandle to_handle(Ref<mpi::Datatype> type);

inline mpi::Buffer buffer_of(const void* address, Count count, TypeHandle handle) {
  mpi::Datatype& type = type_of(handle, count);
  if (!type.committed) raise_uncommitted(handle);
  if (!address && count > 0 && type.size > 0 && type.true_lower == 0)
    raise(ErrorClass::Buffer, "the buffer is null");
  return mpi::make_buffer(job().spaces, current_rank(), address, checked_count(count), type);
}

// The error is left alone, as the standard wants of calls that complete one operation.
inline void store(const mpi::Status& from, StatusView auto to) {
  if (!to.ignored()) required(to).set(from);
}

// For a receive whose status has one.
[[gnu::cold]] mpi::Error error_in(const mpi::Status& status);

// Stores the status of a finished receive, and raises its error if it has one.
inline void report(const mpi::Status& from, StatusView auto to) {
  store(from, to);
  if (from.error != ErrorClass::None) throw error_in(from);
}

}  // namespace emu::shim
