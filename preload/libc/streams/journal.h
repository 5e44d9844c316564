// What a process that is not emulated has done to its files and standard streams. If it turns out to be the
// MPI program, it starts again as ranks (process/restart.h), and none of that may count twice.
//
// The notes are taken on any thread and in signal handlers, so they neither lock nor allocate.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "preload/libc/streams/repeated.h"

namespace emu::shim {

// Until then, and in a forked child, the notes below do nothing.
void open_journal();
bool journal_is_open();

// Made before a call that may create a file, or open one for writing.
class FileChange {
 public:
  FileChange(int folder, const char* path, int open_flags);
  void note_success() const;

 private:
  int folder_;
  int flags_;
  const char* path_ = nullptr;  // null if there is nothing to note
  bool existed_ = false;
};

// A real call. Made from std::ref(), it allocates nothing.
using Change = std::function<int()>;

int with_removal(int folder, const char* path, const Change& remove);
int with_creation(int folder, const char* path, const Change& create);
int with_move(int from_folder, const char* from, int to_folder, const char* to, const Change& move);

void note_connection();
void note_written(int descriptor, const void* data, ssize_t size);
void note_read(int descriptor, const void* data, ssize_t size);

// Closes the journal, puts the standard descriptors back, and removes what the process has added to the file
// system, if that cannot lose data. Throws InputError.
struct Undone {
  Transferred transferred;
  std::vector<std::string> lasting;  // what is not undone, as in "removed x"
};
Undone undo_journal(bool has_started_children);

}  // namespace emu::shim
