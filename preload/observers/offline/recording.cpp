#include "preload/observers/offline/recording.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "launcher/settings.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/inputs.h"
#include "preload/core/run.h"
#include "preload/observers/offline/lesson_sources.h"
#include "preload/observers/offline/recorded_places.h"
#include "replay/emulator.h"

namespace emu::shim {
namespace {

std::string& unfinished = *new std::string;
long process = 0;

std::string file_of(int rank, const std::string& folder) { return format("{}/rank-{}.txt", folder, rank); }

[[noreturn]] void complain(const std::string& path) {
  throw InputError(format("cannot write {}: {}.\nRecord into a writable folder with enough room.", path,
                          std::strerror(errno)));
}

void remove_files() {
  for (int rank = 0; rank < settings().ranks; ++rank) unlink(file_of(rank, unfinished).c_str());
}

}  // namespace

// The name is always the same, so the next recording clears what SIGKILL has left.
void start_recording() {
  unfinished = settings().record + "/" EMU_UNFINISHED_FOLDER;
  process = syscall(SYS_getpid);
  watch_lesson_sources();
  if (mkdir(unfinished.c_str(), 0777) == 0) return;
  if (errno != EEXIST) complain(unfinished);
  remove_files();
}

const std::string& unfinished_recording() { return unfinished; }

// A replay starts from rank 0's file, which is missing while the others are a mixture of two runs.
void keep_recording() {
  for (int rank = 0; rank < settings().ranks; ++rank)
    if (const Input* input = input_at(file_of(rank, settings().record)))
      throw InputError(
          format("the recording would overwrite {}, which was read during the run.\nName another folder.",
                 input->path));
  add_recorded_sources(file_of(0, unfinished));
  unlink(file_of(0, settings().record).c_str());
  for (int rank = settings().ranks; rank-- > 0;) {
    const std::string file = file_of(rank, settings().record);
    if (std::rename(file_of(rank, unfinished).c_str(), file.c_str()) == 0) continue;
    if (errno != ENOENT) complain(file);
    unlink(file.c_str());  // the rank never reached MPI_Init
  }
  write_lesson_sources();
  discard_recording();
}

void discard_recording() {
  if (unfinished.empty() || syscall(SYS_getpid) != process) return;
  if (rmdir(unfinished.c_str()) != 0) {
    remove_files();
    rmdir(unfinished.c_str());
  }
  process = 0;
}

bool has_earlier_recording() { return access(file_of(0, settings().record).c_str(), F_OK) == 0; }

}  // namespace emu::shim
