// The calling convention lets a function overwrite most registers. But a compiler that sees both sides of a
// call keeps values in those that the callee happens not to use (GCC's -fipa-ra, on at -O2), and may not
// align the stack. So a stand-in that is written in C++ must be entered through code that saves every
// register. The saved ones are also where the arguments are read and the result is left.
#include "preload/image/patching/intercept.h"

#include <vector>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/image/patching/patch.h"

extern "C" {
[[gnu::visibility("hidden")]] extern const std::byte emu_intercept_entries[];
[[gnu::visibility("hidden")]] void emu_call_with(emu::shim::Registers* registers, const std::uint64_t* stack,
                                                 std::size_t words, const void* function);
}

namespace emu::shim {
namespace {

constexpr std::size_t kEntries = 1024, kEntrySize = 16;
static_assert(offsetof(Registers, components_in_use) == 512 && offsetof(Registers, arguments) == 2688 &&
              sizeof(Registers) == 2816);

asm(R"(
  .pushsection .text
  .macro emu_each_register move
    \move rdi, 2688; \move rsi, 2696; \move rdx, 2704; \move rcx, 2712; \move r8, 2720; \move r9, 2728
    \move rax, 2736; \move r10, 2744; \move r11, 2752
  .endm
  .macro emu_store name, offset; mov %\name, \offset(%rbx); .endm
  .macro emu_load name, offset; mov \offset(%rbx), %\name; .endm
  # 0xe6 selects the state of SSE, AVX and AVX-512. XSAVE leaves most of its header as it finds it.
  .macro emu_save
    emu_each_register emu_store
    xor %edx, %edx
    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568; mov %rdx, \offset(%rbx); .endr
    mov $0xe6, %eax
    xsave (%rbx)
  .endm
  .macro emu_restore
    xor %edx, %edx
    mov $0xe6, %eax
    xrstor (%rbx)
    emu_each_register emu_load
  .endm
  # `above` is the number of bytes up to and including the return address.
  .macro emu_open_frame above
    .cfi_startproc
    .cfi_def_cfa_offset \above
    push %rbp
    mov %rsp, %rbp
    push %rbx
    .cfi_def_cfa %rbp, \above + 8
    .cfi_offset %rbp, -\above - 8
    .cfi_offset %rbx, -\above - 16
  .endm
  .macro emu_close_frame above
    mov -8(%rbp), %rbx
    leave
    add $\above - 8, %rsp
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    .cfi_restore %rbx
    ret
    .cfi_endproc
  .endm

  .p2align 4
emu_intercept_entries:
  .set emu_number, 0
  .rept 1024
    endbr64
    push $emu_number
    jmp emu_intercepted
    .p2align 4
    .set emu_number, emu_number + 1
  .endr

emu_intercepted:
  emu_open_frame 16
  sub $2816, %rsp
  and $-64, %rsp
  mov %rsp, %rbx
  emu_save
  mov %rbx, %rdi
  lea 24(%rbp), %rsi
  mov 8(%rbp), %rdx
  call emu_dispatch
  emu_restore
  emu_close_frame 16

emu_call_with:
  emu_open_frame 8
  push %rcx
  mov %rdi, %rbx
  mov %rdx, %rcx
  shl $3, %rdx
  sub %rdx, %rsp
  and $-64, %rsp
  mov %rsp, %rdi
  rep movsq
  emu_restore
  call *-16(%rbp)
  emu_save
  emu_close_frame 8
  .popsection
)");

struct Interception {
  std::function<void(InterceptedCall&)> handler;
  const void* original = nullptr;
};

std::vector<Interception>& interceptions = *new std::vector<Interception>;

[[gnu::used]] void dispatch(Registers& registers, const std::uint64_t* stack,
                            std::size_t number) asm("emu_dispatch");

void dispatch(Registers& registers, const std::uint64_t* stack, std::size_t number) {
  InterceptedCall call{registers, stack, interceptions[number].original};
  interceptions[number].handler(call);
}

}  // namespace

void InterceptedCall::return_floating(std::uint64_t bits) {
  constexpr std::uint64_t kSse = 2;  // without it, XRSTOR would clear the registers
  registers.components_in_use |= kSse;
  registers.xmm[0][0] = bits;
}

void InterceptedCall::run_original(std::size_t stack_words) {
  emu_call_with(&registers, stack, stack_words, original);
}

void intercept(const Function& function, Original original, std::function<void(InterceptedCall&)> handler) {
  if (interceptions.size() == kEntries)
    throw InputError(format("cannot patch {}: {} functions are patched already", function.name, kEntries));
  const std::byte* entry = emu_intercept_entries + kEntrySize * interceptions.size();
  interceptions.push_back({std::move(handler)});
  if (original == Original::Kept)
    interceptions.back().original = wrap(function, entry);
  else
    redirect(function, entry);
}

}  // namespace emu::shim
