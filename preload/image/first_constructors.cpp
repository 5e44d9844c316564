#include "preload/image/first_constructors.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include <utility>

#include "libemu/base/pages.h"
#include "preload/core/interposing.h"
#include "preload/core/system_call.h"
#include "preload/image/loaded_objects.h"

// Where the kernel has put the number of arguments, the arguments and the environment.
extern "C" long* __libc_stack_end;

namespace emu::shim {

// The shim's own start-up code comes here too, so this is also how its constructors run when it is first.
void construct_shim_if_late() {
  static bool has_begun = false;
  if (std::exchange(has_begun, true)) return;
  LoadedObject shim;
  shim.base = reinterpret_cast<ElfW(Addr)>(__ehdr_start);
  shim.dynamic = _DYNAMIC;
  // The loader reads this entry only when it is about to call them.
  ElfW(Dyn)* size = shim.entry(DT_INIT_ARRAYSZ);
  system_call(SYS_mprotect, as_word(&size->d_un) & -static_cast<long>(kPageBytes), kPageBytes,
              PROT_READ | PROT_WRITE);
  const std::span constructors(static_cast<const Constructor*>(shim.address_in(DT_INIT_ARRAY)),
                               std::exchange(size->d_un.d_val, 0) / sizeof(Constructor));
  const auto count = static_cast<int>(*__libc_stack_end);
  char** const arguments = reinterpret_cast<char**>(__libc_stack_end + 1);
  for (const Constructor constructor : constructors) constructor(count, arguments, arguments + count + 1);
}

}  // namespace emu::shim
