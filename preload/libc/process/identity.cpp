// Process IDs and host names, from which programs build file names, seeds and node-local communicators.
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "libemu/platform/platform.h"
#include "preload/libc/process/state.h"

namespace emu::shim {
namespace {

std::string host_name() { return platform().host_name(current_process().host); }

}  // namespace

}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT pid_t getpid() noexcept {
  return in_rank() && !EMU_CALLED_BY_SHIM ? pid_of_rank(current_rank()) : EMU_REAL(getpid)();
}

EMU_EXPORT pid_t getppid() noexcept {
  const pid_t parent = EMU_REAL(getppid)();
  return forked_from_rank && parent == emulator_pid() ? pid_of_rank(current_rank()) : parent;
}

EMU_EXPORT pid_t getpgid(pid_t pid) noexcept { return EMU_REAL(getpgid)(pid_for_kernel(pid)); }
EMU_EXPORT pid_t getsid(pid_t pid) noexcept { return EMU_REAL(getsid)(pid_for_kernel(pid)); }

EMU_EXPORT int gethostname(char* name, std::size_t size) noexcept {
  if (!has_rank_state()) return EMU_REAL(gethostname)(name, size);
  const std::string host = host_name();
  std::memcpy(name, host.c_str(), std::min(size, host.size() + 1));
  if (host.size() < size) return 0;
  errno = ENAMETOOLONG;
  return -1;
}

// What _FORTIFY_SOURCE makes of the above.
EMU_EXPORT int __gethostname_chk(char* name, std::size_t size, std::size_t room) noexcept {
  return size > room ? EMU_REAL(__gethostname_chk)(name, size, room) : gethostname(name, size);
}

EMU_EXPORT int uname(utsname* names) noexcept {
  const int result = EMU_REAL(uname)(names);
  if (result == 0 && has_rank_state())
    std::snprintf(names->nodename, sizeof names->nodename, "%s", host_name().c_str());
  return result;
}
