// Waits for a signal, which comes from a timer or another rank in simulated time.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "preload/core/announced_call.h"
#include "preload/core/system_call.h"
#include "preload/libc/process/process.h"
#include "preload/libc/process/state.h"
#include "preload/libc/resources/descriptor_owners.h"
#include "preload/libc/waits/waiting.h"

using namespace emu::shim;

namespace {

// Among threads the real calls serve, since these signal each other.
bool waits_in_simulated_time() { return in_application() && !takes_turns() && !driver.has_company(); }

Awaited signal_from_anyone(const emu::mpi::Call& call) {
  expect_signals();
  return {.call = call, .partner = has_started_children() ? Partner::Outsider : Partner::Anyone};
}

// Until a handler has run since they were counted.
int await_handler(const emu::mpi::Call& call, unsigned handled) {
  Awaited awaited = signal_from_anyone(call);
  if (handlers_run() == handled) await_once(awaited);
  errno = EINTR;
  return -1;
}

}  // namespace

EMU_EXPORT int pause() {
  return waits_in_simulated_time() ? await_handler(EMU_WAIT_CALL("pause"), handlers_run())
                                   : EMU_REAL(pause)();
}

EMU_EXPORT int sigsuspend(const sigset_t* mask) {
  if (!waits_in_simulated_time()) return EMU_REAL(sigsuspend)(mask);
  const unsigned handled = handlers_run();
  sigset_t usual;
  sigprocmask(SIG_SETMASK, mask, &usual);
  await_handler(EMU_WAIT_CALL("sigsuspend"), handled);
  sigprocmask(SIG_SETMASK, &usual, nullptr);
  return -1;
}

EMU_EXPORT int sigtimedwait(const sigset_t* wanted, siginfo_t* details, const timespec* timeout) {
  if (!waits_in_simulated_time()) {
    const AnnouncedCall call(SYS_rt_sigtimedwait);
    return EMU_REAL(sigtimedwait)(wanted, details, timeout);
  }
  constexpr timespec kNoWait{};
  long signal = 0;
  let_world_catch_up();
  Awaited awaited = signal_from_anyone(EMU_WAIT_CALL("sigwait"));
  if (timeout)
    awaited.deadline =
        job().clock() + static_cast<double>(timeout->tv_sec) + 1e-9 * static_cast<double>(timeout->tv_nsec);
  awaited.attempt = [&] {
    signal =
        system_call(SYS_rt_sigtimedwait, as_word(wanted), as_word(details), as_word(&kNoWait), sizeof(long));
    return signal > 0;
  };
  const Ending ending = await_once(awaited);
  if (ending == Ending::Over) return static_cast<int>(signal);
  errno = ending == Ending::TimedOut ? EAGAIN : EINTR;
  return -1;
}

EMU_EXPORT int sigwaitinfo(const sigset_t* wanted, siginfo_t* details) {
  return sigtimedwait(wanted, details, nullptr);
}

EMU_EXPORT int sigwait(const sigset_t* wanted, int* signal) {
  while ((*signal = sigtimedwait(wanted, nullptr, nullptr)) < 0)
    if (errno != EINTR) return errno;
  return 0;
}
