// Persistent requests: a recipe that makes an ordinary request at each start.
#include "libemu/base/pool.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/p2p/arguments.h"
#include "preload/bindings/mpi/p2p/buffered.h"
#include "preload/bindings/mpi/p2p/requests.h"

namespace emu::shim {
namespace {

using mpi::SendKind;

Pool<PersistentRequest>& pool = *new Pool<PersistentRequest>;

// The program may free the communicator and the datatype before the request.
template <typename Post>
RequestHandle prepare(const mpi::Address& address, const mpi::Buffer& buffer, CommHandle comm, Post post) {
  return make_persistent_request(
      [=, kept = std::pair(Ref(&address.comm), Ref(buffer.type))]() -> mpi::Request& {
        return post(address, buffer);
      },
      comm);
}

RequestHandle prepare_send(const mpi::Buffer& data, int rank, int tag, CommHandle comm, SendKind kind) {
  return prepare(destination(rank, tag, comm), data, comm,
                 [kind](const mpi::Address& to, const mpi::Buffer& buffer) -> mpi::Request& {
                   return mpi::start_send(to, buffer, kind);
                 });
}

void Send_init(const void* data, Count count, TypeHandle type, int rank, int tag, CommHandle comm,
               RequestHandle* request) {
  required(request) = prepare_send(buffer_of(data, count, type), rank, tag, comm, SendKind::Standard);
}

void Ssend_init(const void* data, Count count, TypeHandle type, int rank, int tag, CommHandle comm,
                RequestHandle* request) {
  required(request) = prepare_send(buffer_of(data, count, type), rank, tag, comm, SendKind::Synchronous);
}

void Bsend_init(const void* data, Count count, TypeHandle type, int rank, int tag, CommHandle comm,
                RequestHandle* request) {
  required(request) =
      prepare(destination(rank, tag, comm), buffer_of(data, count, type), comm, start_buffered);
}

void Recv_init(void* data, Count count, TypeHandle type, int rank, int tag, CommHandle comm,
               RequestHandle* request) {
  required(request) =
      prepare(origin(rank, tag, comm), buffer_of(data, count, type), comm, mpi::start_receive);
}

void Start(const RequestHandle* handle) {
  PersistentRequest& request = persistent_request_of(required(handle));
  if (request.active) raise(ErrorClass::Request, "the request is still active");
  request.active = &request.start();
  request.active->bindings_object = request.object;
}

void Startall(int count, ArrayView auto handles) {
  for (int i = 0; i < checked_count(count); ++i) Start(required(handles).variable_at(i).get());
}

}  // namespace

RequestHandle make_persistent_request(std::function<mpi::Request&()> start, Handle object) {
  PersistentRequest& request = pool.acquire();
  request = {std::move(start), nullptr, object, current_rank(), request.pool_index};
  return make_handle(HandleKind::PersistentRequest, request.pool_index);
}

PersistentRequest& persistent_request_of(RequestHandle handle) {
  PersistentRequest* request = pool.find(index_in(handle, HandleKind::PersistentRequest));
  if (request && request->start && request->owner == current_rank()) return *request;
  if (request && request->start) raise_bad_handle(HandleKind::Request, handle, request->owner);
  const mpi::Request* plain = mpi::find_request(index_in(handle, HandleKind::Request));
  if (plain && plain->owner == current_rank())
    raise(ErrorClass::Request,
          "the request {:#x} is not persistent.\nMake it with MPI_Send_init, MPI_Recv_init or their like",
          static_cast<unsigned>(handle));
  raise_bad_handle(HandleKind::Request, handle, plain ? plain->owner : mpi::kNobody);
}

void free_persistent_request(PersistentRequest& request) {
  request.start = nullptr;
  pool.release(request);
}

}  // namespace emu::shim
