// Datatypes for a part of a multidimensional array. Each has the extent of the whole array.
#pragma once

#include <span>

#include "libemu/mpi/datatype/datatype.h"

namespace emu::mpi {

// The indices chosen along one dimension: `length` from `start`, again after every `period`, up to `size`.
struct Indices {
  Count size;
  Count start;
  Count length;
  Count period;
};

// Each of these raises an error if its arguments do not fit together.
Indices select_range(Count size, Count start, Count length);
Indices select_cyclic(Count size, Count block, int process, int processes);
Indices select_block(Count size, Count block, int process, int processes);

// The first dimension is the one that varies fastest in memory.
Ref<Datatype> make_array_part(std::span<const Indices> dimensions, Datatype& element);

}  // namespace emu::mpi
