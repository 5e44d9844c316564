// A rank's child processes. They inherit what is in place for the running rank.
#include <spawn.h>
#include <stdio_ext.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <vector>

#include "preload/libc/memory/glibc_heap.h"
#include "preload/libc/process/state.h"

extern "C" FILE* _IO_list_all;
EMU_EXPORT int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* object) noexcept;
#include "preload/core/system_call.h"
#include "preload/libc/resources/descriptor_owners.h"
#include "preload/libc/streams/input_guard.h"
#include "preload/libc/streams/streams.h"
#include "preload/libc/waits/waiting.h"

namespace emu::shim {

namespace {

constexpr std::size_t kLinuxPids = 1 << 22;
constexpr timespec kPollInterval = {0, 1'000'000};

struct ForkHandlers {
  void (*prepare)();
  void (*parent)();
  void (*child)();
};

struct Children {
  std::vector<pid_t> pids;
  std::mutex mutex;
};

PerRank<std::vector<ForkHandlers>> fork_handlers;
PerRank<Children> children;
std::atomic<int*> parent_rank_plus_one = nullptr;  // by process ID; only the pages in use are ever touched

void adopt(pid_t child) {
  static auto* const table = static_cast<int*>(__libc_calloc(kLinuxPids, sizeof(int)));
  table[child] = current_rank() + 1;
  parent_rank_plus_one = table;
  const std::lock_guard lock(children->mutex);
  children->pids.push_back(child);
}

void become_ordinary_process() {
  detail::side = detail::Side::Outside;
  detail::on_rank_thread = false;
  detail::measuring = detail::ranks_meet = false;
  forked_from_rank = true;
  // Output that waits in a buffer is the parent's to write, and most of it is other ranks'.
  for (FILE* stream = _IO_list_all; stream; stream = stream->_chain)
    if (__fpending(stream) > 0) __fpurge(stream);
  install_signal_actions();
  close_descriptors_of_others();
}

// One of the rank's children that has something to report; otherwise what wait() should return.
pid_t ready_child(int events) {
  const std::lock_guard lock(children->mutex);
  pid_t ready = 0;
  std::erase_if(children->pids, [&](pid_t child) {
    siginfo_t report{};
    if (parent_rank_of(child) != current_rank()) return true;
    if (EMU_REAL(waitid)(P_PID, child, &report, events | WNOHANG | WNOWAIT) != 0) return errno == ECHILD;
    if (ready == 0) ready = report.si_pid;
    return false;
  });
  if (!children->pids.empty()) return ready;
  errno = ECHILD;
  return -1;
}

pid_t await_child(int events, bool block) {
  pid_t ready = ready_child(events);
  if (ready != 0 || !block) return ready;
  while (!in_application() && ready == 0) {
    system_call(SYS_nanosleep, as_word(&kPollInterval));
    ready = ready_child(events);
  }
  if (ready != 0) return ready;
  Awaited awaited{.call = EMU_WAIT_CALL("wait"), .partner = Partner::Outsider};
  awaited.attempt = [&] { return (ready = ready_child(events)) != 0; };
  const bool is_over = await(awaited) == Ending::Over;
  if (!is_over || ready < 0) errno = is_over ? ECHILD : EINTR;
  return is_over ? ready : -1;
}

void prepare_for_child() {
  prepare_streams_for_child();
  give_rank_its_variables();
  hide_descriptors_of_others();
}

int spawn(auto real, pid_t* pid, auto... arguments) {
  prepare_for_child();
  pid_t child = 0;
  const int error = real(&child, arguments...);
  if (error != 0) return error;
  if (in_rank()) adopt(child);
  if (pid) *pid = child;
  return 0;
}

}  // namespace

int parent_rank_of(pid_t child) {
  const int* table = parent_rank_plus_one;
  return table && static_cast<std::size_t>(child) < kLinuxPids ? table[child] - 1 : -1;
}

}  // namespace emu::shim

using namespace emu::shim;

// pthread_atfork() comes here.
int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* object) noexcept {
  if (!has_rank_state()) return EMU_REAL(__register_atfork)(prepare, parent, child, object);
  fork_handlers->push_back({prepare, parent, child});
  return 0;
}

EMU_EXPORT pid_t fork() noexcept {
  watch_reads_of_children();
  if (!has_rank_state()) return EMU_REAL(fork)();
  const std::vector<ForkHandlers> handlers = *fork_handlers;
  for (std::size_t i = handlers.size(); i-- > 0;)
    if (handlers[i].prepare) handlers[i].prepare();

  const bool by_rank = in_rank();
  emulator_pid();  // remembered now, for the child
  give_rank_its_variables();
  hide_descriptors_of_others();
  const pid_t child = EMU_REAL(fork)();
  if (by_rank && child == 0) become_ordinary_process();
  if (by_rank && child > 0) adopt(child);

  for (const ForkHandlers& handler : handlers)
    if (const auto function = child == 0 ? handler.child : handler.parent) function();
  return child;
}

// A child that shared our memory would pass for the rank. POSIX lets vfork() be fork().
EMU_EXPORT pid_t vfork() noexcept { return fork(); }

EMU_EXPORT int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                           const posix_spawnattr_t* attributes, char* const arguments[],
                           char* const environment[]) {
  return spawn(EMU_REAL(posix_spawn), pid, path, actions, attributes, arguments, environment);
}

EMU_EXPORT int posix_spawnp(pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,
                            const posix_spawnattr_t* attributes, char* const arguments[],
                            char* const environment[]) {
  return spawn(EMU_REAL(posix_spawnp), pid, name, actions, attributes, arguments, environment);
}

EMU_EXPORT int system(const char* command) {
  prepare_for_child();
  const int status = EMU_REAL(system)(command);
  check_reads_of_child();
  return status;
}

EMU_EXPORT FILE* popen(const char* command, const char* mode) {
  prepare_for_child();
  return EMU_REAL(popen)(command, mode);
}

EMU_EXPORT pid_t wait4(pid_t pid, int* status, int options, rusage* usage) noexcept {
  if (in_rank() && (pid == -1 || pid == 0)) {
    pid = await_child(WEXITED | (options & (WUNTRACED | WCONTINUED)), !(options & WNOHANG));
    if (pid <= 0) return pid;
  }
  return EMU_REAL(wait4)(pid, status, options, usage);
}

EMU_EXPORT pid_t wait3(int* status, int options, rusage* usage) noexcept {
  return wait4(-1, status, options, usage);
}
EMU_EXPORT pid_t waitpid(pid_t pid, int* status, int options) { return wait4(pid, status, options, nullptr); }
EMU_EXPORT pid_t wait(int* status) { return wait4(-1, status, 0, nullptr); }

EMU_EXPORT int waitid(idtype_t kind, id_t id, siginfo_t* report, int options) {
  if (!in_rank() || kind != P_ALL) return EMU_REAL(waitid)(kind, id, report, options);
  const pid_t child = await_child(options, !(options & WNOHANG));
  if (child == 0 && report) *report = {};
  return child <= 0 ? child : EMU_REAL(waitid)(P_PID, child, report, options);
}
