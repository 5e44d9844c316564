#include "libemu/mpi/datatype/datatype.h"

#include <algorithm>

#include "libemu/mpi/error.h"

namespace emu::mpi {

// Never destroyed: its types refer to each other in any order.
Pool<Datatype>& datatype_pool = *new Pool<Datatype>;

namespace {

Ref<Datatype> blank_type() {
  Datatype& type = datatype_pool.acquire();
  type.size = type.lower = type.upper = type.true_lower = type.true_upper = 0;
  type.committed = false;
  type.alignment = 1;
  type.uniform = nullptr;
  return &type;
}

// Takes up to `count` elements of the type off the front of `size` bytes, and counts their basic elements.
Count take_elements(const Datatype& type, Count count, Bytes& size) {
  if (type.uniform && type.uniform != &type)
    return take_elements(*type.uniform, count * (type.size / type.uniform->size), size);
  const Count whole = std::min(count, size / type.size);
  size -= whole * type.size;
  if (type.fields.empty()) return whole;

  const auto take_fields = [&](Bytes& left) {
    Count elements = 0;
    for (const Datatype::Field& field : type.fields) {
      const bool last = left <= field.count * field.type->size;
      elements += take_elements(*field.type, field.count, left);
      if (last) break;
    }
    return elements;
  };
  Bytes one = type.size;
  return (whole > 0 ? whole * take_fields(one) : 0) + (whole < count && size > 0 ? take_fields(size) : 0);
}

}  // namespace

// Room for a few items is kept for the next type. Were more kept, every pooled type would end up as large as
// the largest that the program ever makes.
template <typename T>
static void empty(std::vector<T>& items) {
  constexpr std::size_t kMostKept = 32;
  items.capacity() > kMostKept ? std::vector<T>().swap(items) : items.clear();
}

void recycle(Datatype& type) {
  empty(type.runs);
  empty(type.fields);
  if (std::exchange(type.has_arguments, false)) {
    empty(type.argument_storage->integers);
    empty(type.argument_storage->wide_integers);
    empty(type.argument_storage->types);
  }
  datatype_pool.release(type);
}

Datatype::Arguments& Datatype::arguments() {
  if (!argument_storage) argument_storage = std::make_unique<Arguments>();
  has_arguments = true;
  return *argument_storage;
}

Count elements_in(const Datatype& type, Bytes size) {
  if (type.size == 0) return size == 0 ? 0 : -1;
  if (type.predefined && type.dense && size % type.size != 0) return -1;
  return take_elements(type, size / type.size + 1, size);
}

Bytes checked_product(Count count, Bytes size) {
  Bytes product = 0;
  if (__builtin_mul_overflow(count, size, &product))
    raise(ErrorClass::Argument, "the datatype is too large: {} times {} does not fit 64 bits", count, size);
  return product;
}

Datatype& make_predefined(Bytes size, int alignment, Scalar scalar) {
  Datatype& type = *blank_type().leak();
  type.size = type.upper = type.true_upper = size;
  type.contiguous = type.dense = type.committed = type.predefined = true;
  type.scalar = scalar;
  type.alignment = static_cast<std::int8_t>(alignment);
  type.external_size = static_cast<std::int8_t>(size);
  type.uniform = &type;
  return type;
}

Datatype& make_predefined_pair(Datatype& value, Datatype& index, Scalar scalar) {
  DatatypeBuilder builder;
  builder.add(0, 1, value);
  builder.add(std::max<Bytes>(value.size, index.alignment), 1, index);
  builder.pad_to_alignment();
  Datatype& type = *builder.finish().leak();
  type.committed = type.predefined = true;
  type.scalar = scalar;
  type.uniform = &type;
  type.fields = {{1, &value}, {1, &index}};
  return type;
}

Datatype& byte_type() {
  static Datatype& type = make_predefined(1, 1, Scalar::Byte);
  return type;
}

Ref<Datatype> make_array(Count count, Datatype& element) {
  if (!is_plain_array(count, element)) {
    DatatypeBuilder builder;
    builder.add(0, count, element);
    return builder.finish();
  }
  Ref<Datatype> type = blank_type();
  type->size = type->upper = type->true_upper = checked_product(count, element.size);
  type->contiguous = type->dense = true;
  type->alignment = element.alignment;
  type->uniform = &element;
  return type;
}

Datatype::Location Datatype::locate(Bytes position) const {
  constexpr Count kEndless = INT64_MAX / 2;
  if (dense) return {true_lower + position, kEndless};
  const Bytes origin = position / size * extent();
  position %= size;
  if (contiguous) return {origin + true_lower + position, size - position, kEndless, size, extent() - size};

  const Run& run = *(std::ranges::upper_bound(runs, position, {}, &Run::position) - 1);
  const Count index = (position - run.position) / run.block;
  const Bytes within = (position - run.position) % run.block;
  const Bytes start = origin + run.displacement + index * run.stride;
  if (!run.element)
    return {start + within, run.block - within, run.blocks - index - 1, run.block, run.stride - run.block};

  Location inner = run.element->locate(within);
  inner.displacement += start;
  if (inner.following > 0)
    inner.following = std::min(inner.following, (run.block - within - inner.length) / inner.block);
  return inner;
}

DatatypeBuilder::DatatypeBuilder() : type_(blank_type()) {}

void DatatypeBuilder::add(Bytes displacement, Count length, Datatype& element, Count blocks, Bytes stride) {
  if (length == 0 || blocks == 0) return;
  const Bytes across_block = checked_product(length - 1, element.extent());
  const Bytes across_run = checked_product(blocks - 1, stride);
  const Bytes lowest = displacement + std::min<Bytes>(across_block, 0) + std::min<Bytes>(across_run, 0);
  const Bytes highest = displacement + std::max<Bytes>(across_block, 0) + std::max<Bytes>(across_run, 0);
  extend_bounds(element, lowest, highest);
  if (element.size == 0) return;
  extend_true_bounds(element, lowest, highest);
  const Bytes size = checked_product(checked_product(length, blocks), element.size);
  extend_signature(element, length * blocks);

  const Bytes block = length * element.size;
  if (element.dense || (element.contiguous && length == 1))
    add_run({type_->size, displacement + element.true_lower, block, blocks, stride, nullptr});
  else if (element.contiguous && blocks == 1)
    add_run(
        {type_->size, displacement + element.true_lower, element.size, length, element.extent(), nullptr});
  else
    add_run({type_->size, displacement, block, blocks, stride, &element});
  type_->size += size;
}

void DatatypeBuilder::extend_bounds(const Datatype& element, Bytes lowest, Bytes highest) {
  Datatype& type = *type_;
  const bool first = !std::exchange(has_bounds_, true);
  type.lower = std::min(first ? INT64_MAX : type.lower, lowest + element.lower);
  type.upper = std::max(first ? INT64_MIN : type.upper, highest + element.upper);
  align_like(element);
}

void DatatypeBuilder::extend_true_bounds(const Datatype& element, Bytes lowest, Bytes highest) {
  Datatype& type = *type_;
  const bool first = type.size == 0;
  type.true_lower = std::min(first ? INT64_MAX : type.true_lower, lowest + element.true_lower);
  type.true_upper = std::max(first ? INT64_MIN : type.true_upper, highest + element.true_upper);
}

void DatatypeBuilder::align_like(const Datatype& element) {
  type_->alignment = std::max(type_->alignment, element.alignment);
}

void DatatypeBuilder::extend_signature(Datatype& element, Count count) {
  Datatype& type = *type_;
  if (type.size == 0) type.uniform = element.uniform;
  if (type.uniform && type.uniform == element.uniform) return;
  if (type.uniform)
    type.fields.push_back({type.size / type.uniform->size, std::exchange(type.uniform, nullptr)});
  if (!type.fields.empty() && type.fields.back().type.get() == &element)
    type.fields.back().count += count;
  else
    type.fields.push_back({count, &element});
}

void DatatypeBuilder::add_run(Datatype::Run run) {
  if (!run.element && run.stride == run.block) {
    run.block *= run.blocks;
    run.blocks = 1;
  }
  if (!type_->runs.empty() && !run.element && run.blocks == 1) {
    Datatype::Run& last = type_->runs.back();
    if (!last.element && last.blocks == 1 && last.displacement + last.block == run.displacement) {
      last.block += run.block;
      return;
    }
    if (!last.element && last.block == run.block) {
      if (last.blocks == 1) last.stride = run.displacement - last.displacement;
      if (last.displacement + last.blocks * last.stride == run.displacement) {
        ++last.blocks;
        return;
      }
    }
  }
  type_->runs.push_back(std::move(run));
}

void DatatypeBuilder::pad_to_alignment() {
  if (const Bytes excess = type_->extent() % type_->alignment) type_->upper += type_->alignment - excess;
}

void DatatypeBuilder::resize(Bytes lower, Bytes extent) {
  type_->lower = lower;
  type_->upper = lower + extent;
  has_bounds_ = true;
}

Ref<Datatype> DatatypeBuilder::finish() {
  Datatype& type = *type_;
  type.contiguous =
      type.runs.empty() || (type.runs.size() == 1 && type.runs[0].blocks == 1 && !type.runs[0].element);
  type.dense = type.contiguous && (type.size == 0 || type.extent() == type.size);
  if (type.contiguous) type.runs.clear();
  return std::move(type_);
}

}  // namespace emu::mpi
