#include "preload/driver/sanitized_ranks.h"

#include <sys/syscall.h>

#include <map>
#include <set>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"
#include "preload/core/system_call.h"
#include "preload/driver/sanitizer_binding.h"
#include "preload/image/privatization/checked_access.h"
#include "preload/image/privatization/imports.h"
#include "preload/image/stacks/backtrace.h"
#include "preload/libc/memory/sanitizer_heap.h"

namespace emu::shim {
namespace {

using Callback = void (*)();

long emulating_process = 0;
int status_after_report = kStatusFailure;
bool aborts_after_report = false;
PerRank<Callback> death_callbacks;
auto& bad_buffer = *new std::string;  // while one is reported

// A rank's variables lie at the same addresses as every other's, so the poison between them holds for all.
// The runtime would take a second registration for a second definition.
void register_globals_once(void* globals, std::size_t count) {
  static auto& registered = *new std::set<void*>;
  if (registered.insert(globals).second)
    EMU_REAL_SYMBOL(void(void*, std::size_t), "__asan_register_globals")(globals, count);
}

// The runtime clears the poison of a stack when a jump or an exception leaves frames of it. With
// detect_stack_use_after_return, a fiber's variables are on a second stack, which must be kept for it.
void announce_stack(const mpi::Actor& actor) {
  static auto& second_stacks = *new std::map<const mpi::Actor*, void*>;
  static void** in_use = nullptr;
  const auto start =
      EMU_REAL_SYMBOL(void(void**, const void*, std::size_t), "__sanitizer_start_switch_fiber");
  const auto finish =
      EMU_REAL_SYMBOL(void(void*, const void**, std::size_t*), "__sanitizer_finish_switch_fiber");
  void** const left = std::exchange(in_use, &second_stacks[&actor]);
  // An adopted thread has a record of its own in the runtime, with its own stack.
  with_main_thread_locals([&] {
    start(left, actor.stack.data(), actor.stack.size());
    finish(*in_use, nullptr, nullptr);
  });
}

bool is_child_of_rank() { return system_call(SYS_getpid) != emulating_process; }

std::string rank_and_host(const mpi::Process& process) {
  return format("rank {} on {}", process.rank, platform().host_name(process.host));
}

// A message is copied by whichever of its two ranks comes second, so the stack shown may be the other's.
std::string describe_bad_buffer(const mpi::Process& owner) {
  std::string text = format("a buffer that {} gave to MPI", rank_and_host(owner));
  if (owner.main.finished || &owner.main == job().engine.current()) return text;
  const void* site = where_stopped(owner.main);
  if (!site) return text;
  return format("{}. That rank is in {}, at {}; the first stack is of the code that copies the data", text,
                owner.main.last_call->name, describe_place(site).text);
}

std::string describe_running_rank(bool is_in_call) {
  if (current_rank() < 0) return "the start of the run";
  const mpi::Call* call = current_process().main.last_call;
  const std::string text = (is_child_of_rank() ? "a child of " : "") + rank_and_host(current_process());
  return call == &mpi::kNoCall ? text : format("{}, {} {}", text, is_in_call ? "in" : "after", call->name);
}

void name_rank() {
  const detail::Side side = std::exchange(detail::side, detail::Side::Outside);
  notice(format("AddressSanitizer reports an error in {}:",
                bad_buffer.empty() ? describe_running_rank(side == detail::Side::Emulator) : bad_buffer));
  detail::side = side;
}

// The emulator's copies go past the runtime, which could not tell whose memory they touch.
void check_buffer(int rank, std::byte* address, std::size_t size, Access access) {
  void* bad = EMU_REAL_SYMBOL(void*(void*, std::size_t), "__asan_region_is_poisoned")(address, size);
  if (!bad) return;
  bad_buffer = describe_bad_buffer(job().process(rank));
  void* frame = __builtin_frame_address(0);
  const auto report =
      EMU_REAL_SYMBOL(void(void*, void*, void*, void*, int, std::size_t), "__asan_report_error");
  report(__builtin_return_address(0), frame, frame, bad, access == Access::Write, size);
  bad_buffer.clear();
}

void end_after_report() {
  if (const Callback* own = death_callbacks.find(current_rank()); own && *own) (*own)();
  // A child dies as it would have without us, and abort() is reported as any crash is.
  if (is_child_of_rank() || aborts_after_report) return;
  abort_run(status_after_report, "");
}

void refuse_what_replaces_heap(const Settings& settings) {
  const auto refuse = [](std::string_view what, std::string_view remedy) {
    throw InputError(
        format("{} needs emurun's allocator, but the program is built with AddressSanitizer, which has its "
               "own.\n{}, or build the program without -fsanitize=address.",
               what, remedy));
  };
  if (settings.fold_above) refuse("folding", "Run a smaller problem without --fold-above");
  if (!settings.advise.empty()) refuse("--advise", "Leave that option out");
  if (profile_treats_allocations()) refuse("the profile", "Use --profile none");
}

// The runtime finds neither the source lines nor the C++ library of copied code.
void keep_code_in_place(Settings& settings) {
  if (settings.privatize == Privatization::Dlopen)
    throw InputError(
        "the privatization dlopen cannot be used: AddressSanitizer knows nothing of the ranks' copies of the "
        "program.\nUse --privatize mmap.");
  settings.privatize = Privatization::Mmap;
}

template <typename Function>
void serve_import(std::string_view name, Function* function) {
  replace_import(name, reinterpret_cast<void*>(function));
}

}  // namespace

void adapt_to_sanitizer(Settings& settings) {
  if (!has_address_sanitizer()) return;
  refuse_what_replaces_heap(settings);
  keep_code_in_place(settings);
  doubt(
      "the program is built with AddressSanitizer: its times predict nothing of an ordinary build, and leaks "
      "are not looked for.");

  serve_import("__asan_register_globals", register_globals_once);
  serve_import(
      "__asan_unregister_globals", +[] {});  // other ranks still use them
  serve_import(
      "__lsan_do_leak_check", +[] {});
  serve_import(
      "__lsan_do_recoverable_leak_check", +[] { return 0; });
  serve_import(
      "__sanitizer_set_death_callback", +[](Callback own) { *death_callbacks = own; });
  access_check = check_buffer;

  emulating_process = system_call(SYS_getpid);
  status_after_report = sanitizer_option("exitcode").value_or(kStatusFailure);
  aborts_after_report = sanitizer_option("abort_on_error").value_or(0) != 0;
  before_sanitizer_report = name_rank;
  EMU_REAL_SYMBOL(void(Callback), "__sanitizer_set_death_callback")(end_after_report);
}

Engine::Hooks with_sanitizer_hooks(Engine::Hooks hooks) {
  if (!has_address_sanitizer()) return hooks;
  static const auto resume = hooks.before_resume;
  hooks.before_resume = [](Fiber& fiber) {
    resume(fiber);
    announce_stack(static_cast<const mpi::Actor&>(fiber));
  };
  return hooks;
}

}  // namespace emu::shim
