// Sending, receiving and probing.
#include "libemu/mpi/p2p/background.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/p2p/arguments.h"
#include "preload/bindings/mpi/p2p/buffered.h"
#include "preload/bindings/mpi/p2p/requests.h"
#include "preload/bindings/mpi/polls.h"

namespace emu::shim {
namespace {

using mpi::SendKind;

void Send(const void* data, Count count, TypeHandle type, int rank, int tag, CommHandle comm) {
  mpi::send(destination(rank, tag, comm), buffer_of(data, count, type));
}

void Ssend(const void* data, Count count, TypeHandle type, int rank, int tag, CommHandle comm) {
  mpi::send(destination(rank, tag, comm), buffer_of(data, count, type), SendKind::Synchronous);
}

void Bsend(const void* data, Count count, TypeHandle type, int rank, int tag, CommHandle comm) {
  send_buffered(destination(rank, tag, comm), buffer_of(data, count, type));
}

void start(const mpi::Buffer& buffer, int rank, int tag, CommHandle comm, SendKind kind,
           RequestHandle& handle) {
  handle = to_handle(mpi::start_send(destination(rank, tag, comm), buffer, kind), comm);
}

void Isend(const void* data, Count count, TypeHandle type, int rank, int tag, CommHandle comm,
           RequestHandle* request) {
  start(buffer_of(data, count, type), rank, tag, comm, SendKind::Standard, required(request));
}

void Issend(const void* data, Count count, TypeHandle type, int rank, int tag, CommHandle comm,
            RequestHandle* request) {
  start(buffer_of(data, count, type), rank, tag, comm, SendKind::Synchronous, required(request));
}

void Ibsend(const void* data, Count count, TypeHandle type, int rank, int tag, CommHandle comm,
            RequestHandle* request) {
  RequestHandle& handle = required(request);
  handle = to_handle(start_buffered(destination(rank, tag, comm), buffer_of(data, count, type)), comm);
}

void Recv(void* data, Count count, TypeHandle type, int rank, int tag, CommHandle comm,
          StatusView auto status) {
  report(mpi::receive(origin(rank, tag, comm), buffer_of(data, count, type)), status);
}

void Irecv(void* data, Count count, TypeHandle type, int rank, int tag, CommHandle comm,
           RequestHandle* request) {
  RequestHandle& handle = required(request);
  handle = to_handle(mpi::start_receive(origin(rank, tag, comm), buffer_of(data, count, type)), comm);
}

mpi::Status exchange(const mpi::Buffer& outgoing, const mpi::Address& to, const mpi::Buffer& incoming,
                     const mpi::Address& from) {
  mpi::Request& reception = mpi::start_receive(from, incoming);
  mpi::send_in_exchange(to, outgoing);
  return mpi::finish(job(), reception);
}

// Both are posted at once, so that they keep their place among the rank's other messages.
mpi::Request& start_exchange(const mpi::Buffer& outgoing, const mpi::Address& to, const mpi::Buffer& incoming,
                             const mpi::Address& from, const std::shared_ptr<mpi::Scratch>& kept = nullptr) {
  mpi::Request& reception = mpi::start_receive(from, incoming);
  mpi::Request& emission = mpi::start_send(to, outgoing);
  mpi::Job& job = to.comm.job();
  return mpi::run_in_background(
      job,
      [&job, &reception, &emission, kept] {
        mpi::finish(job, emission);
        return mpi::finish(job, reception);
      },
      mpi::Driver::Itself);
}

std::shared_ptr<mpi::Scratch> copy_of(const mpi::Buffer& buffer) {
  auto copy = std::make_shared<mpi::Scratch>(buffer);
  mpi::copy(job().spaces, *copy, buffer, buffer.size());
  return copy;
}

void Sendrecv(const void* outgoing, Count outgoing_count, TypeHandle outgoing_type, int to, int outgoing_tag,
              void* incoming, Count incoming_count, TypeHandle incoming_type, int from, int incoming_tag,
              CommHandle comm, StatusView auto status) {
  report(exchange(buffer_of(outgoing, outgoing_count, outgoing_type), destination(to, outgoing_tag, comm),
                  buffer_of(incoming, incoming_count, incoming_type), origin(from, incoming_tag, comm)),
         status);
}

void Isendrecv(const void* outgoing, Count outgoing_count, TypeHandle outgoing_type, int to, int outgoing_tag,
               void* incoming, Count incoming_count, TypeHandle incoming_type, int from, int incoming_tag,
               CommHandle comm, RequestHandle* request) {
  required(request) = to_handle(
      start_exchange(buffer_of(outgoing, outgoing_count, outgoing_type), destination(to, outgoing_tag, comm),
                     buffer_of(incoming, incoming_count, incoming_type), origin(from, incoming_tag, comm)),
      comm);
}

void Sendrecv_replace(void* data, Count count, TypeHandle type, int to, int outgoing_tag, int from,
                      int incoming_tag, CommHandle comm, StatusView auto status) {
  const mpi::Buffer buffer = buffer_of(data, count, type);
  report(exchange(*copy_of(buffer), destination(to, outgoing_tag, comm), buffer,
                  origin(from, incoming_tag, comm)),
         status);
}

void Isendrecv_replace(void* data, Count count, TypeHandle type, int to, int outgoing_tag, int from,
                       int incoming_tag, CommHandle comm, RequestHandle* request) {
  const mpi::Buffer buffer = buffer_of(data, count, type);
  const std::shared_ptr<mpi::Scratch> copy = copy_of(buffer);
  required(request) = to_handle(start_exchange(*copy, destination(to, outgoing_tag, comm), buffer,
                                               origin(from, incoming_tag, comm), copy),
                                comm);
}

void Probe(int rank, int tag, CommHandle comm, StatusView auto status) {
  store(mpi::probe(origin(rank, tag, comm)), status);
}

void Iprobe(int rank, int tag, CommHandle comm, int* flag, StatusView auto status) {
  const std::optional<mpi::Status> found = mpi::try_probe(origin(rank, tag, comm));
  required(flag) = found.has_value();
  found ? store(*found, status) : after_fruitless_poll();
}

}  // namespace
}  // namespace emu::shim
