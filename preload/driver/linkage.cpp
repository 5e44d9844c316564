// A DT_RPATH comes before LD_LIBRARY_PATH, so a program that has one gets the real MPI library. We then start
// it again with ours preloaded. No constructor of the program's has run yet, so nobody can tell that it
// started twice.
//
// A profiling library defines MPI_Send and calls PMPI_Send, and counts on coming before MPI in the loader's
// order. So it is preloaded too, and even dlsym(RTLD_NEXT) works.
#include "preload/driver/linkage.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <set>
#include <utility>

#include "launcher/mpi_libraries.h"
#include "launcher/program.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/bindings/abi/adoption.h"
#include "preload/core/messages.h"
#include "preload/image/loaded_objects.h"
#include "preload/image/stand_ins.h"
#include "preload/libc/process/restart.h"

namespace emu::shim {
namespace {

std::string own_file() { return std::filesystem::read_symlink("/proc/self/exe"); }

bool defines_mpi_functions(const LoadedObject& object) {
  return std::ranges::any_of(object.symbols(), [&](const ElfW(Sym) & symbol) {
    const std::string_view name = object.name_of(symbol);
    return symbol.st_shndx != SHN_UNDEF && (name.starts_with("MPI_") || name.starts_with("mpi_"));
  });
}

bool has_symbol(const LoadedObject& object, std::string_view name) {
  return std::ranges::any_of(object.symbols(),
                             [&](const ElfW(Sym) & symbol) { return object.name_of(symbol) == name; });
}

bool is_fortran_library_of_intel(const LoadedObject& object) {
  return object.soname.starts_with("libmpifort") && has_symbol(object, "impi_malloc");
}

// Our Fortran library replaces some of its functions, and so must come before it.
bool is_f08_library_of_open_mpi_6(const LoadedObject& object) {
  return object.soname.starts_with("libmpi_usempif08") && has_symbol(object, "ompi_waitall_wrapper_f08");
}

// LD_PRELOAD has no escapes, but the loader can search for the library as it did before.
std::string as_preloaded(const LoadedObject& object) {
  const bool plain = object.path.find_first_of(" :$") == std::string::npos;
  return plain ? object.path : object.path.substr(object.path.rfind('/') + 1);
}

// The library that has the code, if ours of this name is only an alias.
std::string code_behind(const LoadedObject& object, std::span<LoadedObject> all, const std::string& folder) {
  if (object.soname != kMpichLibrary && mpi_library_like(object.soname) == kMpichLibrary)
    return format("{}/{}", folder, kMpichLibrary);
  if (!object.soname.starts_with("libmpifort") || object.needed.empty() || defines_mpi_functions(object))
    return "";
  const LoadedObject* real = find_object(all, object.needed.front());
  return real ? as_preloaded(*real) : "";
}

// Empty if the program has our libraries already.
std::string more_to_preload(const std::string& folder) {
  std::vector<LoadedObject> objects = scan_loaded_objects();
  std::string profilers, stand_ins, behind_aliases;
  bool is_past_mpi = false;
  for (const LoadedObject* object : dependencies_of_executable(objects)) {
    if (const std::string ours = missed_stand_in(*object); !ours.empty()) stand_ins += ":" + ours;
    if (is_fortran_library_of_intel(*object)) stand_ins += format(":{}/libemu-intel.so", folder);
    if (is_f08_library_of_open_mpi_6(*object)) stand_ins += format(":{}/{}", folder, kOpenMpiFortranLibrary);
    is_past_mpi |= is_mpi_library(object->soname);
    if (const std::string code = code_behind(*object, objects, folder); !code.empty())
      behind_aliases += ":" + code;
    if (is_mpi_library(object->soname) || is_language_binding(object->soname)) continue;
    if (!defines_mpi_functions(*object)) continue;
    // The loader searches what an alias needs only after the libraries beside it, which would overtake MPI.
    if (is_past_mpi)
      stand_ins += std::exchange(behind_aliases, "");
    else
      profilers += ":" + as_preloaded(*object);
  }
  return stand_ins.empty() ? "" : profilers + stand_ins;
}

std::string recorder_in(const std::string& folder) {
  std::vector<LoadedObject> objects = scan_loaded_objects();
  std::vector<std::string_view> sonames = {library_before_restart()};
  for (const LoadedObject* object : dependencies_of_executable(objects)) sonames.push_back(object->soname);
  for (const std::string_view soname : sonames)
    if (std::string path = format("{}/{}", folder, recorder_for(mpi_library_like(soname)));
        std::filesystem::is_regular_file(path))
      return path;
  throw InputError(format("--record: {}", kNoRecorder));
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

void refuse_unfit_program() { inspect_program(own_file()); }

void restart_with_own_libraries(char** arguments, const Settings& settings) {
  const std::string preload = std::getenv("LD_PRELOAD") ? std::getenv("LD_PRELOAD") : "";
  const auto unless_preloaded = [&](const std::string& paths) {
    return preload.find(paths.substr(paths.rfind(':') + 1)) == std::string::npos ? paths : "";
  };
  // A real library whose name we have no file for stays, behind ours.
  const std::string more = unless_preloaded(more_to_preload(settings.aliases));
  const std::string recorder = settings.record.empty() ? "" : unless_preloaded(recorder_in(settings.aliases));
  if (more.empty() && recorder.empty()) return;
  setenv("LD_PRELOAD", (recorder + (recorder.empty() ? "" : ":") + preload + more).c_str(), 1);
  execv(own_file().c_str(), arguments);
  throw InputError(
      format("cannot start {} again with emurun's MPI preloaded: {}. Check that it still exists.", own_file(),
             std::strerror(errno)));
}

void warn_of_unsupported_imports() {
  for (const LoadedObject& object : loaded_objects()) {
    if (!object.is_private || is_language_binding(object.soname)) continue;
    std::string names;
    for (const std::string_view name : unsupported_imports(object))
      names += format("{}{}", names.empty() ? "" : ", ", name);
    if (!names.empty())
      notice(format("warning: {} imports {}, which emurun does not support; a call would stop the run.",
                    object.path.empty() ? "the program" : object.path, names));
  }
}

}  // namespace emu::shim
