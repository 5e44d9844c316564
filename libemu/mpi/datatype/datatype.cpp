#include "libemu/mpi/datatype/datatype.h"

#include <algorithm>

#include "libemu/base/pool.h"

namespace emu::mpi {
namespace {

// Never destroyed: its types refer to each other in any order.
Pool<Datatype>& pool = *new Pool<Datatype>;

Ref<Datatype> blank_type() {
  Datatype& type = pool.acquire();
  type.size = type.lower = type.upper = type.true_lower = type.true_upper = 0;
  type.committed = type.lower_marked = type.upper_marked = false;
  type.alignment = 1;
  type.uniform = nullptr;
  return &type;
}

// A marked bound wins over an unmarked one; between equals, the outer one wins.
template <typename Outer>
void merge_bound(Bytes& bound, bool& marked, Bytes other, bool other_marked, Outer outer) {
  if (marked == other_marked)
    bound = outer(bound, other);
  else if (other_marked)
    bound = other;
  marked |= other_marked;
}

}  // namespace

void recycle(Datatype& type) {
  type.runs.clear();
  type.fields.clear();
  pool.release(type);
}

Datatype* find_datatype(std::uint32_t index) {
  Datatype* type = pool.find(index);
  return type && type->references > 0 ? type : nullptr;
}

Datatype& make_predefined(Bytes size, int alignment, Scalar scalar) {
  Datatype& type = *blank_type().leak();
  type.size = type.upper = type.true_upper = size;
  type.contiguous = type.dense = type.committed = type.predefined = true;
  type.scalar = scalar;
  type.alignment = static_cast<std::int8_t>(alignment);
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
  return type;
}

Datatype& make_bound_marker(bool upper) {
  Datatype& type = make_predefined(0, 1, Scalar::None);
  (upper ? type.upper_marked : type.lower_marked) = true;
  return type;
}

Datatype& byte_type() {
  static Datatype& type = make_predefined(1, 1, Scalar::Byte);
  return type;
}

Ref<Datatype> make_array(Count count, Datatype& element) {
  if (!element.predefined || !element.dense || element.size == 0 || count == 0) {
    DatatypeBuilder builder;
    builder.add(0, count, element);
    return builder.finish();
  }
  Ref<Datatype> type = blank_type();
  type->size = type->upper = type->true_upper = count * element.size;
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
  const Bytes across_block = (length - 1) * element.extent();
  const Bytes across_run = (blocks - 1) * stride;
  extend_bounds(element, displacement + std::min<Bytes>(across_block, 0) + std::min<Bytes>(across_run, 0),
                displacement + std::max<Bytes>(across_block, 0) + std::max<Bytes>(across_run, 0));
  if (element.size == 0) return;
  extend_signature(element, length * blocks);

  const Bytes block = length * element.size;
  if (element.dense || (element.contiguous && length == 1))
    add_run({type_->size, displacement + element.true_lower, block, blocks, stride, nullptr});
  else
    add_run({type_->size, displacement, block, blocks, stride, &element});
  type_->size += block * blocks;
}

void DatatypeBuilder::extend_bounds(const Datatype& element, Bytes lowest, Bytes highest) {
  const auto min = [](Bytes a, Bytes b) { return std::min(a, b); };
  const auto max = [](Bytes a, Bytes b) { return std::max(a, b); };
  Datatype& type = *type_;
  if (element.size == 0 && !element.lower_marked && !element.upper_marked) return;
  if (!has_bounds_) {
    type.lower = lowest + element.lower;
    type.upper = highest + element.upper;
    has_bounds_ = true;
  }
  merge_bound(type.lower, type.lower_marked, lowest + element.lower, element.lower_marked, min);
  merge_bound(type.upper, type.upper_marked, highest + element.upper, element.upper_marked, max);
  if (element.size == 0) return;
  const bool first = type.size == 0;
  type.true_lower = first ? lowest + element.true_lower : min(type.true_lower, lowest + element.true_lower);
  type.true_upper = first ? highest + element.true_upper : max(type.true_upper, highest + element.true_upper);
  type.alignment = std::max(type.alignment, element.alignment);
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
  if (type_->lower_marked || type_->upper_marked) return;
  if (const Bytes excess = type_->extent() & (type_->alignment - 1))
    type_->upper += type_->alignment - excess;
}

void DatatypeBuilder::resize(Bytes lower, Bytes extent) {
  type_->lower = lower;
  type_->upper = lower + extent;
  type_->lower_marked = type_->upper_marked = has_bounds_ = true;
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
