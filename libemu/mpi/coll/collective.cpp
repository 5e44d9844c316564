#include "libemu/mpi/coll/collective.h"

#include "libemu/mpi/datatype/own_work.h"

namespace emu::mpi {

void raise_too_long(Truncation message, Bytes room) {
  raise(ErrorClass::Truncate,
        "a message from rank {} within this collective has {} bytes, and {} are expected here.\n"
        "Give counts and datatypes that make the same amount on the sender and on the receiver",
        message.world_source, message.size, room);
}

void Collective::send(const Buffer& buffer, int to, SendKind kind) { mpi::send(address(to), buffer, kind); }

void Collective::receive(const Buffer& buffer, int from) {
  check_length(mpi::receive(address(from), buffer));
}

void Collective::exchange(const Buffer& outgoing, int to, const Buffer& incoming, int from) {
  Request& reception = start_receive(incoming, from);
  send_in_exchange(address(to), outgoing);
  check_length(finish(comm.job(), reception));
}

void Collective::copy(const Buffer& to, const Buffer& from) {
  copy_at_cost(comm.job(), to, from, std::min(to.size(), from.size()));
}

void Collective::handle_blocks(int number) {
  Job& job = comm.job();
  if (job.platform.calls.block != 0) job.perform({number * job.platform.calls.block});
}

void Collective::combine(const Op& op, const Buffer& operand, const Buffer& accumulator) {
  apply_at_cost(comm.job(), op, operand, accumulator);
}

bool Collective::is_light(const Buffer& buffer) const {
  return copying_of(comm.job(), comm.world_rank, buffer.size()).traffic == 0;
}

void Batch::exchange(const Buffer& outgoing, int to, const Buffer& incoming, int from) {
  Request& reception = call.start_receive(incoming, from);
  await(post_in_exchange(call.address(to), outgoing));
  await(&reception);
}

}  // namespace emu::mpi
