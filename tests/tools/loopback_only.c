// Preloaded into the test's Slurm, whose options can bind it to the host's name but not to loopback.
#include <netinet/in.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// Named apart from libc's declaration, whose type depends on _GNU_SOURCE.
int bind_to_loopback(int socket, const struct sockaddr* address, socklen_t size) __asm__("bind");

int bind_to_loopback(int socket, const struct sockaddr* address, socklen_t size) {
  if (address->sa_family != AF_INET) return (int)syscall(SYS_bind, socket, address, size);
  struct sockaddr_in local = *(const struct sockaddr_in*)address;
  local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return (int)syscall(SYS_bind, socket, &local, sizeof local);
}
