// Each host has its own local sockets and its own ports.
//
// A host's name resolves to an address of its own in 127.64.0.0/10, all of which is this machine's. On the
// host of rank 0 a socket is bound as the program asks, so that programs outside reach it. On any other, it
// is bound to that host's address.
#pragma once

#include <sys/socket.h>

#include "preload/libc/waits/waiters.h"

namespace emu::shim {

// What an address means to the running rank.
class RankAddress {
 public:
  enum class Use { Bind, Reach };

  RankAddress(const sockaddr* given, socklen_t size, Use use);

  const sockaddr* get() const { return is_replaced_ ? reinterpret_cast<const sockaddr*>(&own_) : given_; }
  socklen_t size() const { return size_; }

 private:
  void localize_name(Use use);
  void localize_port(Use use);

  const sockaddr* given_;
  bool is_replaced_ = false;
  sockaddr_storage own_{};
  socklen_t size_;
};

// After a rank has bound, connected or begun to listen on it.
void note_port_of(int socket);

Partner partner_of_socket(int socket);

}  // namespace emu::shim
