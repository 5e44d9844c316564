// The ways of arranging ranks that several algorithms share.
#pragma once

#include <bit>

#include "libemu/mpi/coll/collective.h"

namespace emu::mpi {

// The running rank in a binomial tree. Places count from the root. The parent is `reach` places back; the
// children are ahead by each lower power of two; a subtree holds consecutive places.
struct BinomialTree {
  BinomialTree(const Collective& call, int root)
      : size(call.size),
        place(call.before(root)),
        reach(place == 0 ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(size))) : place & -place) {}

  int members() const { return std::min(reach, size - place); }

  // Not positive if there is no child at that distance.
  int members_under(int distance) const { return std::min(distance, size - place - distance); }

  int size;
  int place;
  int reach;
};

// Brings the ranks down to a power of two: each of the first `excess` places stands for two neighbours. The
// odd one of them does the work, unless the other is `favoured`.
struct Hypercube {
  explicit Hypercube(const Collective& call, int favoured = kNobody)
      : places(static_cast<int>(std::bit_floor(static_cast<unsigned>(call.size)))),
        excess(call.size - places),
        favoured(favoured),
        place(place_of(call.rank)),
        twin(place < excess ? call.rank ^ 1 : kNobody),
        works(rank_at(place) == call.rank) {}

  int place_of(int rank) const { return rank < 2 * excess ? rank / 2 : rank - excess; }
  int first_rank_at(int at) const { return at < excess ? 2 * at : at + excess; }
  int rank_at(int at) const { return first_rank_at(at) + (at < excess && 2 * at != favoured ? 1 : 0); }

  // Reduces the data of each pair on the one that works.
  void merge_twins(Collective& call, const Buffer& data, const Buffer& incoming, const Op& op) const {
    if (twin == kNobody) return;
    if (!works) return call.send(data, twin);
    call.receive(incoming, twin);
    call.combine(op, incoming, data);
  }

  int places;
  int excess;
  int favoured;
  int place;
  int twin;
  bool works;
};

// Each block goes once round the ring, collecting contributions, and ends on the rank of its number.
void reduce_round_ring(Collective& call, const Buffer& space, const Op& op, auto block_of) {
  for (int step = 1; step < call.size; ++step) {
    const Buffer partial = block_of(call.before(step + 1));
    const Buffer incoming = space.slice(0, partial.count);
    call.exchange(block_of(call.before(step)), call.after(1), incoming, call.before(1));
    call.combine(op, incoming, partial);
  }
}

}  // namespace emu::mpi
