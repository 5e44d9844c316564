// Cost: T(n/2) + T(n/4) + ... + T(n/p) + T(n/p) for a power of two from 4 on. The largest halves go to the
// nearest ranks, so a rank ends with the share of the one whose bits are its own reversed, and they swap.
// Otherwise the ranks in excess first hand their data to a neighbour.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/shapes.h"

namespace emu::mpi {

void reduce_scatter_butterfly(Collective& call, const Buffer& contribution, const Shares& shares,
                              const Buffer& result, const Op& op) {
  const Hypercube cube(call);
  int mirror = 0;
  for (int bit = 1; bit < cube.places; bit *= 2) mirror = 2 * mirror + ((cube.place & bit) != 0 ? 1 : 0);
  if (!cube.works) {
    call.send(contribution, cube.twin);
    return call.receive(result, cube.rank_at(mirror));
  }
  const Scratch data(contribution);
  const Scratch space(contribution);
  call.copy(data, contribution);
  cube.merge_twins(call, data, space, op);
  for (int bit = 1, width = cube.places / 2; width > 0; bit *= 2, width /= 2) {
    const auto half_of = [&](int place) {
      return shares.of(data, cube.first_rank_at(place & -width),
                       cube.first_rank_at((place & -width) + width));
    };
    const int partner = cube.rank_at(cube.place ^ bit);
    const Buffer kept = half_of(mirror);
    const Buffer incoming = space.buffer().slice(0, kept.count);
    call.exchange(half_of(mirror ^ width), partner, incoming, partner);
    call.combine(op, incoming, kept);
  }
  Batch batch(call);
  if (mirror != cube.place) batch.receive(result, cube.rank_at(mirror));
  for (int rank = cube.first_rank_at(mirror); rank < cube.first_rank_at(mirror + 1); ++rank) {
    const Buffer share = shares.of(data, rank, rank + 1);
    rank == call.rank ? call.copy(result, share) : batch.send(share, rank);
  }
  batch.finish();
}

}  // namespace emu::mpi
