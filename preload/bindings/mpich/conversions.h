// Between MPICH's arguments and neutral ones. The generated exports call these; mpi/parameters.txt says
// where.
#pragma once

#include <cstdint>
#include <type_traits>

#include "preload/bindings/abi/mpich/mpi.h"
#include "preload/bindings/mpi/views.h"

namespace emu::shim::mpich::convert {

// The build proves, from abi/constants.txt, that these need no conversion.
using Assertions = Unchanged;
using Combiner = Unchanged;
using Comparison = Unchanged;
using Displacement = Unchanged;
using FileMode = Unchanged;
using Keyval = Unchanged;
using LockType = Unchanged;
using Number = Unchanged;
using Rank = Unchanged;
using SplitType = Unchanged;
using Tag = Unchanged;
using ThreadLevel = Unchanged;
using Topology = Unchanged;
using TypeClass = Unchanged;
using Whence = Unchanged;

// These are the same integers in every language.
struct Handles : Unchanged {
  static int to_integer(int handle) { return handle; }
  static int from_integer(int handle) { return handle; }
};
using Comm = Handles;
using Datatype = Handles;
using Errhandler = Handles;
using Group = Handles;
using Info = Handles;
using Message = Handles;
using Op = Handles;
using Request = Handles;
using Session = Handles;
using Window = Handles;

// A handle of any kind that a callback may be given. It is wide enough for an MPI_File, and the low half is
// the handle of anything else.
inline std::intptr_t any_from_neutral(Handle handle) { return handle; }

static_assert(std::is_same_v<MPI_Aint, Bytes>);
static_assert(std::is_same_v<MPI_Count, mpi::Count>);
static_assert(std::is_same_v<MPI_Offset, mpi::Count>);

// A pointer, whose value is the neutral handle.
struct File {
  static FileHandle to_neutral(MPI_File file) {
    return static_cast<FileHandle>(reinterpret_cast<std::intptr_t>(file));
  }
  static MPI_File from_neutral(FileHandle file) { return reinterpret_cast<MPI_File>(std::intptr_t{file}); }
  static int to_integer(MPI_File file) { return to_neutral(file); }
  static MPI_File from_integer(int file) { return from_neutral(file); }
};

// Fortran's number for a predefined key is one more than C's, which is odd.
template <int first, int last>
struct KeyInEitherLanguage {
  static Handle to_neutral(int key) { return key > first && key <= last + 1 && key % 2 == 0 ? key - 1 : key; }
};
using CommKeyToRead = KeyInEitherLanguage<MPI_TAG_UB, MPI_APPNUM>;
using WindowKeyToRead = KeyInEitherLanguage<MPI_WIN_BASE, MPI_WIN_MODEL>;

// No static_assert can compare addresses, but the compiler sees that this does nothing.
template <typename Void>
Void* buffer(Void* address) {
  return address == MPI_IN_PLACE ? in_place() : address == MPI_BOTTOM ? nullptr : address;
}

// A StatusView. The size is split over two fields, around the bit that says "cancelled".
class Status {
 public:
  explicit Status(MPI_Status* status) : status_(status) {}

  bool ignored() const { return status_ == MPI_STATUS_IGNORE; }
  bool missing() const { return !status_; }
  Status operator[](int i) const {
    return Status(status_ == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : status_ + i);
  }
  void* address() const { return status_; }

  Bytes size() const {
    return Bytes{static_cast<std::uint32_t>(status_->count_hi_and_cancelled) >> 1} << 32 |
           static_cast<std::uint32_t>(status_->count_lo);
  }
  bool cancelled() const { return (status_->count_hi_and_cancelled & 1) != 0; }
  int& source() const { return status_->MPI_SOURCE; }
  int& tag() const { return status_->MPI_TAG; }
  int& error() const { return status_->MPI_ERROR; }

  void set(const mpi::Status& outcome) const {
    set_both(outcome.size, outcome.cancelled);
    status_->MPI_SOURCE = Rank::from_neutral(outcome.source);
    status_->MPI_TAG = Tag::from_neutral(outcome.tag);
  }
  void set_size(Bytes size) const { set_both(size, cancelled()); }
  void set_cancelled(bool cancelled) const { set_both(size(), cancelled); }
  void set_error(int code) const { status_->MPI_ERROR = code; }

 private:
  void set_both(Bytes size, bool cancelled) const {
    status_->count_lo = static_cast<int>(size);
    status_->count_hi_and_cancelled = static_cast<int>(size >> 32 << 1) | static_cast<int>(cancelled);
  }

  MPI_Status* status_;
};

// The calls that get a constant status only read it.
inline Status status(const MPI_Status* address) { return Status(const_cast<MPI_Status*>(address)); }

}  // namespace emu::shim::mpich::convert
