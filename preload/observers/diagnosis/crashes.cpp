// The crashed code may have overwritten the heap or its stack, and may hold any lock. So the report is made
// in steps, the plainest first, and a step that faults or hangs is given up for the next.
#include "preload/observers/diagnosis/crashes.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstring>

#include "libemu/base/format.h"
#include "libemu/mpi/p2p/request.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/core/ranks.h"
#include "preload/core/run.h"
#include "preload/core/signal_names.h"
#include "preload/core/system_call.h"
#include "preload/image/privatization/privatization.h"
#include "preload/image/stacks/backtrace.h"
#include "preload/image/stacks/call_sites.h"
#include "preload/image/stacks/stack_walker.h"
#include "preload/libc/streams/streams.h"
#include "preload/traffic/line_sample.h"

namespace emu::shim {
namespace {

constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
constexpr unsigned kSecondsForStep = 10;
constexpr unsigned kSecondsToConclude = 20;
constexpr std::size_t kMostFrames = std::size_t{1} << 22;
constexpr std::size_t kBareFramesShown = 16;

// The rank's own stack may be what ran out. libdw keeps large tables on this one.
alignas(16) std::array<std::byte, std::size_t{1} << 20> handler_stack;
pid_t emulator_process = 0;
std::atomic<long> reporting_thread = 0;
sigjmp_buf give_up_step;
std::atomic<int> final_status = 0;  // set for the last step, from which there is no way back

// False if the step faulted or hung.
template <typename Step>
bool attempt(Step step) {
  if (sigsetjmp(give_up_step, 1) != 0) return false;
  EMU_REAL(alarm)(kSecondsForStep);
  step();
  return true;
}

// What follows allocates only from the shim's own heap, which the program's overruns do not reach, up to
// the naming of frames: libelf and libdw use malloc().

bool is_bad_address(const siginfo_t& fault) {
  return (fault.si_signo == SIGSEGV || fault.si_signo == SIGBUS) && fault.si_code > 0;
}

bool is_between_ranks() { return current_rank() < 0 || !job().engine.current(); }

bool overflowed_stack(const siginfo_t& fault, const ucontext_t& context) {
  if (!is_bad_address(fault) || is_between_ranks() || on_rank_thread() || on_adopted_thread()) return false;
  if (rank_stacks().overflowed_at(fault.si_addr)) return true;
  // A large frame steps over the guard.
  constexpr std::uintptr_t kLargestFrame = std::uintptr_t{1} << 36;
  const auto bottom = reinterpret_cast<std::uintptr_t>(current_process().main.stack.data());
  const auto pointer = static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RSP]);
  const auto address = reinterpret_cast<std::uintptr_t>(fault.si_addr);
  return pointer < bottom && bottom - pointer < kLargestFrame && address < bottom && address + 128 >= pointer;
}

std::string running_rank() {
  const mpi::Process& process = current_process();
  return format("rank {} on {}, at {:.6g} s of simulated time,", process.rank,
                platform().host_name(process.host), on_adopted_thread() ? job().clock() : process.main.clock);
}

std::string headline(const siginfo_t& fault, const ucontext_t& context, bool in_emulator) {
  std::string what = format("SIG{}", name_of_signal(fault.si_signo));
  // The kernel gives no address for one that is not even canonical.
  if (is_bad_address(fault) && fault.si_code != SI_KERNEL) what += format(" at address {}", fault.si_addr);
  if (is_between_ranks())
    return format("crashed between ranks, at {:.6g} s of simulated time, with {}.", job().engine.now(), what);
  if (overflowed_stack(fault, context))
    return format("{} overflowed its stack of {} KiB.\nRaise --stack-size, unless it recurses without end.",
                  running_rank(), rank_stacks().bytes_each() / 1024);
  const mpi::Call* call = current_actor().last_call;
  if (call == &mpi::kNoCall) return format("{} crashed with {}.", running_rank(), what);
  return format("{} crashed with {}, {} {}.", running_rank(), what, in_emulator ? "in or after" : "after",
                call->name);
}

// Not on the stack, since it must outlive a step that is given up.
struct {
  const void** frames = nullptr;
  std::size_t count = 0;
  bool is_whole = false;
} walk;

void walk_from(const siginfo_t& fault, mcontext_t context) {
  walk.frames = static_cast<const void**>(mmap(nullptr, kMostFrames * sizeof(void*), PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  greg_t* registers = context.gregs;
  // After a call through a bad pointer there is no code to unwind, but the return address is on top.
  if (is_bad_address(fault) && fault.si_addr == reinterpret_cast<void*>(registers[REG_RIP])) {
    const auto* caller = *reinterpret_cast<const std::byte* const*>(registers[REG_RSP]);
    if (!object_at(original_address(caller))) return;
    registers[REG_RIP] = reinterpret_cast<greg_t>(caller - 1);
    registers[REG_RSP] += sizeof caller;
  }
  walk.is_whole = walk_stack(registers_of(context), current_stack(), [](const StackFrame& frame) {
    walk.frames[walk.count++] = frame.instruction;
    return walk.count < kMostFrames;
  });
}

void print(const Description& backtrace) {
  write_to_real_stderr(backtrace.lacks_lines ? format("{}{}\n", backtrace.text, kHowToGetLines)
                                             : backtrace.text);
}

void print_bare_frames() {
  for (const void* frame : std::span(walk.frames, std::min(walk.count, kBareFramesShown))) {
    const void* address = original_address(frame);
    if (const LoadedObject* object = object_at(address); object && !object->contains(&walk))
      write_to_real_stderr(format("  in {}+{:#x}\n",
                                  object->path.empty() ? program_invocation_name : object->path,
                                  reinterpret_cast<std::uintptr_t>(address) - object->base));
  }
  write_to_real_stderr("The heap is too damaged to name these frames; addr2line can.\n");
}

// A message is copied once, by whichever of its two ranks comes second, or between ranks.
std::string whose_buffer(const mpi::Job& job, const void* address) {
  for (std::uint32_t index = 0; const mpi::Request* request = mpi::request_pool.find(index); ++index) {
    const mpi::Buffer& buffer = request->buffer;
    if (!request->live || request->done || !request->comm ||
        address < mpi::displace(buffer.base, buffer.lowest()) ||
        address >= mpi::displace(buffer.base, buffer.highest()))
      continue;
    const mpi::Process& owner = job.process(request->owner);
    std::string text = format(
        "The address is in a buffer of {} bytes that rank {} gave to a send or a receive: it may be too "
        "short, or freed.\n",
        buffer.size(), owner.rank);
    if (owner.main.finished || &owner.main == job.engine.current()) return text;
    const void* site = where_stopped(owner.main);
    return site ? format("{}That rank is in {}, at {}.\n", text, owner.main.last_call->name,
                         describe_place(site).text)
                : text;
  }
  return "A buffer given to the call may be too short, or already freed.\n";
}

void install(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  EMU_REAL(sigaction)(signal, &action, nullptr);
}

void on_signal_during_report(int signal, siginfo_t*, void*) {
  if (system_call(SYS_gettid) == reporting_thread) {
    if (final_status != 0) EMU_REAL(_exit)(final_status);
    siglongjmp(give_up_step, 1);
  }
  if (signal != SIGALRM)
    for (;;) pause();
  system_call(SYS_tgkill, emulator_process, reporting_thread, signal);
}

void guard_steps() {
  sigset_t signals;
  sigemptyset(&signals);
  const auto guard = [&](int signal) {
    install(signal, on_signal_during_report);
    sigaddset(&signals, signal);
  };
  std::ranges::for_each(kSignals, guard);
  guard(SIGALRM);
  EMU_REAL(pthread_sigmask)(SIG_UNBLOCK, &signals, nullptr);
}

void report_crash(int signal, siginfo_t* fault, void* saved) {
  LineSample::recover_if_probing();
  // A child of a rank dies as it would have without us.
  if (EMU_REAL(getpid)() != emulator_process) {
    EMU_REAL(signal)(signal, SIG_DFL);
    EMU_REAL(raise)(signal);
    return;
  }
  if (long nobody = 0; !reporting_thread.compare_exchange_strong(nobody, system_call(SYS_gettid)))
    return on_signal_during_report(signal, fault, saved);
  auto& context = *static_cast<ucontext_t*>(saved);
  const bool in_emulator = !in_rank();
  const bool may_be_buffer = in_emulator && is_bad_address(*fault) && !overflowed_stack(*fault, context);
  detail::side = detail::Side::Emulator;
  guard_steps();

  // The rank's last output comes first, and flushing it may leave another rank in place.
  static std::string& first_line = *new std::string;
  attempt([&] { first_line = headline(*fault, context, in_emulator); });
  attempt(flush_all_ranks);
  attempt([] { notice(first_line); });
  const bool has_stack = !is_between_ranks();
  if (has_stack) attempt([&] { walk_from(*fault, context.uc_mcontext); });
  if (!attempt([] { print(describe_backtrace({walk.frames, walk.count})); })) attempt(print_bare_frames);
  if (has_stack && !walk.is_whole)
    attempt([] {
      write_to_real_stderr("The stack cannot be followed further: it may have been overwritten.\n");
    });
  if (may_be_buffer) attempt([&] { write_to_real_stderr(whose_buffer(job(), fault->si_addr)); });
  final_status = kStatusOfSignal + signal;
  EMU_REAL(alarm)(kSecondsToConclude);
  abort_run(final_status, "");
}

}  // namespace

void catch_crashes() {
  emulator_process = EMU_REAL(getpid)();
  const stack_t stack{handler_stack.data(), 0, handler_stack.size()};
  EMU_REAL(sigaltstack)(&stack, nullptr);
  for (const int signal : kSignals) install(signal, report_crash);
}

bool report_if_fortran_error() {
  const CallStack& stack = current_call_stack();
  const auto own = std::ranges::find_if(stack, is_in_program);
  if (own == stack.begin()) return false;
  const CodeLocation& called = locate(own[-1]);
  const bool is_fortran = called.file.starts_with("libgfortran") || called.symbol.starts_with("_gfortran");
  const auto is_named = [&](const char* part) { return called.symbol.find(part) != std::string::npos; };
  if (!is_fortran || is_named("stop") || is_named("exit")) return false;
  notice(running_rank() + " crashed with a Fortran runtime error.");
  print(describe_backtrace(stack));
  return true;
}

}  // namespace emu::shim
