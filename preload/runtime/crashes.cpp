#include "preload/runtime/crashes.h"

#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "libemu/base/format.h"
#include "preload/runtime/ranks.h"
#include "preload/runtime/real.h"

namespace emu::shim {
namespace {

constexpr int kStatusOfSignal = 128;  // plus its number, as in a shell
constexpr unsigned kSecondsToReport = 20;

// The rank's own stack may be what ran out.
alignas(16) std::array<std::byte, std::size_t{256} * 1024> handler_stack;
pid_t emulator_process = 0;

bool overflowed_stack(const siginfo_t& fault, const ucontext_t& context) {
  if (fault.si_signo != SIGSEGV || on_rank_thread()) return false;
  if (rank_stacks().overflowed_at(fault.si_addr)) return true;
  // A large frame steps over the guard.
  constexpr std::uintptr_t kLargestFrame = std::uintptr_t{1} << 36;
  const auto bottom = reinterpret_cast<std::uintptr_t>(current_stack().data());
  const auto pointer = static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RSP]);
  const auto address = reinterpret_cast<std::uintptr_t>(fault.si_addr);
  return pointer < bottom && bottom - pointer < kLargestFrame && address < bottom && address + 128 >= pointer;
}

std::string describe(const siginfo_t& fault, const ucontext_t& context, bool in_emulator) {
  const std::string what = format("SIG{} at address {}", sigabbrev_np(fault.si_signo), fault.si_addr);
  if (current_rank() < 0 || !job().engine.current())
    return format("crashed between ranks with {}.\nA buffer given to MPI may be too short, or already freed.",
                  what);
  const mpi::Process& process = current_process();
  const std::string who = format("rank {} on {}, at {:.6g} s of simulated time,", process.rank,
                                 platform().host_name(process.host), process.fiber.clock);
  if (overflowed_stack(fault, context))
    return format("{} overflowed its stack of {} KiB.\nRaise --stack-size, unless it recurses without end.",
                  who, rank_stacks().bytes_each() / 1024);
  if (*process.last_call == '\0') return format("{} crashed with {}.", who, what);
  return format("{} crashed with {}, {} {}.", who, what, in_emulator ? "in or after" : "after",
                process.last_call);
}

void report_crash(int signal, siginfo_t* fault, void* context) {
  // The handler is gone by now, so a child of a rank dies as it would have without us.
  if (EMU_REAL(getpid)() != emulator_process) {
    EMU_REAL(raise)(signal);
    return;
  }
  const bool in_emulator = !in_rank();
  detail::side = detail::Side::Emulator;
  // Reporting needs the heap and the streams, whose locks the crashed code may hold.
  EMU_REAL(alarm)(kSecondsToReport);
  abort_run(kStatusOfSignal + signal, describe(*fault, *static_cast<ucontext_t*>(context), in_emulator));
}

}  // namespace

void catch_crashes() {
  emulator_process = EMU_REAL(getpid)();
  const stack_t stack{handler_stack.data(), 0, handler_stack.size()};
  EMU_REAL(sigaltstack)(&stack, nullptr);
  struct sigaction action {};
  action.sa_sigaction = report_crash;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) EMU_REAL(sigaction)(signal, &action, nullptr);
}

}  // namespace emu::shim
