// What the library's own copies and reductions cost the running rank, whether or not the memory is folded.
#pragma once

#include "libemu/mpi/datatype/op.h"
#include "libemu/mpi/job.h"

namespace emu::mpi {

// Copies as copy() does, and takes the time of it.
void copy_at_cost(Job& job, const Buffer& to, const Buffer& from, Bytes size, Bytes to_start = 0,
                  Bytes from_start = 0);

// The same for a reduction. An operation of the program's own that is being timed costs only that.
void apply_at_cost(Job& job, const Op& op, const Buffer& operand, const Buffer& accumulator);

// Of the first `size` bytes of a message that goes out of scattered memory, or into it. Large blocks travel
// as they lie, and cost nothing.
Work packing_of(const Job& job, const Buffer& buffer, Bytes size);

// Of one copy of so many bytes.
Work copying_of(const Job& job, int rank, Bytes size);

}  // namespace emu::mpi
