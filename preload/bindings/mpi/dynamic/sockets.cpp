// MPI_Comm_join, which is given a socket between two ranks.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "preload/bindings/mpi/comm/arguments.h"
#include "preload/bindings/mpi/dynamic/connections.h"
#include "preload/bindings/mpi/handles.h"

namespace emu::shim {
namespace {

using PortText = std::array<char, 64>;

int joiners_waiting = 0;

bool is_readable(int socket, int milliseconds) {
  pollfd wanted{socket, POLLIN, 0};
  return poll(&wanted, 1, milliseconds) != 0;
}

// The kernel might hold a short message back, and the other rank must find it there.
void send_at_once(int socket, const PortText& text) {
  int was_prompt = 0;
  socklen_t size = sizeof was_prompt;
  const int prompt = 1;
  getsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &was_prompt, &size);
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &prompt, sizeof prompt);
  const bool is_sent = send(socket, text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text);
  const int cause = errno;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &was_prompt, sizeof was_prompt);
  if (!is_sent) raise(ErrorClass::Other, "cannot write to the socket {}: {}", socket, std::strerror(cause));
}

// The first to come opens a port, and writes its name for the other.
void Comm_join(int socket, CommHandle* result) {
  constexpr int kMillisecondsInKernel = 20;
  required(result) = kCommNull;
  mpi::Comm& self = comm_of(kCommSelf);
  job().make_progress();
  PortText port{};
  const auto name = [&] { return std::string(port.data(), strnlen(port.data(), port.size())); };
  if (is_readable(socket, joiners_waiting > 0 ? kMillisecondsInKernel : 0)) {
    if (recv(socket, port.data(), port.size(), MSG_DONTWAIT) != std::ssize(port))
      raise(ErrorClass::Other,
            "the descriptor {} is no socket to a rank of this run that calls MPI_Comm_join", socket);
    *result = child_handle(kCommSelf, connections().connect(self, 0, name));
    return;
  }
  connections().open_port().copy(port.data(), port.size());
  send_at_once(socket, port);
  ++joiners_waiting;
  *result = child_handle(kCommSelf, connections().accept(self, 0, name));
  --joiners_waiting;
  connections().close_port(name());
}

}  // namespace
}  // namespace emu::shim
