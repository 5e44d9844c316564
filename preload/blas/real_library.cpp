#include "preload/blas/real_library.h"

#include <dlfcn.h>
#include <link.h>

#include <string>
#include <vector>

#include "libemu/base/format.h"
#include "preload/runtime/runtime.h"

namespace emu::shim {
namespace {

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* list) {
        if (*object->dlpi_name) static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

const void* library_of(const void* address) {
  Dl_info info{};
  dladdr(address, &info);
  return info.dli_fbase;
}

}  // namespace

void* find_real_routine(const char* symbol) {
  const EmulatorScope scope;
  if (void* routine = dlsym(RTLD_NEXT, symbol)) return routine;

  // A plug-in's calls come to us, but RTLD_NEXT does not see the BLAS that was opened privately with it.
  const void* shim = library_of(reinterpret_cast<const void*>(&loaded_libraries));
  for (const std::string& path : loaded_libraries()) {
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    void* routine = dlsym(library, symbol);
    // The handle stays open, so that the routine outlives a dlclose() of the plug-in.
    if (routine && library_of(routine) != shim) return routine;
    dlclose(library);
  }
  fail(kStatusBadInput,
       format("the program calls {}, but no loaded library defines it.\nLink it with a BLAS library.",
              symbol));
}

}  // namespace emu::shim
