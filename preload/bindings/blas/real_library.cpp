#include "preload/bindings/blas/real_library.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "launcher/settings.h"
#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"
#include "preload/image/loaded_objects.h"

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

// Under any of the names that builds of OpenBLAS give it.
void* openblas_function(void* library, std::string_view name) {
  for (const char* prefix : {"", "scipy_"})
    for (const char* suffix : {"", "64_"})
      if (void* function = dlsym(library, format("{}openblas_{}{}", prefix, name, suffix).c_str()))
        return function;
  return nullptr;
}

// Built for OpenMP, OpenBLAS uses the team of the rank that calls it, if ranks have an OpenMP runtime each.
bool uses_threads_of_rank(void* library = RTLD_NEXT) {
  constexpr int kOpenMp = 2;
  const auto kind = reinterpret_cast<int (*)()>(openblas_function(library, "get_parallel"));
  const void* runtime = dlsym(library, "omp_get_max_threads");
  return kind && kind() == kOpenMp && std::ranges::any_of(loaded_objects(), [&](const LoadedObject& object) {
           return object.is_private && object.contains(runtime);
         });
}

void set_blas_threads(int count) {
  if (emulating() && !uses_threads_of_rank()) count = 1;
  reinterpret_cast<void (*)(int)>(find_real_routine("openblas_set_num_threads"))(count);
}

}  // namespace

void keep_blas_on_one_core() {
  static std::size_t seen = 0;
  for (; seen < loaded_objects().size(); ++seen) {
    const LoadedObject& object = loaded_objects()[seen];
    void* library = object.is_private ? nullptr : dlopen(object.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    void* setter =
        library && !object.contains(&seen) ? openblas_function(library, "set_num_threads") : nullptr;
    if (setter && object.contains(setter) && !uses_threads_of_rank(library))
      reinterpret_cast<void (*)(int)>(setter)(1);
  }
  dlerror();  // a failed look-up is not the program's to find
}

void* find_real_routine(const char* symbol) {
  std::optional<EmulatorScope> scope;
  if (in_application()) scope.emplace();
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

EMU_EXPORT void openblas_set_num_threads(int count) { emu::shim::set_blas_threads(count); }
EMU_EXPORT void openblas_set_num_threads_(const int* count) { emu::shim::set_blas_threads(*count); }
