// A profiling library defines MPI_Send and calls PMPI_Send, and counts on coming before MPICH in the loader's
// order. The shim is preloaded, so it comes before everything. We could rebind the calls ourselves, but the
// loader does it better: with the library moved to the front of LD_PRELOAD, even dlsym(RTLD_NEXT) works. No
// constructor of the program's has run yet, so nobody can tell that it started twice.
#include "preload/driver/linkage.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <set>

#include "launcher/program.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/bindings/mpich/abi.h"
#include "preload/core/messages.h"
#include "preload/image/loaded_objects.h"

namespace emu::shim {
namespace {

std::string own_file() { return std::filesystem::read_symlink("/proc/self/exe"); }

// MPICH's Fortran and C++ libraries import every function, whether or not the program uses it.
bool is_language_binding(const LoadedObject& object) {
  return std::ranges::any_of(std::array{"libmpichfort.so", "libmpichcxx.so", "libmpifort.so", "libmpicxx.so"},
                             [&](const char* name) { return object.soname.starts_with(name); });
}

bool is_hidden_by_shim(const LoadedObject& object) {
  const LoadedObject* shim = object_at(reinterpret_cast<void*>(&is_hidden_by_shim));
  return std::ranges::any_of(object.symbols(), [&](const ElfW(Sym) & symbol) {
    const char* name = object.name_of(symbol);
    return symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
           std::string_view(name).starts_with("MPI") && shim->contains(dlsym(RTLD_DEFAULT, name));
  });
}

bool defines_mpi_functions(const LoadedObject& object) {
  return std::ranges::any_of(object.symbols(), [&](const ElfW(Sym) & symbol) {
    return symbol.st_shndx != SHN_UNDEF && std::string_view(object.name_of(symbol)).starts_with("MPI_");
  });
}

// The libraries that the loader would search before MPICH, had we preloaded nothing.
std::vector<const LoadedObject*> ahead_of_mpich(std::span<LoadedObject> objects) {
  std::vector<const LoadedObject*> ahead;
  const std::string preload = std::getenv("LD_PRELOAD") ? std::getenv("LD_PRELOAD") : "";
  for (std::size_t begin = 0, end = 0; begin < preload.size(); begin = end + 1) {
    end = std::min(preload.find_first_of(": ", begin), preload.size());
    void* handle =
        end > begin ? dlopen(preload.substr(begin, end - begin).c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    link_map* map = nullptr;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) continue;
    const auto found = std::ranges::find(objects, map->l_ld, &LoadedObject::dynamic);
    if (found != objects.end() && !is_mpich_library(found->soname)) ahead.push_back(&*found);
  }
  for (const LoadedObject* object : dependencies_of_executable(objects)) {
    if (is_mpich_library(object->soname)) break;
    if (!std::ranges::count(ahead, object)) ahead.push_back(object);
  }
  return ahead;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

// PMPI_Send_c, mpi_send_ and mpi_send_f08ts_large_ become mpi_send_c, mpi_send and mpi_send_c.
std::string in_any_language(std::string_view symbol) {
  std::string name = lower_case(symbol.substr(symbol.starts_with('P') || symbol.starts_with('p') ? 1 : 0));
  const auto strip = [&](std::string_view suffix) {
    const bool found = name.ends_with(suffix);
    if (found) name.resize(name.size() - suffix.size());
    return found;
  };
  while (strip("_")) continue;
  const bool large = strip("_large");
  if (!strip("_f08ts")) strip("_f08");
  return large ? name + "_c" : name;
}

std::set<std::string_view> unsupported_imports(const LoadedObject& object) {
  std::set<std::string> imported, defined;
  for (const ElfW(Sym) & symbol : object.symbols()) {
    const std::string_view name = object.name_of(symbol);
    if (name.starts_with("MPI") || name.starts_with("PMPI") || name.starts_with("mpi") ||
        name.starts_with("pmpi"))
      (symbol.st_shndx == SHN_UNDEF ? imported : defined).insert(in_any_language(name));
  }
  std::set<std::string_view> found;
  if (imported.empty()) return found;
  for (const std::string_view function : unsupported_functions()) {
    // A profiling library imports whatever it wraps, which says nothing about the program.
    const std::string name = lower_case(function);
    if (imported.contains(name) && !defined.contains(name)) found.insert(function);
  }
  return found;
}

}  // namespace

void refuse_other_mpi() {
  std::vector<LoadedObject> objects = scan_loaded_objects();
  for (const LoadedObject* object : dependencies_of_executable(objects)) {
    if (is_open_mpi_library(object->soname)) refuse_open_mpi(own_file());
    if (object->soname.starts_with("libmpi_abi.so"))
      throw InputError(
          format("cannot run {}: it is built for the standard ABI of MPI 5 ({}), and emurun has only MPICH's "
                 "own. Rebuild it with mpicc, without -mpi_abi.",
                 own_file(), object->soname));
  }
  inspect_program(own_file());
}

void put_profiling_libraries_first(char** arguments) {
  std::vector<LoadedObject> objects = scan_loaded_objects();
  std::string first;
  const LoadedObject* hidden = nullptr;
  for (const LoadedObject* object : ahead_of_mpich(objects)) {
    if (is_language_binding(*object) || !defines_mpi_functions(*object)) continue;
    if (is_hidden_by_shim(*object)) hidden = object;
    // LD_PRELOAD has no escapes, but the loader can search for the library as it did before.
    const bool plain = object->path.find_first_of(" :$") == std::string::npos;
    first += (plain ? object->path : object->path.substr(object->path.rfind('/') + 1)) + ":";
  }
  dlerror();  // a failed look-up is not the program's to find
  if (!hidden) return;

  const std::string preload = std::getenv("LD_PRELOAD") ? std::getenv("LD_PRELOAD") : "";
  if (preload.starts_with(first))
    throw InputError(
        format("cannot put {} ahead of emurun's MPI. Move it to a path without spaces, colons or "
               "dollar signs.",
               hidden->path));
  setenv("LD_PRELOAD", (first + preload).c_str(), 1);
  execv(own_file().c_str(), arguments);
  throw InputError(
      format("cannot start {} again with {} ahead of emurun's MPI: {}. Check that it still exists.",
             own_file(), hidden->path, std::strerror(errno)));
}

void warn_of_unsupported_imports() {
  for (const LoadedObject& object : loaded_objects()) {
    if (!object.is_private || is_language_binding(object)) continue;
    std::string names;
    for (const std::string_view name : unsupported_imports(object))
      names += format("{}{}", names.empty() ? "" : ", ", name);
    if (!names.empty())
      notice(format("warning: {} imports {}, which emurun does not support; a call would stop the run.",
                    object.path.empty() ? "the program" : object.path, names));
  }
}

}  // namespace emu::shim
