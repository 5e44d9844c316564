// libdw is loaded here, late. Linked in, it would bring its compression libraries into every program.
#include "preload/image/stacks/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

#include <cstdlib>
#include <span>

#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/image/loaded_objects.h"
#include "preload/image/stacks/call_sites.h"

#define LIBDW(function) reinterpret_cast<decltype(&::function)>(dlsym(library_, #function))

namespace emu::shim {
namespace {

std::vector<SourceLine> with_callers(void* library_, Dwarf_Die& unit, Dwarf_Addr address,
                                     const SourceLine& innermost) {
  std::vector<SourceLine> lines{innermost};
  Dwarf_Files* files = nullptr;
  Dwarf_Die* lexical = nullptr;
  if (LIBDW(dwarf_getsrcfiles)(&unit, &files, nullptr) != 0 ||
      LIBDW(dwarf_getscopes)(&unit, address, &lexical) <= 0)
    return lines;
  // Those scopes go on to where an inlined function was defined; these, to where it was called.
  Dwarf_Die* scopes = nullptr;
  const int count = LIBDW(dwarf_getscopes_die)(lexical, &scopes);
  for (Dwarf_Die& scope : std::span(scopes, count > 0 ? count : 0)) {
    if (LIBDW(dwarf_tag)(&scope) != DW_TAG_inlined_subroutine) continue;
    const auto number = [&](unsigned name) {
      Dwarf_Attribute attribute;
      Dwarf_Word value = 0;
      LIBDW(dwarf_formudata)(LIBDW(dwarf_attr)(&scope, name, &attribute), &value);
      return value;
    };
    const char* function = LIBDW(dwarf_diename)(&scope);
    const char* file = LIBDW(dwarf_filesrc)(files, number(DW_AT_call_file), nullptr, nullptr);
    if (!function || !file) break;
    lines.back().inlined = function;
    lines.push_back({file, static_cast<int>(number(DW_AT_call_line))});
  }
  std::free(scopes);
  std::free(lexical);
  return lines;
}

}  // namespace

SourceLines::SourceLines(const char* user) : library_(EMU_REAL(dlopen)("libdw.so.1", RTLD_NOW | RTLD_LOCAL)) {
  if (!library_)
    notice(format("{} names no source lines: {}.\nInstall libdw, of elfutils.", user, dlerror()));
}

SourceLine SourceLines::find(const CodeLocation& place) {
  const std::vector<SourceLine> lines = find_with_callers(place);
  return lines.empty() ? SourceLine{} : lines.front();
}

std::vector<SourceLine> SourceLines::find_with_callers(const CodeLocation& place) {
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
    if (int line = 0; file && LIBDW(dwarf_lineno)(row, &line) == 0)
      return with_callers(library_, root, place.offset, {file, line});
  }
  return {};
}

}  // namespace emu::shim
