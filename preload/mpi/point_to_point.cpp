// Sending, receiving and probing.
#include <unordered_map>

#include "preload/mpi/binding.h"
#include "preload/mpi/fingerprint.h"

namespace emu::shim {
namespace {

using mpi::SendKind;

mpi::Address destination(int rank, int tag, MPI_Comm handle) {
  mpi::Comm& comm = comm_of(handle);
  if (rank < MPI_PROC_NULL || rank >= comm.peers)
    raise(ErrorClass::Rank, "there is no rank {} in a communicator of {}", rank, comm.peers);
  if (tag < 0) raise(ErrorClass::Tag, "the tag {} is negative", tag);
  return {comm, rank, tag};
}

mpi::Address origin(int rank, int tag, MPI_Comm handle) {
  const mpi::Address checked =
      destination(rank == MPI_ANY_SOURCE ? 0 : rank, tag == MPI_ANY_TAG ? 0 : tag, handle);
  return {checked.comm, rank, tag};
}

// The program's buffer is only held to its size: the copy of a buffered message is ours.
struct AttachedBuffer {
  void* address = nullptr;
  Bytes size = 0;
};

AttachedBuffer& attached_buffer() {
  static auto& by_rank = *new std::unordered_map<int, AttachedBuffer>;
  return by_rank[current_rank()];
}

mpi::Buffer buffered(const void* data, Count count, MPI_Datatype type, int rank) {
  const mpi::Buffer buffer = buffer_of(data, count, type);
  if (rank != MPI_PROC_NULL && buffer.size() + MPI_BSEND_OVERHEAD > attached_buffer().size)
    raise(ErrorClass::Buffer, "a buffered message of {} bytes does not fit the {} bytes attached",
          buffer.size(), attached_buffer().size);
  return buffer;
}

void Buffer_attach(void* address, Count size) {
  if (attached_buffer().address) raise(ErrorClass::Buffer, "a buffer is already attached");
  attached_buffer() = {address, checked_count(size)};
}

void Buffer_detach(void* address, CountResult size) {
  required(static_cast<void**>(address)) = attached_buffer().address;
  size.set(attached_buffer().size);
  attached_buffer() = {};
}

void Send(const void* data, Count count, MPI_Datatype type, int rank, int tag, MPI_Comm comm) {
  mpi::send(destination(rank, tag, comm), buffer_of(data, count, type));
}

void Ssend(const void* data, Count count, MPI_Datatype type, int rank, int tag, MPI_Comm comm) {
  mpi::send(destination(rank, tag, comm), buffer_of(data, count, type), SendKind::Synchronous);
}

void Bsend(const void* data, Count count, MPI_Datatype type, int rank, int tag, MPI_Comm comm) {
  mpi::send(destination(rank, tag, comm), buffered(data, count, type, rank), SendKind::Buffered);
}

void start(const mpi::Address& to, const mpi::Buffer& buffer, SendKind kind, MPI_Request* request) {
  MPI_Request& handle = required(request);
  handle = to_handle(mpi::start_send(to, buffer, kind));
}

void Isend(const void* data, Count count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
           MPI_Request* request) {
  start(destination(rank, tag, comm), buffer_of(data, count, type), SendKind::Standard, request);
}

void Issend(const void* data, Count count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
            MPI_Request* request) {
  start(destination(rank, tag, comm), buffer_of(data, count, type), SendKind::Synchronous, request);
}

void Ibsend(const void* data, Count count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
            MPI_Request* request) {
  start(destination(rank, tag, comm), buffered(data, count, type, rank), SendKind::Buffered, request);
}

void Recv(void* data, Count count, MPI_Datatype type, int rank, int tag, MPI_Comm comm, MPI_Status* status) {
  report(mpi::receive(origin(rank, tag, comm), buffer_of(data, count, type)), status);
}

void Irecv(void* data, Count count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
           MPI_Request* request) {
  MPI_Request& handle = required(request);
  handle = to_handle(mpi::start_receive(origin(rank, tag, comm), buffer_of(data, count, type)));
}

void Sendrecv(const void* outgoing, Count outgoing_count, MPI_Datatype outgoing_type, int to,
              int outgoing_tag, void* incoming, Count incoming_count, MPI_Datatype incoming_type, int from,
              int incoming_tag, MPI_Comm comm, MPI_Status* status) {
  const mpi::Address target = destination(to, outgoing_tag, comm);
  const mpi::Buffer message = buffer_of(outgoing, outgoing_count, outgoing_type);
  mpi::Request& reception = mpi::start_receive(origin(from, incoming_tag, comm),
                                               buffer_of(incoming, incoming_count, incoming_type));
  mpi::send(target, message);
  report(mpi::finish(job(), reception), status);
}

void Probe(int rank, int tag, MPI_Comm comm, MPI_Status* status) {
  store(mpi::probe(origin(rank, tag, comm)), status);
}

void Iprobe(int rank, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  const std::optional<mpi::Status> found = mpi::try_probe(origin(rank, tag, comm));
  required(flag) = found.has_value();
  found ? store(*found, status) : after_fruitless_poll();
}

void Get_count(const MPI_Status* status, MPI_Datatype handle, CountResult count) {
  const Bytes size = size_in(required(status));
  const Bytes element = type_of(handle).size;
  if (element == 0)
    count.set(size == 0 ? 0 : MPI_UNDEFINED);
  else
    count.set(size % element == 0 ? size / element : MPI_UNDEFINED);
}

}  // namespace
}  // namespace emu::shim

#include "preload/mpi/point_to_point.exports.inc"
