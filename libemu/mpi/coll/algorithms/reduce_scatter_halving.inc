// Cost: T(n/2) + T(n/4) + ... + T(n/p) for a power of two: a rank gives its partner the half in which its own
// share is not. Otherwise the ranks in excess first hand their data to a neighbour, and get their share back.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/shapes.h"

namespace emu::mpi {

void reduce_scatter_halving(Collective& call, const Buffer& contribution, const Shares& shares,
                            const Buffer& result, const Op& op) {
  const Hypercube cube(call);
  if (!cube.works) {
    call.send(contribution, cube.twin);
    return call.receive(result, cube.twin);
  }
  const Scratch data(contribution);
  const Scratch space(contribution);
  call.copy(data, contribution);
  cube.merge_twins(call, data, space, op);
  for (int bit = cube.places / 2; bit > 0; bit /= 2) {
    const auto half_of = [&](int place) {
      return shares.of(data, cube.first_rank_at(place & -bit), cube.first_rank_at((place & -bit) + bit));
    };
    const int partner = cube.rank_at(cube.place ^ bit);
    const Buffer kept = half_of(cube.place);
    const Buffer incoming = space.buffer().slice(0, kept.count);
    call.exchange(half_of(cube.place ^ bit), partner, incoming, partner);
    call.combine(op, incoming, kept);
  }
  call.copy(result, shares.of(data, call.rank, call.rank + 1));
  if (cube.twin != kNobody) call.send(shares.of(data, cube.twin, cube.twin + 1), cube.twin);
}

}  // namespace emu::mpi
