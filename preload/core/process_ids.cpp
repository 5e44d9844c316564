#include "preload/core/process_ids.h"

#include <sys/syscall.h>

#include <algorithm>

#include "preload/core/run.h"
#include "preload/core/system_call.h"

namespace emu::shim {
namespace {

// The others lie above any that Linux gives out, and keep to seven digits.
constexpr pid_t kFirstUnused = 1 << 22;
constexpr pid_t kUnusedCount = 10'000'000 - kFirstUnused;

// Runs side by side should not choose the same file names.
pid_t first_pid() {
  return kFirstUnused + emulator_pid() % std::max(1, kUnusedCount / settings().ranks) * settings().ranks;
}

}  // namespace

pid_t emulator_pid() {
  static const auto pid = static_cast<pid_t>(system_call(SYS_getpid));
  return pid;
}

pid_t pid_of_rank(int rank) { return rank == 0 ? emulator_pid() : first_pid() + rank; }

int rank_with_pid(pid_t pid) {
  if (!has_rank_state() || pid <= 0) return -1;
  if (pid == emulator_pid()) return 0;
  const int rank = pid - first_pid();
  return rank > 0 && rank < rank_count() ? rank : -1;
}

pid_t pid_for_kernel(pid_t pid) { return rank_with_pid(pid) >= 0 ? emulator_pid() : pid; }

}  // namespace emu::shim
