#include "preload/libc/streams/descriptors.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"
#include "preload/libc/resources/descriptor_owners.h"

namespace emu::shim {
namespace {

constexpr int kStandardCount = 3;
constexpr int kClosed = -1;
constexpr rlim_t kFirstKept = 512;  // above the small numbers that programs pick for dup2()

// For each standard descriptor, a duplicate of what it refers to.
using Targets = std::array<int, kStandardCount>;

Targets real_targets = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
Targets installed = real_targets;
int null_device = kClosed;  // one for all the ranks that silence themselves
rlim_t descriptor_limit = 0;
pid_t emulating_process = 0;

struct Redirections {
  Targets targets = real_targets;
};
PerRank<Redirections> redirections;

std::string shortage() {
  return format(
      "the ranks together have used all {} file descriptors that one process may have.\n"
      "Raise the hard limit (ulimit -Hn), or use fewer ranks.",
      descriptor_limit);
}

int keep(int descriptor) {
  const int kept =
      fcntl(descriptor, F_DUPFD_CLOEXEC, static_cast<int>(std::min(kFirstKept, descriptor_limit / 2)));
  if (kept < 0 && errno == EMFILE) fail(kStatusFailure, shortage());
  return kept;
}

void release(int target) {
  if (target != kClosed && !is_reserved_descriptor(target)) EMU_REAL(close)(target);
}

void install(const Targets& targets) {
  for (int standard = 0; standard < kStandardCount; ++standard) {
    const int target = targets[standard];
    if (std::exchange(installed[standard], target) == target) continue;
    if (target == kClosed)
      EMU_REAL(close)(standard);
    else
      EMU_REAL(dup2)(target, standard);
  }
}

int identify_target(int standard) {
  if (fcntl(standard, F_GETFD) < 0) return kClosed;
  if (is_same_file(standard, null_device)) return null_device;
  // Not for input: a rank that opens the same file again has a position of its own.
  if (standard != STDIN_FILENO)
    for (const int output : {standard, STDOUT_FILENO, STDERR_FILENO})
      if (is_same_file(standard, real_targets[output])) return real_targets[output];
  return keep(standard);
}

// Any call that makes a descriptor may have filled the gap that a close() left.
void save_redirections(int) {
  for (int standard = 0; standard < kStandardCount; ++standard)
    if (installed[standard] == kClosed) note_redirection(standard);
}

void restore_redirections(int rank) {
  const Redirections* own = redirections.find(rank);
  const int error = errno;
  install(own ? own->targets : real_targets);
  errno = error;
}

// Children keep the raised limit: they inherit the descriptors of all ranks, and could open nothing
// otherwise.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  descriptor_limit = limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void prepare_descriptors() {
  raise_descriptor_limit();
  for (int& target : real_targets) target = keep(target);
  installed = real_targets;
  const int opened = open("/dev/null", O_RDWR);
  null_device = keep(opened);
  close(opened);
  emulating_process = getpid();
  pthread_atfork(nullptr, nullptr, [] {
    if (is_denied_input(STDIN_FILENO)) EMU_REAL(dup2)(null_device, STDIN_FILENO);
    emulating_process = 0;
  });
}

bool ranks_own_streams() { return emulating_process != 0 && current_rank() >= 0; }

int real_descriptor(int standard) { return emulating_process != 0 ? real_targets[standard] : standard; }

bool is_reserved_descriptor(int descriptor) {
  return ranks_own_streams() &&
         (descriptor == null_device || std::ranges::count(real_targets, descriptor) > 0);
}

bool is_same_file(int first, int second) {
  return file_behind(first) != FileId{} && file_behind(first) == file_behind(second);
}

std::optional<int> shared_output(int descriptor) {
  if ((descriptor != STDOUT_FILENO && descriptor != STDERR_FILENO) || !ranks_own_streams()) return {};
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    if (installed[descriptor] == real_targets[output] && real_targets[output] != kClosed) return output;
  return {};
}

bool is_real_input(int descriptor) {
  return descriptor == STDIN_FILENO && ranks_own_streams() &&
         installed[STDIN_FILENO] == real_targets[STDIN_FILENO];
}

bool is_denied_input(int descriptor) { return is_real_input(descriptor) && current_rank() != 0; }

void redirect_input_to_null() {
  EMU_REAL(dup2)(null_device, STDIN_FILENO);
  note_redirection(STDIN_FILENO);
}

void note_redirection(int descriptor) {
  if (descriptor < 0 || descriptor >= kStandardCount || !ranks_own_streams()) return;
  if (getpid() != emulating_process) return;  // a child of vfork() shares our memory, but not our descriptors
  const int error = errno;
  static std::atomic_flag hooked;
  if (!hooked.test_and_set()) add_switch_hook({save_redirections, restore_redirections});
  int& target = redirections->targets[descriptor];
  release(target);
  installed[descriptor] = target = identify_target(descriptor);
  errno = error;
}

void release_descriptors() {
  Redirections* own = redirections.find(current_rank());
  if (!own) return;
  install(real_targets);
  for (const int target : std::exchange(own->targets, real_targets)) release(target);
}

void explain_if_out_of_descriptors() {
  static std::atomic_flag explained;
  if (errno != EMFILE || !ranks_own_streams() || explained.test_and_set()) return;
  notice(shortage());
  errno = EMFILE;
}

}  // namespace emu::shim
