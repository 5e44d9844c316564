// Process IDs and host names, from which programs build file names, seeds and node-local communicators.
#include <netdb.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "libemu/platform/platform.h"
#include "preload/libc/process/state.h"

// The bounds of the shim's code, from the linker.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], __etext[];

namespace emu::shim {
namespace {

// Rank 0 has the real ID. The others lie above any that Linux gives out, and keep to seven digits.
constexpr pid_t kFirstUnused = 1 << 22;
constexpr pid_t kUnusedCount = 10'000'000 - kFirstUnused;

// Runs side by side should not choose the same file names.
pid_t first_pid() {
  return kFirstUnused + emulator_pid() % std::max(1, kUnusedCount / settings().ranks) * settings().ranks;
}

pid_t own_pid() { return current_rank() == 0 ? emulator_pid() : first_pid() + current_rank(); }

std::string host_name() { return platform().host_name(current_process().host); }

bool is_host_of_job(const char* name) {
  return std::ranges::any_of(job().processes(), [&](const mpi::Process& process) {
    return process.slot == 0 && platform().host_name(process.host) == name;
  });
}

// No name server knows the simulated hosts.
const char* resolvable(const char* name) {
  return name && has_rank_state() && (name == host_name() || is_host_of_job(name)) ? "localhost" : name;
}

}  // namespace

pid_t emulator_pid() {
  static const pid_t pid = EMU_REAL(getpid)();
  return pid;
}

int rank_with_pid(pid_t pid) {
  if (!has_rank_state() || pid <= 0) return -1;
  if (pid == emulator_pid()) return 0;
  const int rank = pid - first_pid();
  return rank > 0 && rank < rank_count() ? rank : -1;
}

pid_t pid_for_kernel(pid_t pid) { return rank_with_pid(pid) >= 0 ? emulator_pid() : pid; }

}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT pid_t getpid() noexcept {
  // The shim's own code wants the real one, even while it serves a rank.
  const auto* caller = static_cast<const char*>(__builtin_return_address(0));
  const bool from_shim = caller >= __ehdr_start && caller < __etext;
  return in_rank() && !from_shim ? own_pid() : EMU_REAL(getpid)();
}

EMU_EXPORT pid_t getppid() noexcept {
  const pid_t parent = EMU_REAL(getppid)();
  return forked_from_rank && parent == emulator_pid() ? own_pid() : parent;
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

EMU_EXPORT hostent* gethostbyname(const char* name) { return EMU_REAL(gethostbyname)(resolvable(name)); }

EMU_EXPORT int getaddrinfo(const char* name, const char* service, const addrinfo* hints, addrinfo** found) {
  return EMU_REAL(getaddrinfo)(resolvable(name), service, hints, found);
}
