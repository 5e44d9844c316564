// A datatype says where in memory the bytes of a message are.
//
// It is kept as a few runs of equally spaced blocks, however many blocks there are, and any position in the
// message can be located without walking through those before it. That lets a copy jump over folded memory.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "libemu/base/pool.h"
#include "libemu/base/quantities.h"
#include "libemu/base/ref.h"

namespace emu::mpi {

using Count = std::int64_t;

// What reductions see in a predefined type.
enum class Scalar : char {
  None,
  Byte,
  Bool,
  Logical16,
  Logical32,
  Logical64,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Logical128,
  Int128,
  Half,
  Float,
  Double,
  LongDouble,
  Quad,
  HalfComplex,
  FloatComplex,
  DoubleComplex,
  LongDoubleComplex,
  QuadComplex,
  FloatInt,
  DoubleInt,
  LongInt,
  ShortInt,
  IntInt,
  LongDoubleInt,
  FloatFloat,
  DoubleDouble,
};

struct Datatype;
void recycle(Datatype& type);

// Two cache lines: programs make and free types for every message, on thousands of ranks.
struct alignas(64) Datatype {
  struct Run {
    Bytes position;  // in the message
    Bytes displacement;
    Bytes block;  // message bytes in each block
    Count blocks;
    Bytes stride;
    Ref<Datatype> element;  // what a block is an array of; null if a block is plain bytes
  };

  // The type signature, in order, when it mixes predefined types or is a predefined pair.
  struct Field {
    Count count;
    Ref<Datatype> type;
  };

  // `length` contiguous bytes; then `following` more blocks of `block` bytes, each after a `gap`.
  struct Location {
    Bytes displacement;
    Bytes length;
    Count following = 0;
    Bytes block = 0;
    Bytes gap = 0;
  };

  // What the program passed to the constructor, so that it can ask for it again.
  struct Arguments {
    std::vector<int> integers;
    std::vector<Count> wide_integers;
    std::vector<Ref<Datatype>> types;
  };

  // `position` counts message bytes through an array of this type.
  Location locate(Bytes position) const;

  Bytes extent() const { return upper - lower; }

  // Empty at first. Its storage outlives the type, to serve the next.
  Arguments& arguments();

  std::int32_t references = 0;
  std::uint32_t pool_index = 0;
  Bytes size = 0;
  Bytes lower = 0, upper = 0;
  Bytes true_lower = 0, true_upper = 0;
  bool contiguous = false;  // one element is one block
  bool dense = false;       // and so is an array of them
  bool committed = false;
  bool predefined = false;
  Scalar scalar = Scalar::None;
  std::int8_t alignment = 1;
  std::int8_t external_size = 0;  // of a predefined type other than a pair, in external32
  Datatype* uniform = nullptr;    // the predefined type that it is wholly made of, if there is one
  std::vector<Run> runs;
  std::vector<Field> fields;
  std::unique_ptr<Arguments> argument_storage;
  bool has_arguments = false;

  // Only the bindings know what these mean.
  bool large_counts = false;
  std::int8_t combiner = 0;
  std::int32_t handles = 0;
};

// Predefined types are never recycled.
Datatype& make_predefined(Bytes size, int alignment, Scalar scalar);
Datatype& make_predefined_pair(Datatype& value, Datatype& index, Scalar scalar);
Datatype& byte_type();

// Whether the size and `uniform` of such an array tell what it was made from.
inline bool is_plain_array(Count count, const Datatype& element) {
  return element.predefined && element.dense && element.size > 0 && count > 0;
}

// The same as a builder would make, for the commonest case and at a fraction of the cost.
Ref<Datatype> make_array(Count count, Datatype& element);

// How many basic elements the first `size` bytes of an array of this type hold; -1 if they end inside one.
Count elements_in(const Datatype& type, Bytes size);

// Raises an error if the product does not fit.
Bytes checked_product(Count count, Bytes size);

extern Pool<Datatype>& datatype_pool;

// Null unless this is the index of a live type.
inline Datatype* find_datatype(std::uint32_t index) {
  Datatype* type = datatype_pool.find(index);
  return type && type->references > 0 ? type : nullptr;
}

// Bounds are as MPICH gives them: those of a resized element count like any others, and do not stick.
class DatatypeBuilder {
 public:
  DatatypeBuilder();

  // Appends `blocks` blocks, `stride` bytes apart, each an array of `length` elements.
  void add(Bytes displacement, Count length, Datatype& element, Count blocks = 1, Bytes stride = 0);

  // Widens the bounds as an element would, but adds no data.
  void cover(Bytes displacement, const Datatype& element) {
    extend_bounds(element, displacement, displacement);
  }

  void align_like(const Datatype& element);

  // Rounds the extent up as a C compiler would for a struct.
  void pad_to_alignment();

  void resize(Bytes lower, Bytes extent);

  Bytes lower() const { return type_->lower; }
  Bytes upper() const { return type_->upper; }

  Ref<Datatype> finish();

 private:
  void extend_bounds(const Datatype& element, Bytes lowest, Bytes highest);
  void extend_true_bounds(const Datatype& element, Bytes lowest, Bytes highest);
  void extend_signature(Datatype& element, Count count);
  void add_run(Datatype::Run run);

  Ref<Datatype> type_;
  bool has_bounds_ = false;
};

}  // namespace emu::mpi
