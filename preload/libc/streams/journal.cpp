#include "preload/libc/streams/journal.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstring>
#include <span>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/libc/resources/descriptor_owners.h"
#include "preload/libc/streams/stdio_state.h"

namespace emu::shim {
namespace {

struct FileFacts {
  FileId id;
  mode_t mode = 0;
  off_t size = 0;
};

// Of the descriptor itself if there is no path.
FileFacts facts_of(int descriptor, const char* path = "", int flags = AT_EMPTY_PATH) {
  const int programs_errno = errno;
  struct stat status {};
  fstatat(descriptor, path, &status, flags);
  errno = programs_errno;
  return {{status.st_dev, status.st_ino}, status.st_mode, status.st_size};
}

FileFacts facts_of_name(int folder, const char* path) { return facts_of(folder, path, AT_SYMLINK_NOFOLLOW); }

struct Deed {
  enum class Kind : char { None, Created, Appended, Overwritten, Removed, Moved };

  std::atomic<Kind> kind;  // set last
  bool appends;
  FileId file;
  off_t former_size;
  std::atomic<off_t> written;
  const char* path;
};

struct StandardStream {
  FileId file;
  int kept = -1;
  off_t offset = -1;  // -1 if it cannot seek
  std::atomic<std::size_t> lines, letters;
};

// Only the pages in use take memory.
struct Journal {
  std::array<StandardStream, 3> standard;
  std::atomic<std::size_t> deed_count, path_bytes, input_bytes;
  std::atomic<bool> overflowed, connected;
  std::array<Deed, 4096> deeds;
  std::array<char, std::size_t{1} << 20> paths;
  std::array<char, std::size_t{64} << 20> input;

  std::span<Deed> used() { return std::span(deeds).first(std::min(deed_count.load(), deeds.size())); }
};

std::atomic<Journal*> open_one = nullptr;

// The process may change its working folder, so the name is made absolute. Null if there is no room.
const char* keep_path(Journal& journal, int folder, const char* path) {
  std::array<char, PATH_MAX> start{};
  if (*path != '/') {
    std::array<char, 32> link{};
    std::to_chars(stpcpy(link.data(), "/proc/self/fd/"), &link.back(), folder);
    const int programs_errno = errno;
    const ssize_t length =
        readlink(folder == AT_FDCWD ? "/proc/self/cwd" : link.data(), start.data(), start.size() - 2);
    errno = programs_errno;
    if (length <= 0) return nullptr;
    start[length] = '/';
  }
  const std::size_t size = std::strlen(start.data()) + std::strlen(path) + 1;
  const std::size_t place = journal.path_bytes.fetch_add(size);
  if (place + size > journal.paths.size()) return nullptr;
  stpcpy(stpcpy(&journal.paths[place], start.data()), path);
  return &journal.paths[place];
}

void add_deed(Journal& journal, Deed::Kind kind, int folder, const char* path, const FileFacts& facts,
              bool appends = false) {
  const char* kept = journal.overflowed ? nullptr : keep_path(journal, folder, path);
  const std::size_t place = kept ? journal.deed_count++ : journal.deeds.size();
  if (place >= journal.deeds.size()) {
    journal.overflowed = true;
    return;
  }
  Deed& deed = journal.deeds[place];
  deed.appends = appends;
  deed.file = facts.id;
  deed.former_size = facts.size;
  deed.path = kept;
  deed.kind = kind;
}

// The one that tells how the process came by the file, or null.
Deed* deed_about(Journal& journal, FileId file) {
  for (Deed& deed : journal.used())
    if ((deed.kind == Deed::Kind::Created || deed.kind == Deed::Kind::Appended) && deed.file == file)
      return &deed;
  return nullptr;
}

// Says whether the process had made the file itself.
bool strike_off(Journal& journal, FileId file) {
  Deed* deed = deed_about(journal, file);
  return deed && deed->kind.exchange(Deed::Kind::None) == Deed::Kind::Created;
}

std::string describe(const Deed& deed) {
  constexpr std::array kVerbs = {"", "created", "appended to", "overwritten", "removed", "renamed"};
  return format("{} {}", kVerbs[static_cast<std::size_t>(deed.kind.load())], deed.path);
}

enum class Trace { None, Removable, Lasting };

// What another process has appended meanwhile must not be lost.
Trace trace_of(const Deed& deed) {
  if (deed.kind == Deed::Kind::None) return Trace::None;
  const bool is_new = deed.kind == Deed::Kind::Created;
  if (!is_new && deed.kind != Deed::Kind::Appended) return Trace::Lasting;
  const FileFacts now = is_new ? facts_of_name(AT_FDCWD, deed.path) : facts_of(AT_FDCWD, deed.path, 0);
  if (now.id != deed.file || (!is_new && now.size == deed.former_size)) return Trace::None;
  return !deed.appends || now.size == deed.former_size + deed.written ? Trace::Removable : Trace::Lasting;
}

// Once anything is lost for good, what the process has written may be the only copy of it. Then all stays.
std::vector<std::string> undo_deeds(Journal& journal, bool has_started_children) {
  std::vector<std::string> lasting;
  if (has_started_children) lasting.emplace_back("started a child process");
  if (journal.connected) lasting.emplace_back("made a connection");
  if (journal.overflowed) lasting.emplace_back("changed thousands of files");
  std::vector<const Deed*> removable;
  std::size_t overwritten = 0;
  for (const Deed& deed : journal.used()) {
    const Trace trace = trace_of(deed);
    if (trace == Trace::Removable) removable.push_back(&deed);
    if (trace == Trace::Lasting) lasting.push_back(describe(deed));
    overwritten += deed.kind == Deed::Kind::Overwritten;
  }
  // The ranks will only overwrite those again.
  if (removable.empty() && lasting.size() == overwritten) return {};

  const bool is_safe = lasting.empty();
  std::ranges::reverse(removable);
  for (const Deed* deed : removable)
    if (!is_safe || (deed->kind == Deed::Kind::Created ? std::remove(deed->path)
                                                       : truncate(deed->path, deed->former_size)) != 0)
      lasting.push_back(describe(*deed));
  return lasting;
}

// A pipe is held by its name only, so that its reader sees the end when the process closes it.
void keep_standard(StandardStream& stream, int standard) {
  constexpr int kFirstKept = 512;  // above the small numbers that programs pick for dup2()
  const FileFacts facts = facts_of(standard);
  stream.file = facts.id;
  stream.offset = S_ISREG(facts.mode) ? lseek(standard, 0, SEEK_CUR) : -1;
  const int held =
      S_ISFIFO(facts.mode) ? open(format("/proc/self/fd/{}", standard).c_str(), O_PATH) : standard;
  stream.kept = fcntl(held, F_DUPFD_CLOEXEC, std::min(kFirstKept, getdtablesize() / 2));
  if (held != standard) close(held);
}

void restore_standard(const StandardStream& stream, int standard) {
  if (facts_of(standard).id == stream.file) return;
  close(standard);
  if (stream.file == FileId{}) return;
  const FileFacts facts = facts_of(stream.kept);
  const int access = standard == STDIN_FILENO ? O_RDONLY : O_WRONLY;
  const int source = S_ISFIFO(facts.mode)
                         ? open(format("/proc/self/fd/{}", stream.kept).c_str(), access | O_NONBLOCK)
                         : stream.kept;
  if (facts.id != stream.file || dup2(source, standard) < 0)
    throw InputError(format("it has closed descriptor {}, which the ranks need", standard));
  if (source != stream.kept) fcntl(standard, F_SETFL, 0);
}

void close_journal_in_child() {
  if (const Journal* journal = open_one.exchange(nullptr))
    for (const StandardStream& stream : journal->standard)
      if (facts_of(stream.kept).id == stream.file) close(stream.kept);
}

}  // namespace

void open_journal() {
  const int programs_errno = errno;
  // Without room for it the process still works as a wrapper.
  if (auto* journal = static_cast<Journal*>(mmap(nullptr, sizeof(Journal), PROT_READ | PROT_WRITE,
                                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
      journal != MAP_FAILED) {
    for (int standard = 0; standard < std::ssize(journal->standard); ++standard)
      keep_standard(journal->standard[standard], standard);
    intercept_stdio();
    pthread_atfork(nullptr, nullptr, close_journal_in_child);
    open_one = journal;
  }
  errno = programs_errno;
}

bool journal_is_open() { return open_one != nullptr; }

FileChange::FileChange(int folder, const char* path, int open_flags) : folder_(folder), flags_(open_flags) {
  if (!open_one || ((open_flags & O_ACCMODE) == O_RDONLY && !(open_flags & O_CREAT))) return;
  path_ = path;
  existed_ = facts_of_name(folder, path).id != FileId{};
}

void FileChange::note_success() const {
  Journal* journal = open_one;
  if (!journal || !path_) return;
  const FileFacts facts = facts_of(folder_, path_, 0);
  const bool appends = flags_ & O_APPEND;
  const Deed::Kind kind = !existed_                        ? Deed::Kind::Created
                          : appends && !(flags_ & O_TRUNC) ? Deed::Kind::Appended
                                                           : Deed::Kind::Overwritten;
  const Deed* known = existed_ ? deed_about(*journal, facts.id) : nullptr;
  if (S_ISREG(facts.mode) && !(known && (known->kind == Deed::Kind::Created || known->kind == kind)))
    add_deed(*journal, kind, folder_, path_, facts, appends);
}

int with_removal(int folder, const char* path, const Change& remove) {
  Journal* journal = open_one;
  if (!journal) return remove();
  const FileFacts facts = facts_of_name(folder, path);
  const int result = remove();
  if (result == 0 && !strike_off(*journal, facts.id))
    add_deed(*journal, Deed::Kind::Removed, folder, path, facts);
  return result;
}

int with_creation(int folder, const char* path, const Change& create) {
  const int result = create();
  if (Journal* journal = open_one; journal && result == 0)
    add_deed(*journal, Deed::Kind::Created, folder, path, facts_of_name(folder, path));
  return result;
}

int with_move(int from_folder, const char* from, int to_folder, const char* to, const Change& move) {
  Journal* journal = open_one;
  if (!journal) return move();
  const FileFacts moved = facts_of_name(from_folder, from);
  const FileFacts replaced = facts_of_name(to_folder, to);
  if (const int result = move(); result != 0) return result;
  const bool name_is_new = replaced.id == FileId{} || strike_off(*journal, replaced.id);
  if (!strike_off(*journal, moved.id) || S_ISDIR(moved.mode))
    add_deed(*journal, Deed::Kind::Moved, from_folder, from, moved);
  else
    add_deed(*journal, name_is_new ? Deed::Kind::Created : Deed::Kind::Overwritten, to_folder, to, moved);
  return 0;
}

void note_connection() {
  if (Journal* journal = open_one) journal->connected = true;
}

void note_written(int descriptor, const void* data, ssize_t size) {
  Journal* journal = open_one;
  if (!journal || size <= 0) return;
  const FileId file = facts_of(descriptor).id;
  if (Deed* deed = deed_about(*journal, file)) deed->written += size;
  if (descriptor != STDOUT_FILENO && descriptor != STDERR_FILENO) return;
  for (const int output : {descriptor, STDOUT_FILENO, STDERR_FILENO}) {
    StandardStream& stream = journal->standard[output];
    if (stream.file != file) continue;
    const std::string_view text(static_cast<const char*>(data), size);
    const std::size_t whole = text.rfind('\n') + 1;  // 0 if there is none
    stream.lines += std::ranges::count(text, '\n');
    stream.letters = (whole == 0 ? stream.letters.load() : 0) + text.size() - whole;
    return;
  }
}

void note_read(int descriptor, const void* data, ssize_t size) {
  Journal* journal = descriptor == STDIN_FILENO && size > 0 ? open_one.load() : nullptr;
  if (!journal) return;
  const StandardStream& input = journal->standard[STDIN_FILENO];
  if (input.offset >= 0 || journal->input_bytes > journal->input.size() ||
      facts_of(descriptor).id != input.file)
    return;
  const std::size_t place = journal->input_bytes.fetch_add(size);
  if (place + size <= journal->input.size()) std::memcpy(&journal->input[place], data, size);
}

Undone undo_journal(bool has_started_children) {
  Journal& journal = *open_one.exchange(nullptr);
  for (int standard = 0; standard < std::ssize(journal.standard); ++standard)
    restore_standard(journal.standard[standard], standard);
  const auto& [input, output, errors] = journal.standard;
  if (journal.input_bytes > journal.input.size())
    throw InputError(
        format("it has read more than {} MiB of its standard input", journal.input.size() >> 20));
  if (input.offset >= 0) lseek(STDIN_FILENO, input.offset, SEEK_SET);

  return {{{journal.input.data(), journal.input_bytes},
           {{{output.lines, output.letters}, {errors.lines, errors.letters}}}},
          undo_deeds(journal, has_started_children)};
}

}  // namespace emu::shim
