#include "preload/observers/offline/lesson_sources.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdlib>
#include <set>
#include <utility>

#include "libemu/base/format.h"
#include "libemu/base/whole_file.h"
#include "preload/core/measure.h"
#include "preload/core/run.h"
#include "preload/image/loaded_objects.h"
#include "preload/libc/streams/input_guard.h"
#include "replay/emulator.h"

namespace emu::shim {
namespace {

auto& sources = *new std::set<std::string>;
std::atomic_flag sources_in_use;  // a rank's threads may open files too

void note_source(int descriptor) {
  if ((syscall(SYS_fcntl, descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY) return;
  char path[PATH_MAX];
  const long length =
      syscall(SYS_readlink, format("/proc/self/fd/{}", descriptor).c_str(), path, sizeof path);
  if (length <= 0) return;
  while (sources_in_use.test_and_set()) syscall(SYS_sched_yield);
  sources.emplace(path, length);
  sources_in_use.clear();
}

}  // namespace

void watch_lesson_sources() {
  if (std::getenv(EMU_LESSON_VARIABLE)) on_opened_file = note_source;
}

void write_lesson_sources() {
  if (!std::exchange(on_opened_file, nullptr)) return;
  for (const LoadedObject& object : loaded_objects()) sources.insert(object.path);
  std::string text;
  for (const std::string& path : sources) text += path + '\0';
  write_whole_file(settings().record + "/sources", text);
  const double speed = settings().compute == ComputeMode::Measure ? speed_of_real_core() : 0;
  write_whole_file(settings().record + "/timing", format("{} {:d}\n", speed, has_asked_for_scaled_time));
}

}  // namespace emu::shim
