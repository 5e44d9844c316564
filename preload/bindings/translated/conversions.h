// Between neutral arguments and those of Open MPI or the standard ABI. These two differ only in the values of
// their constants, which are looked up. The generated exports call these; mpi/parameters.txt says where.
#pragma once

#include <bit>
#include <cstring>

#include "preload/bindings/mpi/abi.h"
#include "preload/bindings/mpi/views.h"
#include "preload/bindings/translated/look_ups.h"

namespace emu::shim::translated {

// These hide MPICH's types from the exports.
using AnyHandle = struct Opaque*;
using MPI_Comm = AnyHandle;
using MPI_Datatype = AnyHandle;
using MPI_Errhandler = AnyHandle;
using MPI_File = AnyHandle;
using MPI_Group = AnyHandle;
using MPI_Info = AnyHandle;
using MPI_Message = AnyHandle;
using MPI_Op = AnyHandle;
using MPI_Request = AnyHandle;
using MPI_Session = AnyHandle;
using MPI_Win = AnyHandle;

// Open MPI's. The standard's is longer, and leaves all but the first three to us. Fortran aligns neither.
struct MPI_Status {
  int source, tag, error, cancelled;
  std::array<char, sizeof(Bytes)> size;
};
using MPI_F08_status = MPI_Status;

namespace convert {

template <Constants Translation::*kind>
struct Handles {
  static Handle to_neutral(AnyHandle handle) {
    return neutral_handle(reinterpret_cast<std::intptr_t>(handle));
  }
  static AnyHandle from_neutral(Handle handle) {
    // A short cut. Only datatypes have predefined handles that are negative.
    const bool is_made = handle < 0 && kind != &Translation::Errhandler &&
                         (kind != &Translation::Datatype || (handle & 0x40000000) != 0);
    return reinterpret_cast<AnyHandle>(is_made ? made_handle(handle)
                                               : native_handle(translation.*kind, handle));
  }
  static int to_integer(AnyHandle handle) { return integer_of_handle(translation.*kind, to_neutral(handle)); }
  static AnyHandle from_integer(int integer) {
    return from_neutral(handle_of_integer(translation.*kind, integer));
  }
};

using Comm = Handles<&Translation::Comm>;
using Datatype = Handles<&Translation::Datatype>;
using Errhandler = Handles<&Translation::Errhandler>;
using File = Handles<&Translation::File>;
using Group = Handles<&Translation::Group>;
using Info = Handles<&Translation::Info>;
using Message = Handles<&Translation::Message>;
using Op = Handles<&Translation::Op>;
using Request = Handles<&Translation::Request>;
using Session = Handles<&Translation::Session>;
using Window = Handles<&Translation::Window>;

// A handle of any kind that a callback may be given.
inline AnyHandle any_from_neutral(Handle handle) {
  for (const Constants kind :
       {translation.Comm, translation.Datatype, translation.Window, translation.File, translation.Session})
    if (const std::intptr_t native = native_handle(kind, handle); native != made_handle(handle))
      return reinterpret_cast<AnyHandle>(native);
  return reinterpret_cast<AnyHandle>(made_handle(handle));
}

template <Constants Translation::*kind, typename Integer = int, bool only_negative = false>
struct Values {
  static Integer to_neutral(Integer value) {
    return only_negative && value >= 0 ? value
                                       : static_cast<Integer>(neutral_value(translation.*kind, value));
  }
  static Integer from_neutral(Integer value) {
    return only_negative && value >= 0 ? value : static_cast<Integer>(native_value(translation.*kind, value));
  }
};

using Rank = Values<&Translation::Rank, int, true>;
using Tag = Values<&Translation::Tag, int, true>;
using Displacement = Values<&Translation::Displacement, mpi::Count>;
using Combiner = Values<&Translation::Combiner>;
using Comparison = Values<&Translation::Comparison>;
using Keyval = Values<&Translation::Keyval>;
using CommKeyToRead = Keyval;
using WindowKeyToRead = Keyval;
using LockType = Values<&Translation::LockType>;
using SplitType = Values<&Translation::SplitType>;
using ThreadLevel = Values<&Translation::ThreadLevel>;
using Topology = Values<&Translation::Topology>;
using TypeClass = Values<&Translation::TypeClass>;
using Whence = Values<&Translation::Whence>;

template <Constants Translation::*kind>
struct Bits {
  static int to_neutral(int bits) { return neutral_bits(translation.*kind, bits); }
  static int from_neutral(int bits) { return native_bits(translation.*kind, bits); }
};

using Assertions = Bits<&Translation::Assertions>;
using FileMode = Bits<&Translation::FileMode>;

// MPI_UNDEFINED is the same in every ABI.
using Number = Unchanged;

template <typename Void>
Void* buffer(Void* address) {
  return reinterpret_cast<std::intptr_t>(address) == 1 ? in_place() : address;
}

// A StatusView. The null pointer is the one that is ignored.
class Status {
 public:
  explicit Status(MPI_Status* status) : status_(status) {}

  bool ignored() const { return !status_; }
  bool missing() const { return !status_; }
  Status operator[](int i) const {
    char* const first = reinterpret_cast<char*>(status_);
    return Status(first ? reinterpret_cast<MPI_Status*>(first + i * program_abi().status_bytes) : nullptr);
  }
  void* address() const { return status_; }

  Bytes size() const { return std::bit_cast<Bytes>(status_->size); }
  bool cancelled() const { return status_->cancelled != 0; }
  int& source() const { return status_->source; }
  int& tag() const { return status_->tag; }
  int& error() const { return status_->error; }

  void set(const mpi::Status& outcome) const {
    status_->source = Rank::from_neutral(outcome.source);
    status_->tag = Tag::from_neutral(outcome.tag);
    set_cancelled(outcome.cancelled);
    set_size(outcome.size);
  }
  void set_size(Bytes size) const { std::memcpy(status_->size.data(), &size, sizeof size); }
  void set_cancelled(bool cancelled) const { status_->cancelled = cancelled; }
  void set_error(int code) const { status_->error = code; }

 private:
  MPI_Status* status_;
};

// The calls that get a constant status only read it.
inline Status status(const MPI_Status* address) { return Status(const_cast<MPI_Status*>(address)); }

}  // namespace convert
}  // namespace emu::shim::translated
