// A fiber switch keeps the SSE modes and flags and the x87 modes, but not the x87 flags. libc raises some
// exceptions there, and one rank's flag would spring another's trap.
#include <cfenv>

#include "preload/libc/process/state.h"

using namespace emu::shim;

namespace {

struct X87Flags {
  static constexpr unsigned short kFlags = 0x3f;

  void leave() {
    asm volatile("fnstsw %0" : "=m"(status));
    if (status & kFlags) asm volatile("fnclex");
  }

  void enter() const {
    if (!(status & kFlags)) return;
    fenv_t environment;
    asm volatile("fnstenv %0" : "=m"(environment));
    environment.__status_word |= status & kFlags;
    asm volatile("fldenv %0" : : "m"(environment));
  }

  unsigned short status = 0;
};

void keep_x87_flags() {
  if (in_application()) swapped_state<X87Flags>();
}

}  // namespace

EMU_EXPORT int feclearexcept(int exceptions) noexcept {
  keep_x87_flags();
  return EMU_REAL(feclearexcept)(exceptions);
}

EMU_EXPORT int feraiseexcept(int exceptions) noexcept {
  keep_x87_flags();
  return EMU_REAL(feraiseexcept)(exceptions);
}

EMU_EXPORT int feenableexcept(int exceptions) noexcept {
  keep_x87_flags();
  return EMU_REAL(feenableexcept)(exceptions);
}
