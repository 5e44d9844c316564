// Handles, constants and statuses that lie in the program's memory, in the form that its ABI gives them.
//
// A `Conversion` is a type with the static functions to_neutral() and from_neutral(), each the inverse of the
// other. The first must bear any value, since a result's variable holds garbage before the call.
#pragma once

#include <concepts>
#include <type_traits>

#include "libemu/mpi/p2p/request.h"
#include "preload/bindings/mpi/constants.h"

namespace emu::shim {

struct Unchanged {
  static constexpr auto to_neutral(auto value) { return value; }
  static constexpr auto from_neutral(auto value) { return value; }
};

// A variable that a call reads, writes or both. get() is valid, and null for null, until the end of the
// expression; the variable then takes the copy's value if that has changed, even if the call has failed.
template <typename Conversion, typename Stored>
class Variable {
 public:
  explicit Variable(Stored* stored) : stored_(stored) {
    if (stored) copy_ = original_ = Conversion::to_neutral(*stored);
  }
  ~Variable() {
    if constexpr (!std::is_const_v<Stored>)
      if (copy_ != original_) *stored_ = Conversion::from_neutral(copy_);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;

  auto* get() { return stored_ ? &copy_ : nullptr; }

 private:
  Stored* stored_;
  decltype(Conversion::to_neutral(*stored_)) copy_{}, original_{};
};

template <typename Stored>
struct Variable<Unchanged, Stored> {
  Stored* get() const { return stored; }
  Stored* stored;
};

template <typename Conversion, typename Stored>
Variable<Conversion, Stored> variable(Stored* stored) {
  return Variable<Conversion, Stored>{stored};
}

// Converts an element when it is used, so that a test of many requests need not read them all.
template <typename Conversion, typename Stored>
struct ConvertedArray {
  bool missing() const { return !elements; }
  int operator[](mpi::Count i) const { return Conversion::to_neutral(elements[i]); }
  void set(mpi::Count i, int value) const { elements[i] = Conversion::from_neutral(value); }
  auto variable_at(mpi::Count i) const { return variable<Conversion>(elements + i); }

  Stored* elements;
};

template <typename Conversion, typename Stored>
ConvertedArray<Conversion, Stored> converted_array(Stored* elements) {
  return {elements};
}

template <typename T>
concept ArrayView = requires(const T array) {
  { array.missing() } -> std::same_as<bool>;
  { array[0] } -> std::same_as<int>;
};

// Reads any ArrayView of handles, for a function that cannot be a template.
class AnyHandleArray {
 public:
  template <typename Conversion, typename Stored>
  AnyHandleArray(ConvertedArray<Conversion, const Stored> array)
      : elements_(array.elements), read_([](const void* elements, mpi::Count i) -> Handle {
          return Conversion::to_neutral(static_cast<const Stored*>(elements)[i]);
        }) {}

  bool missing() const { return !elements_; }
  Handle operator[](mpi::Count i) const { return read_(elements_, i); }

 private:
  const void* elements_;
  Handle (*read_)(const void* elements, mpi::Count i);
};

// The address of a status or of an array of them. Each ABI has its own, which knows the layout.
template <typename T>
concept StatusView = requires(const T status, const mpi::Status& outcome) {
  { status.ignored() } -> std::same_as<bool>;
  { status.missing() } -> std::same_as<bool>;
  { status[0] } -> std::same_as<T>;  // ignored, if the array is
  { status.address() } -> std::same_as<void*>;
  { status.size() } -> std::same_as<Bytes>;
  { status.cancelled() } -> std::same_as<bool>;
  status.set(outcome);  // all but the error
  status.set_size(Bytes{});
  status.set_cancelled(true);
  status.set_error(kSuccess);
};

}  // namespace emu::shim
