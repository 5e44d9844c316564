#include "libemu/mpi/coll/collective.h"

namespace emu::mpi {

void raise_too_long(Truncation message, Bytes room) {
  raise(ErrorClass::Truncate,
        "a message from rank {} within this collective has {} bytes, and {} are expected here.\n"
        "Give counts and datatypes that make the same amount on the sender and on the receiver",
        message.world_source, message.size, room);
}

void Collective::send(const Buffer& buffer, int to) { mpi::send(address(to), buffer); }

void Collective::receive(const Buffer& buffer, int from) {
  check_length(mpi::receive(address(from), buffer));
}

void Collective::exchange(const Buffer& outgoing, int to, const Buffer& incoming, int from) {
  Request& reception = start_receive(incoming, from);
  send_in_exchange(address(to), outgoing);
  check_length(finish(comm.job(), reception));
}

void Collective::copy(const Buffer& to, const Buffer& from) {
  const Bytes size = std::min(to.size(), from.size());
  mpi::copy(comm.job().spaces, to, from, size);
  comm.job().perform({.traffic = 2 * size});
}

void Collective::combine(const Op& op, const Buffer& operand, const Buffer& accumulator) {
  op.apply(comm.job().spaces, operand, accumulator);
  comm.job().perform({.traffic = operand.size() + 2 * accumulator.size()});
}

void Batch::send(const Buffer& buffer, int to) { requests_.push_back(&call_.start_send(buffer, to)); }

void Batch::receive(const Buffer& buffer, int from) {
  requests_.push_back(&call_.start_receive(buffer, from));
}

void Batch::finish() {
  Status failed;
  for (Request* request : requests_)
    if (const Status status = mpi::finish(call_.comm.job(), *request); status.error != ErrorClass::None)
      failed = status;
  requests_.clear();
  check_length(failed);
}

}  // namespace emu::mpi
