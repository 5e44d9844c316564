// The runtime starts itself at the first call of anything that it intercepts, strlen() included, and reads
// its options then. So up to the point where those are ours, nothing here may call such a function.
#include "preload/driver/sanitizer_binding.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <cstdlib>
#include <string_view>

#include "libemu/base/pages.h"
#include "preload/core/interposing.h"
#include "preload/core/system_call.h"
#include "preload/image/loaded_objects.h"
#include "preload/libc/memory/glibc_heap.h"
#include "preload/libc/memory/sanitizer_heap.h"

// The program's, if it has them, or else the runtime's.
extern "C" [[gnu::weak, gnu::visibility("default")]] const char* __asan_default_options();
extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_on_error();

namespace emu::shim {
namespace {

constexpr std::array kUncheckedImports = {
    // The shim copies whole segments, with the poison between their variables.
    "memcpy", "memmove", "memcmp", "memset",
    // It jumps on stacks that the runtime does not know, and keeps its own records in glibc's heap.
    "longjmp", "siglongjmp", "__libc_memalign"};

bool has_prefix(const char* text, const char* prefix) {
  while (*prefix && *text == *prefix) ++text, ++prefix;
  return !*prefix;
}

bool is_same(const char* one, const char* other) { return has_prefix(one, other) && has_prefix(other, one); }

const char* file_name(const char* path) {
  for (const char* letter = path; *letter; ++letter)
    if (*letter == '/') path = letter + 1;
  return path;
}

// Null unless it comes before libc. Otherwise it could intercept nothing, and says so itself.
const link_map* find_runtime() {
  for (const link_map* object = _r_debug.r_map; object; object = object->l_next) {
    const char* name = file_name(object->l_name);
    if (has_prefix(name, "libc.so")) break;
    if (has_prefix(name, "libasan.so") || has_prefix(name, "libclang_rt.asan")) return object;
  }
  return nullptr;
}

// `choose` gives the function for a name, or null to leave it.
void rebind_calls(ElfW(Addr) base, ElfW(Dyn) * dynamic, void* (*choose)(const char* name)) {
  LoadedObject object;
  object.base = base;
  object.dynamic = dynamic;
  const auto* symbols = static_cast<const ElfW(Sym)*>(object.address_in(DT_SYMTAB));
  for (const auto& [tag, size_tag] : {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)}) {
    const ElfW(Dyn)* size = object.entry(size_tag);
    if (!size) continue;
    for (const ElfW(Rela) & relocation : std::span(static_cast<const ElfW(Rela)*>(object.address_in(tag)),
                                                   size->d_un.d_val / sizeof(ElfW(Rela)))) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      void* target = choose(object.name_of(symbols[ELF64_R_SYM(relocation.r_info)]));
      if (!target) continue;
      const ElfW(Addr) place = base + relocation.r_offset;
      system_call(SYS_mprotect, static_cast<long>(place & -kPageBytes), kPageBytes, PROT_READ | PROT_WRITE);
      *reinterpret_cast<void**>(place) = target;
    }
  }
}

// The runtime reads ASAN_OPTIONS after these, so that variable can stay as the user gave it. The search for
// leaks knows neither the stacks nor the variables of ranks that are switched out.
const char* options_with_ours() {
  constexpr std::string_view kOurs = ":verify_asan_link_order=0:detect_leaks=0";
  static std::array<char, 8192> options;
  std::size_t length = 0;
  // Through a volatile, or the compiler would make library calls of the loops.
  volatile char* const to = options.data();
  const char* theirs = __asan_default_options ? __asan_default_options() : nullptr;
  while (theirs && *theirs && length + kOurs.size() + 1 < options.size()) to[length++] = *theirs++;
  for (const char letter : kOurs) to[length++] = letter;
  return options.data();
}

void on_sanitizer_error() {
  if (before_sanitizer_report) before_sanitizer_report();
  if (__asan_on_error) __asan_on_error();
}

void* our_hook(const char* name) {
  if (is_same(name, "__asan_default_options")) return reinterpret_cast<void*>(options_with_ours);
  return is_same(name, "__asan_on_error") ? reinterpret_cast<void*>(on_sanitizer_error) : nullptr;
}

// The runtime's own keys, files and waits belong to the process, whichever rank it is serving.
void* definition_past_shim(const char* name) {
  const void* first = dlsym(RTLD_DEFAULT, name);
  return first >= __ehdr_start && first < __etext ? dlsym(RTLD_NEXT, name) : nullptr;
}

// The runtime's definitions have no version.
void* unchecked_definition(const char* name) {
  // Our malloc() needs this one while a runtime is still starting.
  if (is_same(name, "__tls_get_addr")) return dlvsym(RTLD_NEXT, name, "GLIBC_2.3");
  for (const char* unchecked : kUncheckedImports)
    if (is_same(name, unchecked)) return dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5");
  return nullptr;
}

// Every sanitizer takes the first of these and leaves the second, so the shim would free what is not glibc's.
bool has_any_sanitizer() {
  return dlvsym(RTLD_NEXT, "__libc_memalign", "GLIBC_2.2.5") != __libc_memalign &&
         dlvsym(RTLD_NEXT, "__libc_free", "GLIBC_2.2.5") == __libc_free;
}

template <typename Function>
void find_next(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// The shim's constructors come before the program's call that starts a runtime, and would crash in it.
void start_other_runtime() {
  LoadedObject program;
  program.base = _r_debug.r_map->l_addr;
  program.dynamic = _r_debug.r_map->l_ld;
  const ElfW(Dyn)* size = program.entry(DT_PREINIT_ARRAYSZ);
  if (!size) return;
  using Start = void (*)();
  const auto* first = static_cast<const Start*>(program.address_in(DT_PREINIT_ARRAY));
  for (const Start start : std::span(first, size->d_un.d_val / sizeof(Start))) start();
}

// Also in a process that is not emulated, such as a wrapper: the shim comes first there too.
void bind_sanitizer() {
  const link_map* runtime = find_runtime();
  if (!runtime && !has_any_sanitizer()) return;
  rebind_calls(reinterpret_cast<ElfW(Addr)>(__ehdr_start), _DYNAMIC, unchecked_definition);
  // The shim must still get as far as refusing the program.
  if (!runtime) return start_other_runtime();
  rebind_calls(runtime->l_addr, runtime->l_ld, our_hook);
  find_next(sanitizer_heap.free, "free");
  find_next(sanitizer_heap.calloc, "calloc");
  find_next(sanitizer_heap.realloc, "realloc");
  find_next(sanitizer_heap.memalign, "memalign");
  find_next(sanitizer_heap.malloc, "malloc");
  rebind_calls(runtime->l_addr, runtime->l_ld, definition_past_shim);
  dlerror();  // of the runtime's optional imports
}

// Before the constructors of the C++ runtime, which have priorities that are reserved.
[[gnu::used, gnu::section(".init_array.00000")]] void (*const first_constructor)() = bind_sanitizer;

}  // namespace

std::optional<int> sanitizer_option(const char* name) {
  const char* from_user = std::getenv("ASAN_OPTIONS");
  const std::string all = std::string(options_with_ours()) + ":" + (from_user ? from_user : "");
  const std::string key = std::string(name) + "=";
  const std::size_t found = all.rfind(key);
  if (found == std::string::npos) return std::nullopt;
  const char* value = all.c_str() + found + key.size();
  return has_prefix(value, "true") || has_prefix(value, "yes") ? 1 : std::atoi(value);
}

}  // namespace emu::shim
