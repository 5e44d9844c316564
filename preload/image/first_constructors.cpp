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
namespace {

void make_entry_writable(const ElfW(Dyn) & entry) {
  system_call(SYS_mprotect, as_word(&entry.d_un) & -static_cast<long>(kPageBytes), kPageBytes,
              PROT_READ | PROT_WRITE);
}

// An entry of the program's dynamic section that holds a value of ours for a while.
struct Diversion {
  ElfW(Dyn) * entry;
  ElfW(Xword) own_value;

  void set(ElfW(Dyn) & place, ElfW(Xword) value) {
    make_entry_writable(place);
    entry = &place;
    own_value = std::exchange(place.d_un.d_val, value);
  }

  void undo() const {
    if (!entry) return;
    make_entry_writable(*entry);
    entry->d_un.d_val = own_value;
  }
};

Diversion preinit_array, preinit_bytes;
bool preinit_is_due = false;

// The shim's constructors cannot run yet either: an old libc has no clock until it is initialized itself.
void postpone_preinit(int, char**, char**) { preinit_is_due = true; }

// Empty if the shim's constructors have held them back for the ranks.
std::span<const Constructor> preinit_functions() {
  return {reinterpret_cast<const Constructor*>(_r_debug.r_map->l_addr + preinit_array.own_value),
          preinit_bytes.entry->d_un.d_val / sizeof(Constructor)};
}

}  // namespace

// A program's DT_PREINIT_ARRAY, where a sanitizer starts, comes before the start-up code of any library. Only
// the resolver of an indirect function is earlier. It runs while the shim is being relocated, so it may call
// no library.
extern "C" [[gnu::used]] Constructor emu_divert_preinit_array() {
  static Constructor ours;
  ours = postpone_preinit;
  const link_map* program = _r_debug.r_map;
  if (!program) return ours;
  for (ElfW(Dyn)* entry = program->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_PREINIT_ARRAY) preinit_array.set(*entry, as_word(&ours) - program->l_addr);
    if (entry->d_tag == DT_PREINIT_ARRAYSZ) preinit_bytes.set(*entry, sizeof ours);
  }
  return ours;
}

[[gnu::ifunc("emu_divert_preinit_array")]] void resolved_at_load(int, char**, char**);
[[gnu::used]] const Constructor cause_of_resolution = resolved_at_load;

// The shim's own start-up code comes here too, so this is also how its constructors run when it is first.
void construct_shim_if_late() {
  static bool has_begun = false;
  if (std::exchange(has_begun, true)) return;
  preinit_array.undo();
  preinit_bytes.undo();
  LoadedObject shim;
  shim.base = reinterpret_cast<ElfW(Addr)>(__ehdr_start);
  shim.dynamic = _DYNAMIC;
  // The loader reads this entry only when it is about to call them.
  ElfW(Dyn)* size = shim.entry(DT_INIT_ARRAYSZ);
  make_entry_writable(*size);
  const std::span constructors(static_cast<const Constructor*>(shim.address_in(DT_INIT_ARRAY)),
                               std::exchange(size->d_un.d_val, 0) / sizeof(Constructor));
  const auto count = static_cast<int>(*__libc_stack_end);
  char** const arguments = reinterpret_cast<char**>(__libc_stack_end + 1);
  for (const Constructor constructor : constructors) constructor(count, arguments, arguments + count + 1);
  if (!preinit_is_due) return;
  for (const Constructor function : preinit_functions()) function(count, arguments, arguments + count + 1);
}

}  // namespace emu::shim
