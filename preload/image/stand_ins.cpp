#include "preload/image/stand_ins.h"

#include <dlfcn.h>

#include <atomic>
#include <filesystem>
#include <utility>
#include <vector>

#include "launcher/mpi_libraries.h"
#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"

namespace emu::shim {
namespace {

namespace fs = std::filesystem;

std::string* folder_of_stand_ins = nullptr;

std::string path_of_stand_in(std::string_view name) { return format("{}/{}", *folder_of_stand_ins, name); }

// Once a library is loaded, the loader searches no folder for another with its SONAME.
void load_stand_ins() {
  static std::atomic<bool> loaded = false;
  if (loaded) return;
  for (const std::string_view name : {kMpichLibrary, {"libmpi.so.12"}, kOpenMpiLibrary, kStandardLibrary})
    EMU_REAL(dlopen)(path_of_stand_in(name).c_str(), RTLD_LAZY | RTLD_LOCAL);
  loaded = true;
}

// Where the loader would look for a bare name, apart from its cache.
std::vector<fs::path> searched_folders() {
  void* program = EMU_REAL(dlopen)(nullptr, RTLD_LAZY);
  Dl_serinfo sizes;
  dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes);
  std::vector<Dl_serinfo> room(sizes.dls_size / sizeof sizes + 1, sizes);
  dlinfo(program, RTLD_DI_SERINFO, room.data());
  std::vector<fs::path> folders;
  for (const Dl_serpath& folder : std::span(+room.front().dls_serpath, sizes.dls_cnt))
    folders.emplace_back(folder.dls_name);
  return folders;
}

// libmpi.so is a link to a file such as libmpi.so.40.30.4, whose name begins with the SONAME.
std::string soname_behind(const fs::path& path) {
  std::error_code missing;
  std::string name = fs::canonical(path, missing).filename();
  if (const std::size_t version = name.find(".so."); version != std::string::npos)
    name.resize(std::min(name.size(), name.find('.', version + 4)));
  return name;
}

std::string likely_soname(const fs::path& path) {
  if (!stand_in_for(path.filename().native()).empty()) return path.filename();
  if (path.has_parent_path()) return soname_behind(path);
  for (const fs::path& folder : searched_folders())
    if (std::string name = soname_behind(folder / path); !name.empty()) return name;
  return "";
}

}  // namespace

void use_stand_ins_from(std::string folder) { folder_of_stand_ins = new std::string(std::move(folder)); }

std::string missed_stand_in(const LoadedObject& object) {
  const std::string_view name = stand_in_for(object.soname);
  std::error_code missing;
  if (name.empty() || fs::equivalent(object.path, path_of_stand_in(object.soname), missing)) return "";
  return path_of_stand_in(fs::exists(path_of_stand_in(object.soname), missing) ? object.soname : name);
}

std::string path_to_open(const char* path) {
  if (!folder_of_stand_ins) return path;
  load_stand_ins();
  if (!fs::path(path).filename().native().starts_with("libmpi")) return path;
  const std::string soname = likely_soname(path);
  return stand_in_for(soname).empty() ? path : path_of_stand_in(stand_in_for(soname));
}

void refuse_real_mpi(void* library) {
  if (!folder_of_stand_ins || !library) return;
  // Open MPI's Fortran library has the second. A profiling library, or a stub for serial runs, has neither.
  for (const char* function : {"PMPI_Init", "ompi_init_f"}) {
    Dl_info found{};
    if (const void* address = dlsym(library, function); !address || dladdr(address, &found) == 0) continue;
    std::error_code missing;
    if (fs::equivalent(fs::path(found.dli_fname).parent_path(), *folder_of_stand_ins, missing)) continue;
    const std::string ours = path_of_stand_in(likely_soname(found.dli_fname));
    fail(kStatusBadInput,
         format("the program has loaded the real MPI library {}, which emurun could not replace.\n{}",
                found.dli_fname,
                fs::is_regular_file(ours, missing)
                    ? format("Put {} in LD_PRELOAD.", ours)
                    : "Use a build that is linked with the shared library of MPICH or Open MPI."));
  }
  dlerror();  // a failed look-up is not the program's to find
}

}  // namespace emu::shim
