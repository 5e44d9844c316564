// Cost: 2 (p - 1) T(n/p): a reduce-scatter round the ring, then an allgather. If each block is cut into m
// segments, they are reduced one after the other: (p - 1) (m T(s) + T(n/p)).
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/shapes.h"
#include "libemu/mpi/coll/trees.h"

namespace emu::mpi {

void allreduce_ring(Collective& call, const Buffer& data, const Op& op, Tuning tuning) {
  const auto start = [&](int i) {
    return data.count / call.size * i + std::min<Count>(i, data.count % call.size);
  };
  const Blocks blocks(call.size, [&](int i) { return data.slice(start(i), start(i + 1) - start(i)); });
  const Segments segments(blocks[0], tuning.segment);
  const Scratch space(data, segments.each);
  for (Count i = 0; i < segments.number; ++i)
    reduce_round_ring(call, space, op,
                      [&](int rank) { return Blocks(blocks[rank], segments.each)[static_cast<int>(i)]; });
  allgather_ring(call, blocks);
}

}  // namespace emu::mpi
