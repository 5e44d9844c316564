#include "preload/core/ranks.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "libemu/base/format.h"
#include "libemu/engine/stacks.h"
#include "preload/observers/diagnosis/crashes.h"
#include "preload/observers/diagnosis/stopped_ranks.h"
#include "launcher/settings.h"
#include "preload/image/privatization/privatization.h"
#include "preload/libc/process/exit_handlers.h"
#include "preload/libc/process/process.h"
#include "preload/core/per_rank.h"
#include "preload/libc/streams/streams.h"
#include "preload/libc/threads/threads.h"
#include "preload/libc/time/time.h"

namespace emu::shim {

__thread detail::Side detail::side = detail::Side::Outside;
__thread bool detail::on_rank_thread = false;
int detail::current_rank = -1;

// The same variable, for the conditions of a debugger's breakpoints. gdb would take an alias that the
// compiler made for a variable that was optimized out.
asm(".globl emurun_rank; .set emurun_rank, _ZN3emu4shim6detail12current_rankE");

namespace {

constexpr std::size_t kUsualStack = std::size_t{8} << 20;
// Stacks that lie megabytes apart need a page of page tables each, which is as much as most of them use.
constexpr int kMostRanksWithUsualStacks = 250'000;
constexpr std::size_t kSmallStack = std::size_t{256} << 10;
// Like mpiexec, give the others a moment to say why the run fails before ending them.
constexpr Seconds kGraceAfterFailure = 1;

MainFunction program_main;
std::span<char*> program_arguments;
Stacks* stacks;
int ended_ranks = 0;
int first_failure = 0;
int failed_rank = 0;
bool failure_is_crash = false;
Event end_of_grace;

std::size_t stack_size() {
  if (settings().stack_size) return *settings().stack_size;
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  const std::size_t usual = limit.rlim_cur == RLIM_INFINITY ? 8 * kUsualStack : limit.rlim_cur;
  if (job().size() <= kMostRanksWithUsualStacks || usual <= kSmallStack) return usual;
  notice(format("with over {} ranks, each has a stack of {} KiB to save memory; --stack-size changes that.",
                kMostRanksWithUsualStacks, kSmallStack / 1024));
  return kSmallStack;
}

// Programs write into their arguments. The copy lives as long as the rank, so it is never freed.
char** copy_arguments() {
  char** copy = new char* [program_arguments.size() + 1] {};
  std::ranges::transform(program_arguments, copy, strdup);
  return copy;
}

void run_rank(Fiber&) {
  const int count = static_cast<int>(program_arguments.size());
  char** arguments = copy_arguments();
  errno = 0;
  const ApplicationScope scope;
  run_constructors({arguments, program_arguments.size()});
  const auto main = reinterpret_cast<MainFunction>(address_for_rank(reinterpret_cast<void*>(program_main)));
  exit_rank(main(count, arguments, environ));
}

void abort_after_failure(Event&) {
  abort_run(first_failure, format("rank {} ended with status {} without MPI_Finalize, which ends the run.",
                                  failed_rank, first_failure));
}

}  // namespace

Privatization create_ranks(MainFunction main, char** arguments) {
  program_main = main;
  std::size_t count = 0;
  while (arguments[count]) ++count;
  program_arguments = {arguments, count};

  prepare_process_state();
  prepare_streams();
  prepare_threads();
  prepare_time();
  catch_exits_inside_libc();
  catch_crashes();

  // A debugger knows nothing of copied code, and its breakpoints would never be reached.
  const bool debugged = settings().privatize == Privatization::Auto && under_debugger();
  const Privatization privatization = privatize(debugged ? Privatization::Mmap : settings().privatize);

  stacks = new Stacks(job().size(), stack_size());
  for (int rank = 0; rank < job().size(); ++rank) {
    Fiber& fiber = job().process(rank).fiber;
    fiber.body = run_rank;
    job().engine.spawn(fiber, (*stacks)[rank]);
  }
  return privatization;
}

void switch_to_owner(Fiber& fiber) {
  if (fiber.owner == detail::current_rank) return;
  if (detail::current_rank >= 0) run_leave_hooks(detail::current_rank);
  detail::current_rank = fiber.owner;
  stacks->ensure_guard(fiber.owner);
  switch_variables_to(fiber.owner);
  run_enter_hooks(fiber.owner);
}

void prefetch_rank(int rank, int depth) {
  prefetch_variables(rank, depth);
  job().spaces.folding().prefetch_records(rank, depth);
}

const Stacks& rank_stacks() { return *stacks; }
std::span<std::byte> current_stack() { return (*stacks)[current_rank()]; }

void exit_rank(int status) {
  run_exit_handlers(status);
  run_destructors();
  exit_rank_without_handlers(status);
}

void exit_rank_without_handlers(int status) {
  const EmulatorScope scope;
  run_end_hooks();
  status &= 0xff;
  if (status != 0 && first_failure == 0) {
    first_failure = status;
    failed_rank = current_rank();
    failure_is_crash = report_if_fortran_error();
    if (current_process().stage != mpi::Stage::Finalized) {
      end_of_grace.fire = abort_after_failure;
      job().engine.schedule(end_of_grace, job().clock() + kGraceAfterFailure);
    }
  }
  if (++ended_ranks == job().size()) job().engine.cancel(end_of_grace);
  job().engine.finish_current();
}

bool all_ranks_ended() { return ended_ranks == job().size(); }

int exit_status_of_ranks() { return first_failure; }

bool a_rank_crashed() { return failure_is_crash; }

Seconds latest_clock() {
  Seconds latest = 0;
  for (int rank = 0; rank < job().size(); ++rank) latest = std::max(latest, job().process(rank).fiber.clock);
  return latest;
}

}  // namespace emu::shim
