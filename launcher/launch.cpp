#include "launcher/launch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <sstream>

#include "launcher/handover.h"
#include "launcher/mpi_libraries.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "replay/emulator.h"

namespace emu {
namespace {

namespace fs = std::filesystem;

constexpr const char* kShimName = "libemu-preload.so";

bool is_executable(const fs::path& file) {
  return access(file.c_str(), X_OK) == 0 && fs::is_regular_file(file);
}

// Both places are relative to this program, so a build tree or an installed prefix can be moved.
fs::path find_library(const fs::path& in_build_tree) {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  fs::path built = (folder / in_build_tree).lexically_normal();
  fs::path installed = (folder / EMURUN_LIBDIR_FROM_BINDIR / "emurun" / built.filename()).lexically_normal();
  if (access(installed.c_str(), R_OK) == 0) return installed;
  if (access(built.c_str(), R_OK) == 0) return built;
  throw InputError(
      format("cannot read {} or {}. Build or install emurun again.", installed.string(), built.string()));
}

// The loader's variables split at spaces, colons or semicolons, expand $LIB and the like, and have no
// escapes. Such a path is reached through a descriptor that the program inherits.
std::string preloadable_name(const fs::path& library) {
  if (library.string().find_first_of(" :;$") == std::string::npos) return library;
  constexpr int kAboveShellRedirections = 100;
  const int descriptor = fcntl(open(library.c_str(), O_RDONLY | O_CLOEXEC), F_DUPFD, kAboveShellRedirections);
  if (descriptor < 0) {
    throw InputError(
        format("cannot preload {}: {}. Move emurun to a path without spaces, colons or dollar signs.",
               library.string(), std::strerror(errno)));
  }
  return format("/proc/self/fd/{}", descriptor);
}

const char* remedy_for_exec(int cause) {
  switch (cause) {
    case E2BIG: return "Shorten the arguments to less than 128 KiB in all.";
    case ENOENT: return "The file exists, so check the interpreter or loader that it names.";
    default: return "Name a program built for this machine, or a script that starts with #!.";
  }
}

void make_trace_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    throw InputError(
        format("cannot make the folder {} for the trace: {}. Name a folder that you can write in.",
               folder.string(), error.message()));
}

bool exceeds_cores(const RunSpec& spec) {
  std::map<HostId, int> ranks_on;
  for (const HostId host : spec.host_of_rank) ++ranks_on[host];
  return std::ranges::any_of(ranks_on, [&](const auto& host) {
    return host.second > spec.platform.cores_for(host.first, host.second);
  });
}

}  // namespace

fs::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (access(name.c_str(), F_OK) != 0) {
      const int cause = errno;
      throw InputError(
          format("cannot run {}: {}. Check the path{}.", name, std::strerror(cause),
                 name.starts_with('/') ? "" : ", which starts from " + fs::current_path().string()));
    }
    if (!is_executable(name)) {
      throw InputError(
          format("cannot run {}: it is not an executable file. Name the program, or use chmod +x.", name));
    }
    return name;
  }
  const char* path = std::getenv("PATH");
  // The added colon keeps a last empty entry, which means the current folder.
  std::istringstream folders(format("{}:", path != nullptr ? path : "/bin:/usr/bin"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_executable(fs::path(folder) / name)) return fs::path(folder) / name;
  }
  throw InputError(format("cannot find the program \"{}\" in PATH. {}", name,
                          is_executable(name) ? format("Write ./{} for the one in this folder.", name)
                                              : "Check its name, or give its path."));
}

void preload_shim(RunSpec& spec) {
  Settings& settings = spec.settings;
  const fs::path shim = find_library(fs::path("../preload") / kShimName);
  settings.aliases = preloadable_name(shim.parent_path() / "libraries");
  std::string preload = preloadable_name(shim);
  if (!settings.record.empty()) {
    if (settings.placement.ranks_per_core > 1 || exceeds_cores(spec))
      throw InputError(
          "--record would take a rank's time off its core for computation. Record without "
          "--ranks-per-core and with no more ranks on a host than cores, and let the replay share them.");
    make_trace_folder(settings.record);
  }
  if (const char* theirs = std::getenv("LD_PRELOAD")) {
    settings.user_preload = theirs;
    preload += format(":{}", theirs);
  }
  setenv("LD_PRELOAD", preload.c_str(), 1);
  const char* library_path = std::getenv("LD_LIBRARY_PATH");
  settings.user_has_library_path = library_path != nullptr;
  const std::string rest = library_path && *library_path ? format(":{}", library_path) : "";
  setenv("LD_LIBRARY_PATH", (settings.aliases + rest).c_str(), 1);
  hand_over(spec);
}

void preload_recorder(const fs::path& folder, std::string_view library) {
  const fs::path libraries = find_library(fs::path("../preload") / kShimName).parent_path() / "libraries";
  const fs::path recorder = libraries / recorder_for(library);
  if (!fs::is_regular_file(recorder)) throw InputError(kNoRecorder);
  make_trace_folder(folder);
  std::string preload = preloadable_name(recorder);
  if (const char* theirs = std::getenv("LD_PRELOAD")) preload += format(":{}", theirs);
  setenv("LD_PRELOAD", preload.c_str(), 1);
  setenv(EMU_RECORD_VARIABLE, folder.c_str(), 1);
}

void become(const fs::path& program, std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  execv(program.c_str(), arguments.data());
  const int cause = errno;
  throw InputError(
      format("cannot run {}: {}. {}", program.string(), std::strerror(cause), remedy_for_exec(cause)));
}

}  // namespace emu
