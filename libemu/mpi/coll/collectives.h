// The collective algorithms, one to a file. In their cost formulas p is the number of ranks, and T(n) is the
// time of one message of n bytes on an idle network.
#pragma once

#include "libemu/mpi/coll/collective.h"

namespace emu::mpi {

void barrier_dissemination(Collective& call);
void bcast_binomial(Collective& call, const Buffer& data, int root);

// `result` matters on the root alone, where it may be `contribution` itself.
void reduce_binomial(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                     int root);

// `data` holds the rank's contribution, and then the result.
void allreduce_recursive_doubling(Collective& call, const Buffer& data, const Op& op);

}  // namespace emu::mpi
