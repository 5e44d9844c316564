// Cost: ceil(log2 p) rounds. In round i a rank sends, 2^i ranks ahead, all the blocks that it holds whose
// distance has bit i: log2(p) T(pb/2) for a power of two and equal blocks.
//
// A rank does not know the sizes of the blocks that it relays. So the blocks are handed over as objects, at
// no cost, and a hollow message of their total size takes the time. They hold no folded bytes.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/datatype/own_work.h"
#include "libemu/mpi/datatype/payload.h"

namespace emu::mpi {

namespace {

struct Parcel {
  Bytes size = 0;
  std::unique_ptr<Payload> contents;  // null if it is hollow
};

Parcel wrap(AddressSpaces& spaces, const Buffer& block) {
  Parcel parcel{block.size(), block.hollow ? nullptr : std::make_unique<Payload>()};
  if (parcel.contents) parcel.contents->store(spaces, block);
  return parcel;
}

}  // namespace

void alltoall_bruck_unequal(Collective& call, const Blocks& outgoing, const Blocks& incoming) {
  AddressSpaces& spaces = call.comm.job().spaces;
  const int rounds = std::bit_width(call.size - 1U);
  const auto in_transit = call.comm.local->meet<std::vector<std::vector<Parcel>>>(call.tag, call.size);
  in_transit->resize(static_cast<std::size_t>(rounds) * call.size);
  const auto bound_for = [&](int rank, int round) -> auto& { return (*in_transit)[rank * rounds + round]; };

  std::vector<Parcel> by_distance(call.size);
  for (int distance = 1; distance < call.size; ++distance)
    by_distance[distance] = wrap(spaces, outgoing[call.after(distance)]);

  for (int round = 0; round < rounds; ++round) {
    const int bit = 1 << round;
    Bytes size = 0;
    for (int distance = bit; distance < call.size; distance = (distance + 1) | bit)
      size += bound_for(call.after(bit), round).emplace_back(std::move(by_distance[distance])).size;
    // Packing and unpacking, taken to be of one size.
    call.comm.job().perform(copying_of(call.comm.job(), call.comm.world_rank, 2 * size));
    call.exchange(hollow_buffer(size), call.after(bit), hollow_buffer(INT64_MAX), call.before(bit));
    std::vector<Parcel> arrived = std::move(bound_for(call.rank, round));
    for (int distance = bit, i = 0; distance < call.size; distance = (distance + 1) | bit)
      by_distance[distance] = std::move(arrived[i++]);
  }

  call.copy(incoming[call.rank], outgoing[call.rank]);
  for (int distance = 1; distance < call.size; ++distance) {
    const Parcel& parcel = by_distance[distance];
    const Buffer block = incoming[call.before(distance)];
    if (parcel.size > block.size())
      raise_too_long({call.comm.local->group->world_rank(call.before(distance)), parcel.size}, block.size());
    if (parcel.contents) parcel.contents->deliver(spaces, block, parcel.size);
  }
}

}  // namespace emu::mpi
