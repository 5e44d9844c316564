// Writing the results takes the heap, the streams and the simulator's records, and a signal may find any of
// them half changed. So its handler only looks at where it is. If that is a bad place, it leaves word at the
// two places that the simulator passes all the time, the return to a rank and the switch between ranks, which
// costs a run without signals nothing. A rank may compute for hours and pass neither, so a timer also repeats
// the signal until it lands well, and grows less choosy as time goes by.
#include "preload/libc/process/outside_signals.h"

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <string>
#include <vector>

#include "launcher/settings.h"
#include "libemu/base/format.h"
#include "libemu/base/whole_file.h"
#include "preload/core/host_usage.h"
#include "preload/core/interposing.h"
#include "preload/core/measure.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"
#include "preload/core/signal_names.h"
#include "preload/image/loaded_objects.h"
#include "preload/libc/memory/shortage.h"
#include "preload/libc/streams/streams.h"

namespace emu::shim {
namespace {

constexpr std::array kEndingSignals = {SIGINT, SIGTERM, SIGHUP, SIGXCPU, SIGXFSZ, SIGPIPE};
constexpr long kRetryNanoseconds = 500'000;
// timeout(1), Slurm and our launcher each pass one signal on, so it may come several times.
constexpr Seconds kLongestEcho = 0.5;
constexpr Seconds kLongestHang = 60;

pid_t process = 0;
sigset_t caught;
std::array<const void*, 3> delicate_objects;  // libc, the loader and the shim
std::vector<std::string>& drafts = *new std::vector<std::string>;

std::atomic<int> received = 0;
std::atomic<Seconds> received_at = 0;
std::atomic<bool> holding = false;
bool first_was_typed = false;
int retry_timer = -1;

// `syscall` leaves the address after it in rcx. The kernel steps back over it to restart the call.
bool was_blocked(const mcontext_t& context) {
  const greg_t* registers = context.gregs;
  return registers[REG_RCX] == registers[REG_RIP] + 2 ||
         (registers[REG_RCX] == registers[REG_RIP] && registers[REG_RAX] == -EINTR);
}

// How long to hope for a better place than this.
Seconds patience_at(const mcontext_t& context) {
  if (detail::inside_heap) return kInfinity;
  const void* object = object_at(reinterpret_cast<const void*>(context.gregs[REG_RIP]));
  const bool delicate = std::ranges::count(delicate_objects, object) > 0 && !was_blocked(context);
  if (in_application()) return delicate ? 0.2 : 0;
  return delicate ? 3 : 1;
}

void repeat_every(timespec period) {
  const itimerspec setting{period, period};
  syscall(SYS_timer_settime, retry_timer, 0, &setting, nullptr);
}

[[noreturn]] void die_of(int signal) {
  prctl(PR_SET_DUMPABLE, 0);  // a core would show only this
  EMU_REAL(signal)(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  EMU_REAL(sigaddset)(&only, signal);
  EMU_REAL(pthread_sigmask)(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
  syscall(SYS_exit_group, kStatusOfSignal + signal);  // the first process of a container is immune
  __builtin_unreachable();
}

[[noreturn]] void give_up(int signal, std::string_view message) {
  for (const std::string& draft : drafts) unlink(draft.c_str());
  stop_waiting_for_readers(0);
  write_to_real_stderr(message);
  die_of(signal);
}

std::string_view explanation(int signal) {
  switch (signal) {
    case SIGXCPU: return ": the run has used the CPU time that `ulimit -t` allows";
    case SIGXFSZ: return ": a file has reached the size that `ulimit -f` allows";
    case SIGPIPE: return ": a pipe that the program writes to has lost its reader";
    default: return "";
  }
}

[[noreturn]] void end_run() {
  holding = true;
  const bool was_computing = detail::measuring && in_application();
  detail::side = detail::Side::Emulator;
  // Not through charge(), which may switch to another rank.
  if (Fiber* fiber = job().engine.current(); fiber && was_computing)
    fiber->clock = std::min(fiber->clock + simulated_time(static_cast<double>(burst_so_far())),
                            settings().stop_at.value_or(kInfinity));
  interrupt_run(kStatusOfSignal + received,
                format("SIG{} ends the run{}.", name_of_signal(received), explanation(received)));
}

void end_run_at_next_switch() {
  job().engine.set_hooks({[](Fiber&) { end_run(); }});
}

// False if an earlier signal has done so.
bool note(int signal) {
  if (received == 0) received_at = host_time_since_start();  // first, for an echo on another thread
  if (int none = 0; !received.compare_exchange_strong(none, signal)) return false;
  stop_waiting_for_readers(1);
  if (holding) return true;
  ++detail::waiting_signals;
  sigevent event{
      .sigev_value = {.sival_ptr = &retry_timer}, .sigev_signo = signal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = process;
  if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &retry_timer) == 0)
    repeat_every({0, kRetryNanoseconds});
  return true;
}

void react(int signal, const siginfo_t& details, const mcontext_t& context) {
  if (syscall(SYS_getpid) != process) die_of(signal);
  const bool is_retry = is_retry_of_ending(details);
  // From raise(), or from the kernel for a write that failed. What follows that call must not run.
  const bool is_own =
      (details.si_code == SI_USER || details.si_code == SI_TKILL) && details.si_pid == process;
  // Our own writes report their errors themselves.
  if (is_own && !is_retry && (signal == SIGXFSZ || signal == SIGPIPE) && (holding || !in_rank())) return;

  const bool is_typed = details.si_code == SI_KERNEL;
  const bool is_first = note(signal);
  const Seconds waited = host_time_since_start() - received_at;
  if (is_first) first_was_typed = is_typed;
  if (signal == SIGINT && !is_first && !is_retry && ((is_typed && first_was_typed) || waited > kLongestEcho))
    give_up(signal, "emurun: interrupted again; the results that were not yet written are lost.\n");
  if (is_retry && waited > kLongestHang)
    give_up(signal, "emurun: the signal came where the results cannot be written; they are lost.\n");
  if (holding && is_first)
    write_to_real_stderr("emurun: writing the results first; a second Ctrl-C would give them up.\n");
  if (holding || !on_simulator_thread()) return;

  end_run_at_next_switch();
  if ((is_own && in_application()) || waited >= patience_at(context)) end_run();
}

void on_signal(int signal, siginfo_t* details, void* context) {
  const int error = errno;
  react(signal, *details, static_cast<ucontext_t*>(context)->uc_mcontext);
  errno = error;
}

void install_handler() {
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  action.sa_mask = caught;
  for (const int signal : kEndingSignals)
    if (sigismember(&caught, signal)) EMU_REAL(sigaction)(signal, &action, nullptr);
}

}  // namespace

void catch_ending_signals() {
  process = static_cast<pid_t>(syscall(SYS_getpid));
  delicate_objects = {object_at(reinterpret_cast<const void*>(EMU_REAL(signal))),
                      object_at(reinterpret_cast<const void*>(getauxval(AT_BASE))), object_at(&process)};
  for (const std::string& path :
       {settings().summary, settings().trace, settings().advise, settings().save_kernels})
    if (!path.empty()) drafts.push_back(draft_of(path));
  for (const int signal : kEndingSignals)
    if (struct sigaction now{}; EMU_REAL(sigaction)(signal, nullptr, &now) == 0 && now.sa_handler == SIG_DFL)
      EMU_REAL(sigaddset)(&caught, signal);
  install_handler();
}

bool is_retry_of_ending(const siginfo_t& details) {
  return details.si_code == SI_TIMER && details.si_value.sival_ptr == &retry_timer;
}

bool end_run_soon(int signal) {
  if (!sigismember(&caught, signal)) return false;
  note(signal);
  end_run_at_next_switch();
  return true;
}

void end_run_if_signalled() {
  if (received != 0 && !holding) end_run();
}

void hold_ending_signals() {
  holding = true;
  if (retry_timer >= 0) repeat_every({1, 0});
  install_handler();  // in place of the ranks' dispatcher
  EMU_REAL(pthread_sigmask)(SIG_UNBLOCK, &caught, nullptr);
}

void stop_watchdog() {
  if (retry_timer >= 0) repeat_every({});
  EMU_REAL(alarm)(0);  // that of a crash
}

void die_if_signalled() {
  if (received != 0 && syscall(SYS_getpid) == process) die_of(received);
}

}  // namespace emu::shim
