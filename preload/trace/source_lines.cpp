// libdw is loaded here, late. Linked in, it would bring its compression libraries into every program.
#include "preload/trace/source_lines.h"

#include <elfutils/libdw.h>
#include <fcntl.h>

#include "libemu/base/format.h"
#include "preload/memory/call_sites.h"
#include "preload/runtime/loaded_objects.h"
#include "preload/runtime/real.h"
#include "preload/runtime/runtime.h"

#define LIBDW(function) reinterpret_cast<decltype(&::function)>(dlsym(library_, #function))

namespace emu::shim {

SourceLines::SourceLines() : library_(EMU_REAL(dlopen)("libdw.so.1", RTLD_NOW | RTLD_LOCAL)) {
  if (!library_)
    notice(format("the trace names no source lines: {}.\nInstall libdw, of elfutils.", dlerror()));
}

SourceLine SourceLines::find(const CodeLocation& place) {
  if (!library_ || !place.object) return {};
  const auto [entry, is_new] = opened_.try_emplace(place.object);
  if (is_new) {
    const char* path = place.object->path.empty() ? "/proc/self/exe" : place.object->path.c_str();
    entry->second = LIBDW(dwarf_begin)(open(path, O_RDONLY | O_CLOEXEC), DWARF_C_READ);
  }
  if (!entry->second) return {};

  // dwarf_addrdie() needs a table of addresses, which Clang leaves out.
  const auto next_unit = LIBDW(dwarf_get_units);
  const auto covers = LIBDW(dwarf_haspc);
  Dwarf_Die root;
  for (Dwarf_CU* unit = nullptr;
       next_unit(entry->second, unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    if (covers(&root, place.offset) != 1) continue;
    Dwarf_Line* row = LIBDW(dwarf_getsrc_die)(&root, place.offset);
    const char* file = row ? LIBDW(dwarf_linesrc)(row, nullptr, nullptr) : nullptr;
    if (int line = 0; file && LIBDW(dwarf_lineno)(row, &line) == 0) return {file, line};
  }
  return {};
}

}  // namespace emu::shim
