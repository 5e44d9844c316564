// The other functions that give a rank descriptors, which its children alone are to inherit.

#undef _FILE_OFFSET_BITS  // it would rename mkstemp()

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

#include "preload/core/interposing.h"
#include "preload/libc/resources/descriptor_owners.h"

using namespace emu::shim;

namespace {

int own_both(int result, const int* ends) {
  for (int i = 0; result == 0 && i < 2; ++i) own_descriptor(ends[i], DescriptorKind::Unnamed);
  return result;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EMU_EXPORT int pipe(int ends[2]) noexcept { return own_both(EMU_REAL(pipe)(ends), ends); }
EMU_EXPORT int pipe2(int ends[2], int flags) noexcept { return own_both(EMU_REAL(pipe2)(ends, flags), ends); }

EMU_EXPORT int socketpair(int domain, int type, int protocol, int ends[2]) noexcept {
  return own_both(EMU_REAL(socketpair)(domain, type, protocol, ends), ends);
}

EMU_EXPORT int eventfd(unsigned count, int flags) noexcept {
  return own_descriptor(EMU_REAL(eventfd)(count, flags), DescriptorKind::Unnamed);
}

EMU_EXPORT int signalfd(int existing, const sigset_t* mask, int flags) noexcept {
  const int descriptor = EMU_REAL(signalfd)(existing, mask, flags);
  return existing < 0 ? own_descriptor(descriptor, DescriptorKind::Epoll) : descriptor;
}

EMU_EXPORT int epoll_create(int size) noexcept {
  return own_descriptor(EMU_REAL(epoll_create)(size), DescriptorKind::Epoll);
}
EMU_EXPORT int epoll_create1(int flags) noexcept {
  return own_descriptor(EMU_REAL(epoll_create1)(flags), DescriptorKind::Epoll);
}

EMU_EXPORT int mkstemp(char* pattern) {
  return own_descriptor(EMU_REAL(mkstemp)(pattern), DescriptorKind::File);
}
EMU_EXPORT int mkstemp64(char* pattern) __attribute__((alias("mkstemp")));

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
