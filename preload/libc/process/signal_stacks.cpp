// Each rank's alternate signal stack. The kernel's stays ours, for the reports of overflows.
#include <cerrno>
#include <csignal>

#include "preload/libc/process/state.h"

// Calls function(argument) with its frames below `top`.
extern "C" [[gnu::visibility("hidden")]] void emu_call_on_stack(const void* argument,
                                                                void (*function)(const void*), void* top);
asm(R"(
  .pushsection .text
  .type emu_call_on_stack, @function
emu_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  and $-16, %rdx
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .popsection
)");

namespace emu::shim {
namespace {

constexpr std::size_t kSmallestSignalStack = 2048;

struct SignalStack {
  stack_t set{nullptr, SS_DISABLE, 0};

  bool is_in_use() const {
    return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) -
               reinterpret_cast<std::uintptr_t>(set.ss_sp) <
           set.ss_size;
  }
};

PerRank<SignalStack> signal_stacks;

bool is_main_thread_of_rank() { return in_application() && !on_adopted_thread(); }

}  // namespace

void on_signal_stack(const std::function<void()>& handle) {
  const SignalStack* stack = is_main_thread_of_rank() ? signal_stacks.find(current_rank()) : nullptr;
  if (!stack || !stack->set.ss_sp || stack->is_in_use()) return handle();
  emu_call_on_stack(
      &handle, [](const void* function) { (*static_cast<const std::function<void()>*>(function))(); },
      static_cast<std::byte*>(stack->set.ss_sp) + stack->set.ss_size);
}

}  // namespace emu::shim

EMU_EXPORT int sigaltstack(const stack_t* wanted, stack_t* previous) noexcept {
  using namespace emu::shim;
  if (!in_application()) return EMU_REAL(sigaltstack)(wanted, previous);
  static __thread SignalStack of_adopted_thread __attribute__((tls_model("initial-exec")));
  SignalStack& stack = on_adopted_thread() ? of_adopted_thread : *signal_stacks;
  stack_t before = stack.set;
  if (stack.is_in_use()) before.ss_flags |= SS_ONSTACK;
  const bool disables = wanted && (wanted->ss_flags & SS_DISABLE) != 0;
  if (wanted && (stack.is_in_use() || (!disables && wanted->ss_size < kSmallestSignalStack))) {
    errno = stack.is_in_use() ? EPERM : ENOMEM;
    return -1;
  }
  if (wanted) stack.set = disables ? SignalStack().set : *wanted;
  if (previous) *previous = before;
  return 0;
}
