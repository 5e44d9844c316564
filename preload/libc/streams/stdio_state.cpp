#include "preload/libc/streams/stdio_state.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>

#include "preload/core/per_rank.h"
#include "preload/libc/streams/descriptors.h"
#include "preload/libc/streams/journal.h"
#include "preload/libc/streams/lines.h"
#include "preload/libc/waits/channels.h"

// Exported by glibc, but no longer declared in its headers.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
extern FILE* _IO_list_all;
ssize_t _IO_file_read(FILE*, void*, ssize_t);
ssize_t _IO_file_write(FILE*, const void*, ssize_t);
off64_t _IO_file_seek(FILE*, off64_t, int);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace emu::shim {
namespace {

// Sizes within glibc's libio.
constexpr std::size_t kFileSize = sizeof(FILE) + sizeof(void*);  // its table of methods follows it
constexpr std::size_t kLockSize = 16;
constexpr std::size_t kLargestWideData = 312;
constexpr std::size_t kMethodCount = 21;
// From 2.40 on, a link back to the FILE before it in the list of open ones. It was unused until then.
constexpr std::size_t kBackLink = offsetof(FILE, _mode) - sizeof(void*);

std::size_t wide_data_size() {
  return strverscmp(gnu_get_libc_version(), "2.30") < 0 ? kLargestWideData : 232;
}

class FileImage {
 public:
  void save(const FILE& file) {
    std::memcpy(file_.data(), &file, kFileSize);
    std::memcpy(lock_.data(), file._lock, kLockSize);
  }
  void restore(FILE& file) const {
    std::memcpy(static_cast<void*>(&file), file_.data(), kFileSize);
    std::memcpy(file._lock, lock_.data(), kLockSize);
  }
  void save_wide(const FILE& file) { std::memcpy(wide_.data(), file._wide_data, wide_data_size()); }
  void restore_wide(FILE& file) const { std::memcpy(file._wide_data, wide_.data(), wide_data_size()); }

  // Any input or output orients the stream; all else shows in the flags, the buffer, the links or the lock.
  bool matches(const FILE& file) const {
    const auto& saved = *reinterpret_cast<const FILE*>(file_.data());
    return file._mode == saved._mode && file._flags == saved._flags &&
           file._IO_buf_base == saved._IO_buf_base && file._chain == saved._chain &&
           std::memcmp(reinterpret_cast<const std::byte*>(&file) + kBackLink, &file_[kBackLink],
                       sizeof(void*)) == 0 &&
           std::memcmp(file._lock, lock_.data(), kLockSize) == 0;
  }

 private:
  alignas(FILE) std::array<std::byte, kFileSize> file_{};
  std::array<std::byte, kLockSize> lock_{};
  std::array<std::byte, kLargestWideData> wide_{};
};

// Programs may assign to stdout and its like.
struct Variables {
  std::array<FILE*, 3> standard{};
  FILE* open_files = nullptr;

  static Variables current() { return {{stdin, stdout, stderr}, _IO_list_all}; }
  bool are_current() const {
    return standard[0] == stdin && standard[1] == stdout && standard[2] == stderr &&
           open_files == _IO_list_all;
  }
  void restore() const {
    stdin = standard[0];
    stdout = standard[1];
    stderr = standard[2];
    _IO_list_all = open_files;
  }
};

Variables new_variables;
std::array<FileImage, 3> new_files;

struct RankStdio {
  Variables variables = new_variables;
  std::array<std::unique_ptr<FileImage>, 3> files;  // null while as new
};
PerRank<RankStdio> rank_stdio;

[[gnu::noinline]] void put_away(int rank) {
  if (!new_variables.are_current()) {
    rank_stdio->variables = Variables::current();
    new_variables.restore();
  } else if (RankStdio* own = rank_stdio.find(rank)) {
    own->variables = new_variables;
  }
  for (std::size_t i = 0; i < new_files.size(); ++i) {
    FILE& file = *new_variables.standard[i];
    if (new_files[i].matches(file)) {
      if (RankStdio* own = rank_stdio.find(rank)) own->files[i].reset();
      continue;
    }
    std::unique_ptr<FileImage>& image = rank_stdio->files[i];
    if (!image) image = std::make_unique<FileImage>();
    image->save(file);
    if (file._mode > 0) {
      image->save_wide(file);
      new_files[i].restore_wide(file);
    }
    new_files[i].restore(file);
  }
}

void save_stdio(int rank) {
  const auto is_new = [](std::size_t i) { return new_files[i].matches(*new_variables.standard[i]); };
  if (rank_stdio.find(rank) || !new_variables.are_current() || !is_new(0) || !is_new(1) || !is_new(2))
    put_away(rank);
}

void restore_stdio(int rank) {
  const RankStdio* own = rank_stdio.find(rank);
  if (!own) return;
  own->variables.restore();
  for (std::size_t i = 0; i < new_files.size(); ++i) {
    if (!own->files[i]) continue;
    FILE& file = *new_variables.standard[i];
    own->files[i]->restore(file);
    if (file._mode > 0) own->files[i]->restore_wide(file);
  }
}

ssize_t read_file(FILE* file, void* data, ssize_t size) {
  if (is_denied_input(file->_fileno)) return 0;
  if (const ssize_t count = read_repeated_input(file->_fileno, data, size)) return count;
  show_prompt(file->_fileno);
  const ssize_t count = read_for_rank(file->_fileno, data, size, [=](int, void* rest, std::size_t left) {
    return _IO_file_read(file, rest, static_cast<ssize_t>(left));
  });
  note_read(file->_fileno, data, count);
  return count;
}

ssize_t write_file(FILE* file, const void* data, ssize_t size) {
  const std::optional<int> output = shared_output(file->_fileno);
  if (!output) {
    const ssize_t written =
        std::max<ssize_t>(0, on_channel(EMU_WAIT_CALL("write"), file->_fileno, POLLOUT,
                                        [=] { return _IO_file_write(file, data, size); }));
    if (written < size) file->_flags |= _IO_ERR_SEEN;
    note_written(file->_fileno, data, written);
    return written;
  }
  if (write_lines(*output, {static_cast<const char*>(data), static_cast<std::size_t>(size)}) >= 0)
    return size;
  file->_flags |= _IO_ERR_SEEN;
  return 0;
}

off64_t seek_file(FILE* file, off64_t offset, int whence) {
  if (!is_denied_input(file->_fileno) && !shared_output(file->_fileno)) {
    const off64_t place = _IO_file_seek(file, offset, whence);
    if (whence != SEEK_CUR) after_question(EMU_WAIT_CALL("fseek"), place * 31 + file->_fileno);
    return place;
  }
  errno = ESPIPE;
  return -1;
}

// stdio reaches the kernel without passing through the write() that we export, and refuses a FILE whose
// table of methods is not one of its own. So we change its own.
template <typename Method>
void replace_method(Method* original, Method* replacement) {
  for (const char* table : {"_IO_file_jumps", "_IO_wfile_jumps"}) {
    auto** methods = static_cast<Method**>(dlsym(RTLD_NEXT, table));
    Method** slot = std::find(methods, methods + kMethodCount, original);
    EMU_ASSERT(slot != methods + kMethodCount);
    const std::size_t in_page = reinterpret_cast<std::uintptr_t>(slot) % getpagesize();
    mprotect(reinterpret_cast<char*>(slot) - in_page, in_page + sizeof(void*), PROT_READ | PROT_WRITE);
    *slot = replacement;
  }
}

}  // namespace

void intercept_stdio() {
  replace_method(_IO_file_read, read_file);
  replace_method(_IO_file_write, write_file);
  replace_method(_IO_file_seek, seek_file);
}

void prepare_stdio() {
  intercept_stdio();
  setvbuf(stdout, nullptr, _IONBF, 0);  // as MPICH does; it also spares each rank a buffer
  new_variables = Variables::current();
  for (std::size_t i = 0; i < new_files.size(); ++i) {
    new_files[i].save(*new_variables.standard[i]);
    new_files[i].save_wide(*new_variables.standard[i]);
  }
  add_switch_hook({save_stdio, restore_stdio});
}

void flush_open_files() {
  for (FILE* file = _IO_list_all; file; file = file->_chain) {
    if (ftrylockfile(file) != 0) continue;
    if (__fpending(file) > 0) fflush_unlocked(file);
    funlockfile(file);
  }
}

bool has_used_stdio(int rank) { return rank_stdio.find(rank) != nullptr; }

}  // namespace emu::shim
