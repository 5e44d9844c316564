#include <dlfcn.h>

#include <string_view>

#include "preload/bindings/blas/routine.h"
#include "preload/core/interposing.h"
#include "preload/image/privatization/privatization.h"

extern "C" {
// The linker's names for the ends of a section.
[[gnu::visibility("hidden")]] extern emu::shim::OtherName __start_emu_other_names[], __stop_emu_other_names[];
[[gnu::visibility("hidden"), gnu::used]] const void* emu_resolve_other_name(emu::shim::OtherName* name);
}

namespace emu::shim {

__thread Routine* routine_by_other_name = nullptr;

namespace {

static_assert(offsetof(OtherName, target) == 24 && offsetof(OtherName, routine) == 32 &&
              sizeof(OtherName) == 48);

// r11 points to the OtherName. All that can hold an argument is kept.
asm(R"(
  .pushsection .text
  .globl emu_enter_by_other_name
  .hidden emu_enter_by_other_name
emu_enter_by_other_name:
  mov 24(%r11), %r10
  test %r10, %r10
  jnz 1f
  .irp name, rdi, rsi, rdx, rcx, r8, r9, rax, r11; push %\name; .endr
  sub $136, %rsp
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7; movups %xmm\n, (16 * \n)(%rsp); .endr
  mov %r11, %rdi
  call emu_resolve_other_name
  mov %rax, %r10
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7; movups (16 * \n)(%rsp), %xmm\n; .endr
  add $136, %rsp
  .irp name, r11, rax, r9, r8, rcx, rdx, rsi, rdi; pop %\name; .endr
1:
  push %rax
  mov 32(%r11), %r11
  mov emu_routine_by_other_name@gottpoff(%rip), %rax
  mov %r11, %fs:(%rax)
  pop %rax
  notrack jmp *%r10
  .popsection
)");

// A name such as daxpy may well be a function of the program's own, with other parameters. A BLAS has the
// usual name too.
bool belongs_to_blas(const OtherName& name, const void* function) {
  const std::string_view symbol = name.symbol;
  if (symbol.find("64") != std::string_view::npos || symbol.starts_with("scipy_")) return true;
  Dl_info object{}, usual{};
  void* library =
      dladdr(function, &object) != 0 ? EMU_REAL(dlopen)(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (!library) return false;
  return dladdr(dlsym(library, name.usual->symbol), &usual) != 0 && usual.dli_fbase == object.dli_fbase;
}

}  // namespace

std::span<OtherName> other_names() { return {__start_emu_other_names, __stop_emu_other_names}; }

Routine& OtherName::as_routine() {
  if (!routine) routine = new Routine{symbol, entry, usual->kernel, usual->signature};
  target = usual->replacement;
  return *routine;
}

}  // namespace emu::shim

const void* emu_resolve_other_name(emu::shim::OtherName* name) {
  using namespace emu::shim;
  if (!name->own_function) {
    void* function = find_real_routine(name->symbol);
    if (belongs_to_blas(*name, function))
      name->as_routine().known_original = function;
    else
      name->own_function = function;
  }
  // Each rank may have a copy of its own.
  return name->own_function ? address_for_rank(name->own_function) : name->target;
}
