// Cost: log2(p) T(pb/2) for a power of two. A block that has to go d ranks ahead makes one hop for each bit
// of d, and all those that make the same hop travel together.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void alltoall_bruck(Collective& call, const Blocks& outgoing, const Blocks& incoming) {
  Job& job = call.comm.job();
  AddressSpaces& spaces = job.spaces;
  const Bytes block = incoming[0].size();
  const auto pay_for_copy = [&](int blocks) {
    call.handle_blocks(blocks);
    job.perform(copying_of(job, call.comm.world_rank, blocks * block));
  };
  const bool hollow = outgoing.whole().hollow || incoming.whole().hollow;
  const Scratch held = packing_space(call.size * block, hollow);
  const Blocks by_distance(held, block);
  for (int distance = 0; distance < call.size && !hollow; ++distance)
    copy(spaces, by_distance[distance], outgoing[call.after(distance)], outgoing[0].size());
  pay_for_copy(call.size);

  for (int bit = 1; bit < call.size; bit *= 2) {
    const int hopping = call.size / (2 * bit) * bit + std::max(call.size % (2 * bit) - bit, 0);
    const Scratch leaving = packing_space(hopping * block, hollow);
    const Scratch arriving(leaving.buffer());
    const auto for_each_run = [&](auto visit) {
      for (int first = bit; first < call.size && !hollow; first += 2 * bit)
        visit(by_distance.span(first, bit), (first - bit) / 2 * block);
    };
    for_each_run([&](const Buffer& run, Bytes at) { copy(spaces, leaving, run, run.size(), at); });
    pay_for_copy(hopping);
    call.exchange(leaving, call.after(bit), arriving, call.before(bit));
    pay_for_copy(hopping);
    for_each_run([&](const Buffer& run, Bytes at) { copy(spaces, run, arriving, run.size(), 0, at); });
  }
  for (int distance = 0; distance < call.size && !hollow; ++distance)
    copy(spaces, incoming[call.before(distance)], by_distance[distance], block);
  pay_for_copy(call.size);
}

}  // namespace emu::mpi
