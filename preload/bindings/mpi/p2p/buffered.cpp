// A buffer is only held to its size: the copy of a message is ours.
#include "preload/bindings/mpi/p2p/buffered.h"

#include <memory>
#include <unordered_map>

#include "libemu/mpi/p2p/outbox.h"
#include "preload/bindings/mpi/objects/session_records.h"
#include "preload/bindings/mpi/p2p/requests.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

struct AttachedBuffer {
  void* address = nullptr;
  Bytes size = 0;
  mpi::Outbox outbox;
};

// An owner is a communicator, a session, or this.
constexpr Handle kWholeProcess = 0;

PerRank<std::unordered_map<Handle, std::shared_ptr<AttachedBuffer>>> attached;

std::shared_ptr<AttachedBuffer> buffer_attached_to(Handle owner) {
  const auto* own = attached.find(current_rank());
  return own && own->contains(owner) ? own->at(owner) : nullptr;
}

Handle as_owner(const mpi::Comm& comm) { return make_handle(HandleKind::Comm, comm.pool_index); }

void post_buffered(const mpi::Address& to, const mpi::Buffer& message, bool blocking) {
  if (to.peer == mpi::kNobody) return;
  std::shared_ptr<AttachedBuffer> buffer;
  for (const Handle owner : {as_owner(to.comm), to.comm.bindings_session, kWholeProcess})
    if (!buffer) buffer = buffer_attached_to(owner);
  if (!buffer || message.size() + program_abi().buffered_send_overhead > buffer->size)
    raise(ErrorClass::Buffer, "a buffered message of {} bytes does not fit the {} bytes attached",
          message.size(), buffer ? buffer->size : 0);
  buffer->outbox.send(to, message, blocking);
}

// MPI_BUFFER_AUTOMATIC, of MPI 4.1, asks for as much room as it takes.
bool is_automatic(const void* buffer) { return buffer == program_abi().automatic_buffer; }

void attach_buffer(Handle owner, void* address, Count size) {
  if (const auto old = buffer_attached_to(owner); old && old->address)
    raise(ErrorClass::Buffer, "a buffer is already attached");
  const Bytes room = is_automatic(address) ? INT64_MAX : checked_count(size);
  (*attached)[owner] = std::make_shared<AttachedBuffer>(AttachedBuffer{address, room, {}});
}

mpi::Request& start_flush(Handle owner) {
  const std::shared_ptr<AttachedBuffer> buffer = buffer_attached_to(owner);
  return buffer ? buffer->outbox.start_flush(job()) : mpi::done_request(*current_process().world, {});
}

void flush_buffer(Handle owner) { mpi::finish(job(), start_flush(owner)); }

// `object` is the owner as the program names it.
void start_flush(Handle owner, Handle object, RequestHandle* request) {
  RequestHandle& handle = required(request);
  handle = to_handle(start_flush(owner), object);
}

void detach_buffer(Handle owner, void* address, CountResult size) {
  const std::shared_ptr<AttachedBuffer> buffer = buffer_attached_to(owner);
  required(static_cast<void**>(address)) = buffer ? buffer->address : nullptr;
  size.set(!buffer || is_automatic(buffer->address) ? 0 : buffer->size);
  forget_buffer(owner);
}

void Buffer_attach(void* address, Count size) { attach_buffer(kWholeProcess, address, size); }
void Buffer_detach(void* address, CountResult size) { detach_buffer(kWholeProcess, address, size); }
void Buffer_flush() { flush_buffer(kWholeProcess); }
void Buffer_iflush(RequestHandle* request) { start_flush(kWholeProcess, kCommWorld, request); }

void Comm_attach_buffer(CommHandle comm, void* address, Count size) {
  attach_buffer(as_owner(comm_of(comm)), address, size);
}
void Comm_detach_buffer(CommHandle comm, void* address, CountResult size) {
  detach_buffer(as_owner(comm_of(comm)), address, size);
}
void Comm_flush_buffer(CommHandle comm) { flush_buffer(as_owner(comm_of(comm))); }
void Comm_iflush_buffer(CommHandle comm, RequestHandle* request) {
  start_flush(as_owner(comm_of(comm)), comm, request);
}

void Session_attach_buffer(SessionHandle session, void* address, Count size) {
  attach_buffer(checked_session(session), address, size);
}
void Session_detach_buffer(SessionHandle session, void* address, CountResult size) {
  detach_buffer(checked_session(session), address, size);
}
void Session_flush_buffer(SessionHandle session) { flush_buffer(checked_session(session)); }
void Session_iflush_buffer(SessionHandle session, RequestHandle* request) {
  start_flush(checked_session(session), session, request);
}

}  // namespace

void send_buffered(const mpi::Address& to, const mpi::Buffer& message) { post_buffered(to, message, true); }

mpi::Request& start_buffered(const mpi::Address& to, const mpi::Buffer& message) {
  post_buffered(to, message, false);
  return mpi::done_request(to.comm, {});
}

void forget_buffer(Handle owner) {
  if (!buffer_attached_to(owner)) return;
  flush_buffer(owner);
  attached->erase(owner);
}

}  // namespace emu::shim
