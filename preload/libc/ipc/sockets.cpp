// Sockets, which may lead to other ranks.
#include <sys/socket.h>

#include <algorithm>
#include <cstdlib>

#include "preload/core/interposing.h"
#include "preload/core/ranks.h"
#include "preload/libc/ipc/socket_addresses.h"
#include "preload/libc/streams/journal.h"
#include "preload/libc/waits/channels.h"
#include "preload/libc/waits/waiting.h"

using namespace emu::shim;

namespace {

int own_socket(int socket) {
  partner_behind_socket = partner_of_socket;
  return own_descriptor(socket, DescriptorKind::Socket);
}

bool may_block(int flags) { return (flags & MSG_DONTWAIT) == 0; }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EMU_EXPORT int socket(int domain, int type, int protocol) noexcept {
  return own_socket(EMU_REAL(socket)(domain, type, protocol));
}

EMU_EXPORT int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  let_world_catch_up();
  const RankAddress own(address, size, RankAddress::Use::Bind);
  const int result = EMU_REAL(bind)(socket, own.get(), own.size());
  if (result != 0 || !in_rank()) return result;
  note_port_of(socket);
  if (address->sa_family != AF_NETLINK) expect_meetings();
  return 0;
}

// A client that finds the queue full would wait in real time, for a rank that cannot run meanwhile.
EMU_EXPORT int listen(int socket, int backlog) noexcept {
  if (!in_rank()) return EMU_REAL(listen)(socket, backlog);
  let_world_catch_up();
  const int result = EMU_REAL(listen)(socket, std::max(backlog, rank_count()));
  note_port_of(socket);
  expect_meetings();
  return result;
}

EMU_EXPORT int connect(int socket, const sockaddr* address, socklen_t size) {
  let_world_catch_up();
  const RankAddress own(address, size, RankAddress::Use::Reach);
  const int result = EMU_REAL(connect)(socket, own.get(), own.size());
  if (result != 0 && errno != EINPROGRESS) {
    after_question(EMU_WAIT_CALL("connect"), errno);
    return result;
  }
  note_connection();
  note_port_of(socket);
  if (in_application() && address->sa_family != AF_UNIX && partner_of_socket(socket) == Partner::Ranks) {
    const int programs_errno = errno;
    const EmulatorScope scope;
    doubt_once("ranks connect to each other with sockets. What they send there takes no simulated time.");
    errno = programs_errno;
  }
  return result;
}

EMU_EXPORT int accept4(int socket, sockaddr* address, socklen_t* size, int flags) {
  return own_socket(on_channel(EMU_WAIT_CALL("accept"), socket, POLLIN, [=] {
    return uninterrupted([=] { return EMU_REAL(accept4)(socket, address, size, flags); });
  }));
}

EMU_EXPORT int accept(int socket, sockaddr* address, socklen_t* size) {
  return accept4(socket, address, size, 0);
}

EMU_EXPORT int shutdown(int socket, int how) noexcept {
  return on_channel(
      EMU_WAIT_CALL("shutdown"), socket, POLLOUT, [=] { return EMU_REAL(shutdown)(socket, how); }, false);
}

EMU_EXPORT ssize_t recvfrom(int socket, void* data, size_t size, int flags, sockaddr* from,
                            socklen_t* from_size) {
  const auto rest = [=](size_t done) {
    return EMU_REAL(recvfrom)(socket, static_cast<char*>(data) + done, size - done, flags, from, from_size);
  };
  const Trial trial;
  const bool wants_all = (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
  return on_channel(
      EMU_WAIT_CALL("recv"), socket, POLLIN, [&] { return whole_transfer(wants_all ? size : 0, rest); },
      may_block(flags));
}

EMU_EXPORT ssize_t recv(int socket, void* data, size_t size, int flags) {
  return recvfrom(socket, data, size, flags, nullptr, nullptr);
}

EMU_EXPORT ssize_t __recv_chk(int socket, void* data, size_t size, size_t capacity, int flags) {
  if (size > capacity) std::abort();
  return recv(socket, data, size, flags);
}

EMU_EXPORT ssize_t recvmsg(int socket, msghdr* message, int flags) {
  const Trial trial;
  const auto receive = [=] { return EMU_REAL(recvmsg)(socket, message, flags); };
  return on_channel(
      EMU_WAIT_CALL("recvmsg"), socket, POLLIN, [&] { return uninterrupted(receive); }, may_block(flags));
}

EMU_EXPORT ssize_t sendto(int socket, const void* data, size_t size, int flags, const sockaddr* to,
                          socklen_t to_size) {
  const RankAddress own(to, to_size, RankAddress::Use::Reach);
  const auto rest = [&](size_t done) {
    return EMU_REAL(sendto)(socket, static_cast<const char*>(data) + done, size - done, flags, own.get(),
                            own.size());
  };
  return on_channel(
      EMU_WAIT_CALL("send"), socket, POLLOUT, [&] { return whole_transfer(size, rest); }, may_block(flags));
}

EMU_EXPORT ssize_t send(int socket, const void* data, size_t size, int flags) {
  return sendto(socket, data, size, flags, nullptr, 0);
}

EMU_EXPORT ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  const RankAddress own(static_cast<const sockaddr*>(message->msg_name), message->msg_namelen,
                        RankAddress::Use::Reach);
  msghdr copy = *message;
  copy.msg_name = const_cast<sockaddr*>(own.get());
  copy.msg_namelen = own.size();
  const auto rest = [&](const iovec* parts, int) {
    if (std::exchange(copy.msg_iov, const_cast<iovec*>(parts)) != parts)
      copy.msg_controllen = 0;  // it went with the first bytes
    return EMU_REAL(sendmsg)(socket, &copy, flags);
  };
  return on_channel(
      EMU_WAIT_CALL("sendmsg"), socket, POLLOUT,
      [&] { return whole_transfer(message->msg_iov, static_cast<int>(message->msg_iovlen), rest); },
      may_block(flags));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
