// The program's dealings with the dynamic loader.
//
// A library is loaded once, for the first rank that asks, and stays. It must be privatized after the loader
// has relocated it and before any constructor has run. The loader offers no hook there, but the start-up code
// of every library does: it calls __gmon_start__, if anything defines that.
//
// The loader knows nothing of copied images, so addresses are converted on the way in and out.
#include "preload/image/privatization/loader_calls.h"

#include <dlfcn.h>

#include <cstring>
#include <utility>

#include "preload/core/adopted_threads.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/core/sides.h"
#include "preload/image/first_constructors.h"
#include "preload/image/privatization/imports.h"
#include "preload/image/privatization/initialization.h"
#include "preload/image/privatization/loader_errors.h"
#include "preload/image/privatization/privatization.h"
#include "preload/image/stand_ins.h"

// Calls function(a, b, c) so that it returns through `ret_instruction`, and takes that for its caller.
extern "C" [[gnu::visibility("hidden")]] void* emu_call_through(const void* a, std::uintptr_t b,
                                                                const void* c, void* function,
                                                                const void* ret_instruction);
asm(R"(
  .pushsection .text
  .type emu_call_through, @function
emu_call_through:
  lea 1f(%rip), %rax
  push %rax
  push %r8
  jmp *%rcx
1:
  ret
  .popsection
)");

namespace emu::shim {
namespace {

auto& loading_hooks = *new std::vector<void (*)()>;
bool adoption_is_due = false;
std::vector<const LoadedObject*>* adopted = nullptr;

// Search paths, $ORIGIN and RTLD_NEXT depend on who calls, which the loader tells by the return address.
template <typename Function, typename Second>
void* call_as(const void* caller, Function* function, const void* a, Second b, const void* c = nullptr) {
  constexpr int kRet = 0xc3;
  const void* ret_instruction = rawmemchr(original_address(caller), kRet);
  return emu_call_through(a, (std::uintptr_t)b, c, reinterpret_cast<void*>(function), ret_instruction);
}

void adopt_new_objects() {
  if (!std::exchange(adoption_is_due, false)) return;
  for (const LoadedObject* object : record_new_objects()) adopted->push_back(object);
}

const LoadedObject* object_of(void* handle) {
  link_map* map = nullptr;
  return dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? object_at(map->l_ld) : nullptr;
}

// In a process that is not emulated, or not yet. The shim comes here too.
void* open_as_usual(const void* caller, const char* name, int flags) {
  if (!name || detail::side == detail::Side::Emulator) return call_as(caller, EMU_REAL(dlopen), name, flags);
  void* handle = call_as(caller, EMU_REAL(dlopen), path_to_open(name).c_str(), flags);
  refuse_real_mpi(handle);
  return handle;
}

void* dlsym_in_copy(void* handle, const char* name) {
  return address_for_rank(call_as(__builtin_return_address(0), &dlsym, handle, name));
}

void* dlvsym_in_copy(void* handle, const char* name, const char* version) {
  return address_for_rank(call_as(__builtin_return_address(0), &dlvsym, handle, name, version));
}

int dladdr_in_copy(const void* address, Dl_info* info) {
  const int found = dladdr(original_address(address), info);
  if (found) {
    info->dli_fbase = address_for_rank(info->dli_fbase);
    info->dli_saddr = address_for_rank(info->dli_saddr);
  }
  return found;
}

template <typename Function>
std::uintptr_t number(Function* function) {
  return reinterpret_cast<std::uintptr_t>(function);
}

}  // namespace

void* open_for_rank(const void* caller, const char* name, int flags) {
  const EmulatorScope scope;
  std::vector<const LoadedObject*> newly_private;
  const std::size_t known = loaded_objects().size();
  // A shared library's constructor is not the rank's: it must get libc's own services.
  detail::side = detail::Side::Outside;
  const std::string path = path_to_open(name);
  adopted = &newly_private;
  adoption_is_due = true;
  // A copy cannot bind its functions on first use.
  const int bound_flags =
      may_copy_libraries() || (flags & RTLD_DEEPBIND) != 0 ? (flags & ~RTLD_LAZY) | RTLD_NOW : flags;
  void* handle = call_as(caller, EMU_REAL(dlopen), path.c_str(), bound_flags | RTLD_NODELETE);
  const bool is_bound = handle != nullptr;
  if (!handle && bound_flags != flags && !must_copy_libraries())
    handle = call_as(caller, EMU_REAL(dlopen), path.c_str(), flags | RTLD_NODELETE);
  detail::side = detail::Side::Emulator;
  keep_loader_error();
  if (handle) adopt_new_objects();
  adoption_is_due = false;
  if (!handle) return nullptr;
  refuse_real_mpi(handle);

  const LoadedObject* library = object_of(handle);
  if (library) promote_dependencies(*library, newly_private);
  for (const LoadedObject* object : newly_private) redirect_imports(*object, (flags & RTLD_DEEPBIND) != 0);
  try {
    privatize_more(newly_private, is_bound);
  } catch (const std::runtime_error& error) {
    fail(kStatusFailure, error.what());
  }
  if (library) prepare_library_for_rank(*library);
  if (loaded_objects().size() != known)
    for (const auto hook : loading_hooks) hook();
  dlerror();  // a failed look-up is not the program's to find
  return handle;
}

void after_loading(void (*hook)()) { loading_hooks.push_back(hook); }

std::uintptr_t loader_call_for_copies(std::uintptr_t function) {
  if (function == number(dlsym)) return number(dlsym_in_copy);
  if (function == number(dlvsym)) return number(dlvsym_in_copy);
  return function == number(dladdr) ? number(dladdr_in_copy) : function;
}

}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT void __gmon_start__() {
  construct_shim_if_late();
  adopt_new_objects();
}

EMU_EXPORT void* dlopen(const char* path, int flags) noexcept {
  const void* caller = __builtin_return_address(0);
  if (path && !(flags & RTLD_NOLOAD)) become_actor();
  if (!path || !in_application()) return open_as_usual(caller, path, flags);
  // As with Python's ctypes. A look-up in libc itself would go past our clocks.
  if (const std::string_view name = path;
      name == "libc.so.6" || name == "librt.so.1" || name == "libpthread.so.0")
    return handle_of_shim();
  void* handle = open_for_rank(caller, path, flags);
  if (const LoadedObject* library = handle ? object_of(handle) : nullptr) run_constructors_of(*library);
  return handle;
}
