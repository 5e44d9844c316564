#include "preload/libc/streams/input_guard.h"

#include <fcntl.h>
#include <link.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "launcher/wrapper.h"
#include "libemu/base/inputs.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"

namespace emu::shim {
namespace {

struct InputGuard {
  std::vector<ReplacedFile> files;
  std::string refusal_mark;  // empty without a wrapper
  long process = syscall(SYS_getpid);

  std::atomic_flag has_children;
  std::atomic<int> watcher = -1;
  std::vector<int> watches;                 // of each file
  std::vector<std::atomic<bool>> was_read;  // likewise
};

InputGuard* input_guard = nullptr;

[[noreturn]] void refuse_read(const ReplacedFile& file, std::string_view use) {
  // A script may carry on after this process, and start the program all the same.
  if (!input_guard->refusal_mark.empty()) mkdir(input_guard->refusal_mark.c_str(), 0700);
  fail(kStatusBadInput, overwrite_refusal(file, use));
}

void stop_if_wrapper_was_refused() {
  if (!input_guard->refusal_mark.empty() && access(input_guard->refusal_mark.c_str(), F_OK) == 0)
    fail(kStatusBadInput, "stopping, so that no output replaces that input.");
}

// The loader does not open files through us.
const ReplacedFile* replaced_code() {
  const ReplacedFile* found = nullptr;
  const auto look = [](dl_phdr_info* object, std::size_t, void* result) -> int {
    const ReplacedFile*& file = *static_cast<const ReplacedFile**>(result);
    if (struct stat status{}; stat(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", &status) == 0)
      file = find_replaced(input_guard->files, status);
    return file != nullptr;
  };
  if (!input_guard->files.empty()) dl_iterate_phdr(look, &found);
  return found;
}

// A forked child would take the events away from the emulator.
bool is_guarding_process() {
  return emulating() && !input_guard->files.empty() && syscall(SYS_getpid) == input_guard->process;
}

// Returns one of the files that were read since the last call.
const ReplacedFile* take_watched_reads() {
  const ReplacedFile* file = nullptr;
  const int programs_errno = errno;
  for (inotify_event event; syscall(SYS_read, input_guard->watcher.load(), &event, sizeof event) > 0;) {
    if (!(event.mask & (IN_ACCESS | IN_CLOSE_NOWRITE))) continue;
    for (std::size_t i = 0; i < input_guard->files.size(); ++i) {
      if (input_guard->watches[i] != event.wd) continue;
      input_guard->was_read[i] = true;
      file = &input_guard->files[i];
    }
  }
  errno = programs_errno;
  return file;
}

}  // namespace

void guard_inputs(std::vector<ReplacedFile> files, const std::string& ticket) {
  const std::size_t count = files.size();
  input_guard = new InputGuard{.files = std::move(files),
                               .refusal_mark = ticket.empty() ? "" : refusal_mark_of(ticket),
                               .watches = std::vector<int>(count),
                               .was_read = std::vector<std::atomic<bool>>(count)};
  stop_if_wrapper_was_refused();
  if (const ReplacedFile* file = replaced_code()) refuse_read(*file, "is the program or a library of it");
  check_opened_file(STDIN_FILENO);
}

void check_opened_file(int descriptor) {
  if (!input_guard || descriptor < 0) return;
  const int programs_errno = errno;
  if (on_opened_file) on_opened_file(descriptor);
  errno = programs_errno;
  if (input_guard->files.empty()) return;
  struct stat status {};
  const ReplacedFile* file =
      syscall(SYS_fstat, descriptor, &status) == 0 ? find_replaced(input_guard->files, status) : nullptr;
  if (const int flags = file ? fcntl(descriptor, F_GETFL) : O_PATH;
      (flags & O_ACCMODE) != O_WRONLY && !(flags & O_PATH))
    refuse_read(*file, emulating() ? "the program reads" : "the program's wrapper reads");
  errno = programs_errno;
}

void watch_reads_of_children() {
  constexpr int kWatcherDescriptor = 512;  // above the small numbers that programs pick for dup2()
  if (!is_guarding_process()) return;
  if (input_guard->has_children.test_and_set()) {
    take_watched_reads();
    return;
  }
  const int created = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  if (created < 0) return notice("inotify is used up, so an output may replace a file that a child reads.");
  for (std::size_t i = 0; i < input_guard->files.size(); ++i)
    input_guard->watches[i] = inotify_add_watch(created, input_guard->files[i].path.c_str(),
                                                IN_ACCESS | IN_CLOSE_NOWRITE | IN_ONESHOT);
  input_guard->watcher = fcntl(created, F_DUPFD_CLOEXEC, std::min(kWatcherDescriptor, getdtablesize() / 2));
  syscall(SYS_close, created);
}

void check_reads_of_child() {
  if (!is_guarding_process()) return;
  if (const ReplacedFile* file = take_watched_reads()) refuse_read(*file, "a child of the program reads");
}

void note_unseen_reads() {
  stop_if_wrapper_was_refused();
  if (const ReplacedFile* file = replaced_code()) note_input(file->path, "library");
  take_watched_reads();
  for (std::size_t i = 0; i < input_guard->files.size(); ++i)
    if (input_guard->was_read[i]) note_input(input_guard->files[i].path, "file");
}

}  // namespace emu::shim
