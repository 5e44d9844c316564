// Rabenseifner's reductions. In each round a rank gives half of what it still holds to a partner, and reduces
// the other half; the finished pieces then go back the same way, to one rank or to all.
//
// Cost: 2 (T(n/2) + T(n/4) + ... + T(n/p)) for a power of two. Otherwise the ranks in excess first hand their
// data to a neighbour, for T(n) more, and in an allreduce get the result from it, for another.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/shapes.h"

namespace emu::mpi {

namespace {

// The result goes to the place `top`, or to all if that is kNobody.
void halve_and_return(Collective& call, const Hypercube& cube, const Buffer& data, const Buffer& space,
                      const Op& op, int top, int bit = 1) {
  if (bit == cube.places) return;
  const int partner = cube.rank_at(cube.place ^ bit);
  Buffer kept = data.slice(0, data.count / 2);
  Buffer given = data.slice(kept.count, data.count - kept.count);
  if ((cube.place & bit) != 0) std::swap(kept, given);
  const Buffer incoming = space.slice(0, kept.count);
  call.exchange(given, partner, incoming, partner);
  call.combine(op, incoming, kept);

  halve_and_return(call, cube, kept, space, op, top, 2 * bit);

  if (top == kNobody)
    call.exchange(kept, partner, given, partner);
  else if ((cube.place ^ top) < bit)
    call.receive(given, partner);
  else if ((cube.place ^ top) < 2 * bit)
    call.send(kept, partner);
}

}  // namespace

void reduce_halving_gather(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                           int root) {
  const Hypercube cube(call, root);
  if (!cube.works) return call.send(contribution, cube.twin);
  const Scratch data(contribution);
  const Scratch incoming(contribution);
  call.copy(data, contribution);
  cube.merge_twins(call, data, incoming, op);
  halve_and_return(call, cube, data, incoming, op, cube.place_of(root));
  if (call.rank == root) call.copy(result, data);
}

void allreduce_halving_doubling(Collective& call, const Buffer& data, const Op& op) {
  const Hypercube cube(call);
  const Scratch incoming(data);
  cube.merge_twins(call, data, incoming, op);
  if (!cube.works) return call.receive(data, cube.twin);
  halve_and_return(call, cube, data, incoming, op, kNobody);
  call.send(data, cube.twin);
}

}  // namespace emu::mpi
