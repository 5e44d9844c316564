// Between MPICH's arguments and neutral ones. The generated exports call these; mpi/parameters.txt says
// where.
#pragma once

#include <cstdint>
#include <type_traits>

#include "preload/bindings/mpi/callbacks.h"
#include "preload/bindings/mpi/views.h"
#include "preload/bindings/mpich/header.h"

namespace emu::shim::convert {

// same_values.cpp proves that these need no conversion.
using Assertions = Unchanged;
using Combiner = Unchanged;
using Comm = Unchanged;
using Comparison = Unchanged;
using Datatype = Unchanged;
using Displacement = Unchanged;
using Errhandler = Unchanged;
using FileMode = Unchanged;
using Group = Unchanged;
using Info = Unchanged;
using Keyval = Unchanged;
using LockType = Unchanged;
using Message = Unchanged;
using Number = Unchanged;
using Op = Unchanged;
using Rank = Unchanged;
using Request = Unchanged;
using SplitType = Unchanged;
using Tag = Unchanged;
using ThreadLevel = Unchanged;
using Topology = Unchanged;
using TypeClass = Unchanged;
using Whence = Unchanged;
using Window = Unchanged;

static_assert(std::is_same_v<MPI_Aint, Bytes>);
static_assert(std::is_same_v<MPI_Count, Count>);
static_assert(std::is_same_v<MPI_Offset, Count>);

// A pointer, whose value is the neutral handle.
struct File {
  static FileHandle to_neutral(MPI_File file) {
    return static_cast<FileHandle>(reinterpret_cast<std::intptr_t>(file));
  }
  static MPI_File from_neutral(FileHandle file) { return reinterpret_cast<MPI_File>(std::intptr_t{file}); }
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

template <typename Int>
Int* weights(Int* address) {
  return address == MPI_UNWEIGHTED ? unweighted() : address == MPI_WEIGHTS_EMPTY ? empty_weights() : address;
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

// The program's callbacks, as C declares them. Communicators, datatypes and windows are all ints, so one
// function serves for the three.
Reducer reducer(MPI_User_function* function);
Reducer reducer(MPI_User_function_c* function);
ErrorCallback error_callback(MPI_Comm_errhandler_function* function);
ErrorCallback error_callback(MPI_File_errhandler_function* function);
AttributeCopier attribute_copier(MPI_Comm_copy_attr_function* function);
AttributeDeleter attribute_deleter(MPI_Comm_delete_attr_function* function);
RequestQuery request_query(MPI_Grequest_query_function* function);
RequestFreer request_freer(MPI_Grequest_free_function* function);
RequestCanceller request_canceller(MPI_Grequest_cancel_function* function);

}  // namespace emu::shim::convert
