#include "libemu/mpi/datatype/arrays.h"

#include <algorithm>

#include "libemu/mpi/error.h"

namespace emu::mpi {

Indices select_range(Count size, Count start, Count length) {
  if (size <= 0 || start < 0 || length < 0 || start > size - length)
    raise(ErrorClass::Argument, "{} elements from index {} do not lie in a dimension of {}", length, start,
          size);
  return {size, start, length, size};
}

Indices select_cyclic(Count size, Count block, int process, int processes) {
  if (size < 0) raise(ErrorClass::Argument, "the size {} of a dimension is negative", size);
  if (block <= 0) raise(ErrorClass::Argument, "the block size {} of a distribution is not positive", block);
  const Count period = checked_product(block, processes);
  return {size, process * block, block, period};
}

Indices select_block(Count size, Count block, int process, int processes) {
  const Indices selection = select_cyclic(size, block, process, processes);
  if (selection.period < size)
    raise(ErrorClass::Argument, "{} blocks of {} do not cover a dimension of {}", processes, block, size);
  return selection;
}

Ref<Datatype> make_array_part(std::span<const Indices> dimensions, Datatype& element) {
  Ref<Datatype> part = &element;
  for (const auto& [size, start, length, period] : dimensions) {
    const Bytes step = part->extent();
    const Bytes extent = checked_product(size, step);
    const Count whole_blocks = start + length > size ? 0 : (size - start - length) / period + 1;
    const Count rest = start + whole_blocks * period;
    DatatypeBuilder builder;
    builder.add(start * step, length, *part, whole_blocks, period * step);
    if (rest < size) builder.add(rest * step, std::min(length, size - rest), *part);
    builder.align_like(element);
    builder.resize(0, extent);
    part = builder.finish();
  }
  return part;
}

}  // namespace emu::mpi
