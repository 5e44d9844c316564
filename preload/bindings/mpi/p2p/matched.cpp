// Probes that reserve the message they find, and the receives of such messages.
#include "preload/bindings/mpi/binding.h"
#include "preload/bindings/mpi/fingerprint.h"
#include "preload/bindings/mpi/p2p/arguments.h"
#include "preload/bindings/mpi/p2p/requests.h"

namespace emu::shim {
namespace {

MPI_Message reserve(const mpi::Address& from) {
  return from.peer == MPI_PROC_NULL ? MPI_MESSAGE_NO_PROC
                                    : make_handle(HandleKind::Message, mpi::reserve_message(from));
}

void Mprobe(int rank, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  const mpi::Address from = origin(rank, tag, comm);
  store(mpi::probe(from), status);
  required(message) = reserve(from);
}

void Improbe(int rank, int tag, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status) {
  const mpi::Address from = origin(rank, tag, comm);
  const std::optional<mpi::Status> found = mpi::try_probe(from);
  required(flag) = found.has_value();
  required(message) = found ? reserve(from) : MPI_MESSAGE_NULL;
  found ? store(*found, status) : after_fruitless_poll();
}

mpi::Request& start(const mpi::Buffer& buffer, MPI_Message& message) {
  mpi::Request* request = message == MPI_MESSAGE_NO_PROC
                              ? &mpi::start_receive(origin(MPI_PROC_NULL, 0, MPI_COMM_WORLD), buffer)
                              : mpi::receive_reserved(index_in(message, HandleKind::Message), buffer);
  if (!request) raise_bad_handle(HandleKind::Message, message);
  message = MPI_MESSAGE_NULL;
  return *request;
}

void Mrecv(void* data, Count count, MPI_Datatype type, MPI_Message* message, MPI_Status* status) {
  report(mpi::finish(job(), start(buffer_of(data, count, type), required(message))), status);
}

void Imrecv(void* data, Count count, MPI_Datatype type, MPI_Message* message, MPI_Request* request) {
  required(request) = to_handle(start(buffer_of(data, count, type), required(message)), MPI_COMM_WORLD);
}

}  // namespace
}  // namespace emu::shim

#include "preload/bindings/mpi/matched.exports.inc"
