// How C++ exceptions and backtraces find the unwinding tables of an address. The loader knows nothing of
// copied images. GCC's runtime asks the first of these if it was built with glibc 2.35 or later, and
// otherwise the second.
#include <link.h>

#include "preload/core/interposing.h"
#include "preload/image/privatization/privatization.h"

using namespace emu::shim;

namespace {

// The beginning of glibc's struct dl_find_object.
struct FoundObject {
  unsigned long long flags;
  char* map_start;
  char* map_end;
  link_map* map;
  char* unwinding_index;
};

using Visit = int (*)(dl_phdr_info*, std::size_t, void*);

}  // namespace

EMU_EXPORT int find_object_for_rank(void* address, FoundObject* result) asm("_dl_find_object");
int find_object_for_rank(void* address, FoundObject* result) {
  const void* original = original_address(address);
  if (EMU_REAL_SYMBOL(int(const void*, FoundObject*), "_dl_find_object")(original, result) != 0) return -1;
  const std::ptrdiff_t shift = static_cast<const char*>(address) - static_cast<const char*>(original);
  for (char** field : {&result->map_start, &result->map_end, &result->unwinding_index})
    if (*field) *field += shift;
  return 0;
}

EMU_EXPORT int dl_iterate_phdr(Visit visit, void* state) {
  struct Visitor {
    Visit visit;
    void* state;
  } visitor{visit, state};
  const auto visit_copy = [](dl_phdr_info* object, std::size_t size, void* outer) {
    dl_phdr_info copy = *object;
    const std::ptrdiff_t shift = distance_to_copy_of(object->dlpi_phdr);
    copy.dlpi_addr += shift;
    copy.dlpi_phdr =
        reinterpret_cast<const ElfW(Phdr)*>(reinterpret_cast<const char*>(object->dlpi_phdr) + shift);
    return static_cast<Visitor*>(outer)->visit(&copy, size, static_cast<Visitor*>(outer)->state);
  };
  return EMU_REAL(dl_iterate_phdr)(visit_copy, &visitor);
}
