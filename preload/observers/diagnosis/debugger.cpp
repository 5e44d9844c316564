// A debugger can only show the stack of running code. So its breakpoint is called through a function whose
// unwinding table says that its caller is the stopped fiber: it points at the registers that the switch has
// saved. The fiber itself stays as it is.
#include "preload/observers/diagnosis/debugger.h"

#include <fstream>
#include <string>

#include "preload/core/interposing.h"
#include "preload/image/privatization/rank_switch.h"

// Calls the function on the fiber's stack.
extern "C" [[gnu::visibility("hidden")]] void emu_call_as_fiber(void (*function)(), emu::SavedContext fiber);
// The offsets are those of SavedRegisters.
asm(R"(
  .pushsection .text
  .type emu_call_as_fiber, @function
emu_call_as_fiber:
  .cfi_startproc
  .cfi_undefined rip
  push %rbp
  push %rbx
  mov %rsp, %rbp
  mov %rsi, %rbx
  mov %rsi, %rsp
  and $-16, %rsp
  .cfi_def_cfa rbx, 64
  .cfi_offset rip, -8
  .cfi_offset rbp, -16
  .cfi_offset rbx, -24
  .cfi_offset r15, -32
  .cfi_offset r14, -40
  .cfi_offset r13, -48
  .cfi_offset r12, -56
  call *%rdi
  mov %rbp, %rsp
  .cfi_undefined rip
  pop %rbx
  pop %rbp
  ret
  .cfi_endproc
  .size emu_call_as_fiber, . - emu_call_as_fiber
  .popsection
)");

// For breakpoints.
EMU_EXPORT __attribute__((noinline)) void emurun_deadlock() { asm volatile(""); }

namespace emu::shim {

bool under_debugger() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);)
    if (line.starts_with("TracerPid:")) return line != "TracerPid:\t0";
  return false;
}

void show_ranks_to_debugger(const mpi::Job& job) {
  for (const mpi::Process& process : job.processes()) {
    if (process.main.finished) continue;
    switch_to_rank(process.rank);
    emu_call_as_fiber(emurun_deadlock, process.main.context);
  }
}

}  // namespace emu::shim
