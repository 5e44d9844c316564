// The working directory and the file creation mask. Directories are remembered by name: a descriptor for each
// rank would exceed the usual limit.
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <string>

#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/libc/process/state.h"

using namespace emu::shim;

namespace {

// Empty if it has been removed.
std::string working_directory() {
  std::array<char, PATH_MAX> path;
  return getcwd(path.data(), path.size()) ? path.data() : "";
}

// A process may outlive its directory. Relative names must then fail, and not land in another rank's.
void return_to(const std::string& path) {
  if (EMU_REAL(chdir)(path.c_str()) == 0) return;
  std::string removed = P_tmpdir "/emurun-XXXXXX";
  if (!mkdtemp(removed.data()) || EMU_REAL(chdir)(removed.c_str()) != 0 || rmdir(removed.c_str()) != 0)
    fail(kStatusFailure, emu::format("cannot return to the working directory '{}', nor replace it: {}.", path,
                                     std::strerror(errno)));
}

struct Directory {
  // The first rank to move is still in it.
  static const std::string& initial() {
    static const auto& path = *new std::string(working_directory());
    return path;
  }

  Directory() { initial(); }

  void leave() {
    path = working_directory();
    if (path != initial()) return_to(initial());
  }

  void enter() const {
    if (path != initial()) return_to(path);
  }

  std::string path;
};

struct CreationMask {
  void leave() { other = EMU_REAL(umask)(other); }
  void enter() { leave(); }

  mode_t other = 0;  // the initial mask while the rank runs, and the rank's meanwhile
  bool is_set = false;
};

}  // namespace

EMU_EXPORT int chdir(const char* path) noexcept {
  if (in_rank()) swapped_state<Directory>();
  return EMU_REAL(chdir)(path);
}

EMU_EXPORT int fchdir(int descriptor) noexcept {
  if (in_rank()) swapped_state<Directory>();
  return EMU_REAL(fchdir)(descriptor);
}

EMU_EXPORT mode_t umask(mode_t mask) noexcept {
  const mode_t previous = EMU_REAL(umask)(mask);
  if (!in_rank()) return previous;
  if (auto& state = swapped_state<CreationMask>(); !std::exchange(state.is_set, true)) state.other = previous;
  return previous;
}
