// Building datatypes, and asking how they were built.
//
// `Int` is int, or Count in the large-count form of a call.
#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "libemu/mpi/datatype/arrays.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/annotations.h"
#include "preload/bindings/mpi/objects/attributes.h"

namespace emu::shim {
namespace {

using mpi::Datatype;
using mpi::DatatypeBuilder;

template <typename Int>
constexpr bool kLarge = std::is_same_v<Int, Count>;

template <typename T>
std::span<const T> array_of(const T* values, Count count) {
  if (checked_count(count) > 0) required(values);
  return {values, static_cast<std::size_t>(count)};
}

Count checked_length(Count length) {
  if (length < 0) raise(ErrorClass::Count, "the block length {} is negative", length);
  return length;
}

// MPI_Type_get_contents returns the arguments in their order, sorted by C type. The wide ones are addresses,
// or large counts if the constructor was a large-count form.
void record(Datatype::Arguments& to, int value) { to.integers.push_back(value); }
void record(Datatype::Arguments& to, Count value) { to.wide_integers.push_back(value); }
void record(Datatype::Arguments& to, Datatype* type) { to.types.emplace_back(type); }

template <typename T>
void record(Datatype::Arguments& to, std::span<const T> values) {
  for (const T value : values) record(to, value);
}

template <typename... Values>
TypeHandle publish(Ref<Datatype> type, int combiner, bool large, Values... arguments) {
  type->combiner = static_cast<std::int8_t>(combiner);
  type->large_counts = large;
  (record(type->arguments(), arguments), ...);
  return to_handle(std::move(type));
}

// A plain array is too common to record its arguments unless they are asked for.
const Datatype::Arguments& arguments_of(Datatype& type) {
  if (!type.has_arguments) {
    const Count count = type.size / type.uniform->size;
    if (type.large_counts)
      record(type.arguments(), count);
    else
      record(type.arguments(), static_cast<int>(count));
    record(type.arguments(), type.uniform);
  }
  return type.arguments();
}

template <typename Int>
void Type_contiguous(Int count, TypeHandle handle, TypeHandle* result) {
  Datatype& element = type_of(handle);
  Ref<Datatype> type = mpi::make_array(checked_count(count), element);
  if (mpi::is_plain_array(count, element))
    required(result) = publish(std::move(type), kCombinerContiguous, kLarge<Int>);
  else
    required(result) = publish(std::move(type), kCombinerContiguous, kLarge<Int>, count, &element);
}

// When all blocks have one length and it is 0, MPICH still lets their positions count towards the bounds.
void add_empty_block(DatatypeBuilder& builder, Bytes displacement, const Datatype& element) {
  builder.cover(displacement + element.lower, type_of(types::kLb));
  builder.align_like(element);
}

Ref<Datatype> make_vector(Count count, Count length, Bytes stride, Datatype& element) {
  DatatypeBuilder builder;
  builder.add(0, checked_length(length), element, checked_count(count), stride);
  if (count > 0 && length == 0) {
    add_empty_block(builder, 0, element);
    add_empty_block(builder, mpi::checked_product(count - 1, stride), element);
  }
  return builder.finish();
}

template <typename Int>
void Type_vector(Int count, Int length, Int stride, TypeHandle handle, TypeHandle* result) {
  Datatype& element = type_of(handle);
  const Bytes distance = count > 1 ? mpi::checked_product(stride, element.extent()) : 0;
  required(result) = publish(make_vector(count, length, distance, element), kCombinerVector, kLarge<Int>,
                             count, length, stride, &element);
}

template <typename Int>
void Type_create_hvector(Int count, Int length, Bytes stride, TypeHandle handle, TypeHandle* result) {
  Datatype& element = type_of(handle);
  required(result) = publish(make_vector(count, length, stride, element), kCombinerHvector, kLarge<Int>,
                             count, length, stride, &element);
}

template <typename Int, typename Displacement>
TypeHandle make_blocks(int combiner, Int count, std::span<const Int> lengths,
                       std::span<const Displacement> displacements, Datatype& element) {
  const Bytes unit = combiner == kCombinerIndexed ? element.extent() : 1;
  DatatypeBuilder builder;
  for (Int i = 0; i < count; ++i) builder.add(displacements[i] * unit, checked_length(lengths[i]), element);
  return publish(builder.finish(), combiner, kLarge<Int>, count, lengths, displacements, &element);
}

template <typename Int>
void Type_indexed(Int count, const Int* lengths, const Int* displacements, TypeHandle element,
                  TypeHandle* result) {
  required(result) = make_blocks(kCombinerIndexed, count, array_of(lengths, count),
                                 array_of(displacements, count), type_of(element));
}

template <typename Int>
void Type_create_hindexed(Int count, const Int* lengths, const Bytes* displacements, TypeHandle element,
                          TypeHandle* result) {
  required(result) = make_blocks(kCombinerHindexed, count, array_of(lengths, count),
                                 array_of(displacements, count), type_of(element));
}

template <typename Int, typename Displacement>
TypeHandle make_equal_blocks(int combiner, Int count, Int length, std::span<const Displacement> displacements,
                             Datatype& element) {
  const Bytes unit = combiner == kCombinerIndexedBlock ? element.extent() : 1;
  checked_length(length);
  DatatypeBuilder builder;
  for (const Displacement displacement : displacements) {
    if (length == 0) add_empty_block(builder, displacement * unit, element);
    builder.add(displacement * unit, length, element);
  }
  return publish(builder.finish(), combiner, kLarge<Int>, count, length, displacements, &element);
}

template <typename Int>
void Type_create_indexed_block(Int count, Int length, const Int* displacements, TypeHandle element,
                               TypeHandle* result) {
  required(result) = make_equal_blocks(kCombinerIndexedBlock, count, length, array_of(displacements, count),
                                       type_of(element));
}

template <typename Int>
void Type_create_hindexed_block(Int count, Int length, const Bytes* displacements, TypeHandle element,
                                TypeHandle* result) {
  required(result) = make_equal_blocks(kCombinerHindexedBlock, count, length, array_of(displacements, count),
                                       type_of(element));
}

template <typename Int>
void Type_create_struct(Int count, const Int* length_array, const Bytes* displacement_array,
                        ArrayView auto types, TypeHandle* result) {
  const auto lengths = array_of(length_array, count);
  const auto displacements = array_of(displacement_array, count);
  if (count > 0) required(types);
  DatatypeBuilder builder;
  const Bytes* lower = nullptr;
  const Bytes* upper = nullptr;
  const Datatype* previous = nullptr;
  bool mixed = false;
  for (Int i = 0; i < count; ++i) {
    if (types[i] == types::kLb) {
      lower = &displacements[i];
    } else if (types[i] == types::kUb) {
      upper = &displacements[i];
    } else {
      Datatype& element = type_of(types[i]);
      builder.add(displacements[i], checked_length(lengths[i]), element);
      mixed |= previous && previous != &element;
      previous = &element;
    }
  }
  // MPICH builds a struct of a single type as MPI_Type_create_hindexed would, without padding.
  if (mixed) builder.pad_to_alignment();
  const Bytes start = lower ? *lower : builder.lower();
  builder.resize(start, (upper ? *upper : builder.upper()) - start);

  Ref<Datatype> type = builder.finish();
  for (Int i = 0; i < count; ++i) record(type->arguments(), &type_of(types[i]));
  required(result) = publish(std::move(type), kCombinerStruct, kLarge<Int>, count, lengths, displacements);
}

Ref<Datatype> make_resized(Datatype& element, Bytes lower, Bytes extent) {
  DatatypeBuilder builder;
  builder.add(0, 1, element);
  builder.resize(lower, extent);
  return builder.finish();
}

void Type_create_resized(TypeHandle handle, Bytes lower, Bytes extent, TypeHandle* result) {
  // The two forms of this call have the same signature.
  const bool large = current_actor().last_call->has(mpi::Call::Large);
  Datatype& element = type_of(handle);
  required(result) =
      publish(make_resized(element, lower, extent), kCombinerResized, large, lower, extent, &element);
}

Ref<Datatype> make_array_part(std::vector<mpi::Indices> dimensions, int order, Datatype& element) {
  if (order != program_abi().arrays.c_order && order != program_abi().arrays.fortran_order)
    raise(ErrorClass::Argument, "the order {} is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN", order);
  if (order == program_abi().arrays.c_order) std::ranges::reverse(dimensions);
  return mpi::make_array_part(dimensions, element);
}

void check_dimensions(int dimensions) {
  if (dimensions <= 0) raise(ErrorClass::Dims, "an array cannot have {} dimensions", dimensions);
}

template <typename Int>
void Type_create_subarray(int dimensions, const Int* size_array, const Int* length_array,
                          const Int* start_array, int order, TypeHandle handle, TypeHandle* result) {
  check_dimensions(dimensions);
  const auto sizes = array_of(size_array, dimensions);
  const auto lengths = array_of(length_array, dimensions);
  const auto starts = array_of(start_array, dimensions);
  Datatype& element = type_of(handle);
  std::vector<mpi::Indices> selections(dimensions);
  for (int i = 0; i < dimensions; ++i) selections[i] = mpi::select_range(sizes[i], starts[i], lengths[i]);
  required(result) = publish(make_array_part(std::move(selections), order, element), kCombinerSubarray,
                             kLarge<Int>, dimensions, sizes, lengths, starts, order, &element);
}

mpi::Indices distribute(Count size, int distribution, int block, int process, int processes) {
  const Abi::Arrays& arrays = program_abi().arrays;
  const bool by_default = block == arrays.default_block;
  const Count even_share = std::max<Count>((size + processes - 1) / processes, 1);
  if (distribution == arrays.cyclic)
    return mpi::select_cyclic(size, by_default ? 1 : block, process, processes);
  if (distribution == arrays.by_block)
    return mpi::select_block(size, by_default ? even_share : block, process, processes);
  if (distribution != arrays.undistributed)
    raise(ErrorClass::Argument, "{} is not a distribution", distribution);
  if (processes != 1)
    raise(ErrorClass::Argument, "a dimension that is not distributed needs 1 process, not {}", processes);
  return mpi::select_block(size, even_share, 0, 1);
}

template <typename Int>
void Type_create_darray(int processes, int rank, int dimensions, const Int* size_array,
                        const int* distribution_array, const int* block_array, const int* grid_array,
                        int order, TypeHandle handle, TypeHandle* result) {
  check_dimensions(dimensions);
  if (processes <= 0) raise(ErrorClass::Argument, "a grid cannot have {} processes", processes);
  if (rank < 0 || rank >= processes) raise(ErrorClass::Rank, "there is no rank {} among {}", rank, processes);
  const auto sizes = array_of(size_array, dimensions);
  const auto distributions = array_of(distribution_array, dimensions);
  const auto blocks = array_of(block_array, dimensions);
  const auto grid = array_of(grid_array, dimensions);
  Datatype& element = type_of(handle);

  // The grid of processes is in row-major order, whatever the order of the array.
  std::vector<mpi::Indices> selections(dimensions);
  int stride = processes;
  for (int i = 0; i < dimensions; ++i) {
    if (grid[i] <= 0 || stride % grid[i] != 0 || (i == dimensions - 1 && stride != grid[i]))
      raise(ErrorClass::Argument, "the dimensions of the grid do not multiply to its {} processes",
            processes);
    stride /= grid[i];
    selections[i] = distribute(sizes[i], distributions[i], blocks[i], rank / stride % grid[i], grid[i]);
  }
  required(result) =
      publish(make_array_part(std::move(selections), order, element), kCombinerDarray, kLarge<Int>, processes,
              rank, dimensions, sizes, distributions, blocks, grid, order, &element);
}

// The same arguments must give the same handle, which is never freed.
TypeHandle fortran_kind(int combiner, TypeHandle like, int precision, int range) {
  static auto& known = *new std::map<std::tuple<int, int, int>, TypeHandle>;
  const auto [entry, added] = known.try_emplace({combiner, precision, range});
  if (added) {
    Ref<Datatype> type = mpi::make_array(1, type_of(like));
    type->committed = true;
    if (combiner != kCombinerF90Integer) record(type->arguments(), precision);
    entry->second = publish(std::move(type), combiner, false, range);
  }
  return entry->second;
}

// MPICH offers only these two kinds. MPI_UNDEFINED is negative, and so asks for nothing.
bool needs_double(int precision, int range) {
  if (precision > 15 || range > 307)
    raise(ErrorClass::Other, "no real type has a precision of {} and a range of {}", precision, range);
  return precision > 6 || range > 37;
}

void Type_create_f90_real(int precision, int range, TypeHandle* result) {
  const TypeHandle like = needs_double(precision, range) ? types::kDoublePrecision : types::kReal;
  required(result) = fortran_kind(kCombinerF90Real, like, precision, range);
}

void Type_create_f90_complex(int precision, int range, TypeHandle* result) {
  const TypeHandle like = needs_double(precision, range) ? types::kDoubleComplex : types::kComplex;
  required(result) = fortran_kind(kCombinerF90Complex, like, precision, range);
}

void Type_create_f90_integer(int range, TypeHandle* result) {
  for (const auto& [digits, like] : {std::pair{2, types::kInteger1},
                                     {4, types::kInteger2},
                                     {9, types::kInteger4},
                                     {18, types::kInteger8}}) {
    if (range > digits) continue;
    required(result) = fortran_kind(kCombinerF90Integer, like, 0, range);
    return;
  }
  raise(ErrorClass::Other, "no integer type has a range of {}", range);
}

void Type_match_size(int type_class, int size, TypeHandle* result) {
  constexpr std::pair<int, TypeHandle> kCandidates[] = {
      {kClassInteger, types::kInteger1},  {kClassInteger, types::kInteger2},
      {kClassInteger, types::kInteger4},  {kClassInteger, types::kInteger8},
      {kClassReal, types::kReal4},        {kClassReal, types::kReal8},
      {kClassReal, types::kReal16},       {kClassComplex, types::kComplex8},
      {kClassComplex, types::kComplex16}, {kClassComplex, types::kComplex32}};
  for (const auto& [its_class, handle] : kCandidates) {
    if (its_class != type_class || type_of(handle).size != size) continue;
    required(result) = handle;
    return;
  }
  raise(ErrorClass::Argument, "no datatype of class {} has {} bytes", type_class, size);
}

// Like MPICH, we make no pairs beyond the named ones.
void Type_get_value_index(TypeHandle value, TypeHandle index, TypeHandle* result) {
  const Datatype* value_type = &type_of(value);
  const Datatype* index_type = &type_of(index);
  required(result) = kTypeNull;
  for (const TypeHandle pair : {types::kFloatInt, types::kDoubleInt, types::kLongInt, types::kTwoInt,
                                types::kShortInt, types::kLongDoubleInt}) {
    const std::vector<Datatype::Field>& fields = type_of(pair).fields;
    if (fields[0].type.get() == value_type && fields[1].type.get() == index_type) *result = pair;
  }
}

void release_handle(Datatype& type) {
  --type.handles;
  Ref<Datatype>::adopt(&type);
}

void Type_dup(TypeHandle handle, TypeHandle* result) {
  Datatype& original = type_of(handle);
  required(result) = kTypeNull;
  Ref<Datatype> type = make_resized(original, original.lower, original.extent());
  type->committed = original.committed;
  const TypeHandle duplicate = publish(std::move(type), kCombinerDup, false, &original);
  try {
    copy_attributes(handle, duplicate);
  } catch (const mpi::Error&) {
    release_handle(type_of(duplicate));
    throw;
  }
  *result = duplicate;
}

void Type_commit(const TypeHandle* handle) { type_of(required(handle)).committed = true; }

// MPI_Type_get_contents gives out further handles to a type. Its attributes go with the last.
void Type_free(TypeHandle* handle) {
  Datatype& type = type_of(required(handle));
  if (type.predefined) raise(ErrorClass::Type, "a predefined datatype cannot be freed");
  if (type.handles == 0) raise_bad_handle(HandleKind::Datatype, *handle);
  if (!is_fortran_kind(type)) {
    if (type.handles == 1) forget_annotations(*handle);
    release_handle(type);
  }
  *handle = kTypeNull;
}

void Type_get_envelope(TypeHandle handle, CountResult integers, CountResult addresses,
                       CountResult large_counts, CountResult types, int* combiner) {
  Datatype& type = type_of(handle);
  const Datatype::Arguments none;
  const Datatype::Arguments& arguments = type.predefined ? none : arguments_of(type);
  integers.set(std::ssize(arguments.integers));
  addresses.set(type.large_counts ? 0 : std::ssize(arguments.wide_integers));
  large_counts.set(type.large_counts ? std::ssize(arguments.wide_integers) : 0);
  types.set(std::ssize(arguments.types));
  required(combiner) = type.predefined ? kCombinerNamed : type.combiner;
}

void refuse_large_counts(TypeHandle handle) {
  if (type_of(handle).large_counts)
    raise(ErrorClass::Other, "the datatype was built with large counts; use the _c form of this call");
}

void Type_get_envelope(TypeHandle handle, int* integers, int* addresses, int* types, int* combiner) {
  refuse_large_counts(handle);
  int large_counts = 0;
  Type_get_envelope(handle, integers, addresses, &large_counts, types, combiner);
}

void Type_get_contents(TypeHandle handle, Count max_integers, Count max_addresses, Count max_large_counts,
                       Count max_types, int* integers, Bytes* addresses, Count* large_counts,
                       ArrayView auto types) {
  Datatype& type = type_of(handle);
  if (type.predefined) raise(ErrorClass::Type, "a predefined datatype has no contents");
  const Datatype::Arguments& arguments = arguments_of(type);
  if (max_integers < std::ssize(arguments.integers) || max_types < std::ssize(arguments.types) ||
      (type.large_counts ? max_large_counts : max_addresses) < std::ssize(arguments.wide_integers))
    raise(ErrorClass::Other,
          "an array is too short for the contents; MPI_Type_get_envelope gives the lengths");
  std::ranges::copy(arguments.integers, integers);
  std::ranges::copy(arguments.wide_integers, type.large_counts ? large_counts : addresses);
  for (Count i = 0; i < std::ssize(arguments.types); ++i) types.set(i, to_handle(arguments.types[i]));
}

void Type_get_contents(TypeHandle handle, int max_integers, int max_addresses, int max_types, int* integers,
                       Bytes* addresses, ArrayView auto types) {
  refuse_large_counts(handle);
  Type_get_contents(handle, max_integers, max_addresses, 0, max_types, integers, addresses, nullptr, types);
}

}  // namespace
}  // namespace emu::shim
