// Probes that reserve the message they find, and the receives of such messages.
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/p2p/arguments.h"
#include "preload/bindings/mpi/p2p/requests.h"
#include "preload/bindings/mpi/polls.h"

namespace emu::shim {
namespace {

MessageHandle reserve(const mpi::Address& from) {
  return from.peer == mpi::kNobody ? kMessageNoProc
                                   : make_handle(HandleKind::Message, mpi::reserve_message(from));
}

void Mprobe(int rank, int tag, CommHandle comm, MessageHandle* message, StatusView auto status) {
  const mpi::Address from = origin(rank, tag, comm);
  store(mpi::probe(from), status);
  required(message) = reserve(from);
}

void Improbe(int rank, int tag, CommHandle comm, int* flag, MessageHandle* message, StatusView auto status) {
  const mpi::Address from = origin(rank, tag, comm);
  const std::optional<mpi::Status> found = mpi::try_probe(from);
  required(flag) = found.has_value();
  required(message) = found ? reserve(from) : kMessageNull;
  if (found) job().stir(current_rank());
  found ? store(*found, status) : after_fruitless_poll();
}

mpi::Request& start(const mpi::Buffer& buffer, MessageHandle& message) {
  mpi::Request* request = message == kMessageNoProc
                              ? &mpi::start_receive(origin(mpi::kNobody, 0, kCommWorld), buffer)
                              : mpi::receive_reserved(index_in(message, HandleKind::Message), buffer);
  if (!request) raise_bad_handle(HandleKind::Message, message);
  message = kMessageNull;
  return *request;
}

void Mrecv(void* data, Count count, TypeHandle type, MessageHandle* message, StatusView auto status) {
  report(mpi::finish(job(), start(buffer_of(data, count, type), required(message))), status);
}

void Imrecv(void* data, Count count, TypeHandle type, MessageHandle* message, RequestHandle* request) {
  required(request) = to_handle(start(buffer_of(data, count, type), required(message)), kCommWorld);
}

}  // namespace
}  // namespace emu::shim
