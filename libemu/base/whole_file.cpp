#include "libemu/base/whole_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/inputs.h"

namespace emu {
namespace {

constexpr std::size_t kDraftBufferBytes = std::size_t{1} << 20;

// Negative where the file system has no such files, as on NFS.
int open_nameless_beside(const std::string& path) {
  return open((path.substr(0, path.rfind('/') + 1) + ".").c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
}

}  // namespace

std::string cannot_write(const std::string& path) {
  return format("cannot write {}: {}. Choose a file in a folder that exists, is writable and has room.", path,
                std::strerror(errno));
}

// The draft lies beside the file, because a rename cannot cross file systems. Until it is whole it has no
// name, so that even SIGKILL leaves nothing.
WholeFile::WholeFile(std::string path, WriteComplaint complaint)
    : path_(std::move(path)),
      draft_path_(draft_of(path_)),
      complaint_(complaint),
      file_(open_nameless_beside(path_)) {
  if (file_ < 0) file_ = open(draft_path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  check(file_ >= 0);
}

WholeFile::~WholeFile() {
  if (file_ >= 0) close(file_);
  unlink(draft_path_.c_str());
}

void WholeFile::write(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() >= kDraftBufferBytes) flush();
}

void WholeFile::flush() {
  check(write_all(file_, buffer_.data(), buffer_.size()));
  buffer_.clear();
}

void WholeFile::complete_draft() {
  flush();
  struct stat status {};
  check(fstat(file_, &status) == 0);
  if (status.st_nlink == 0) {
    unlink(draft_path_.c_str());
    check(linkat(AT_FDCWD, format("/proc/self/fd/{}", file_).c_str(), AT_FDCWD, draft_path_.c_str(),
                 AT_SYMLINK_FOLLOW) == 0);
  }
  check(close(std::exchange(file_, -1)) == 0);
}

void WholeFile::publish() {
  complete_draft();
  const bool is_input = input_at(path_) != nullptr;
  const std::string name = is_input ? format("{}.{}.new", path_, getpid()) : path_;
  check(std::rename(draft_path_.c_str(), name.c_str()) == 0);
  if (is_input)
    throw InputError(
        format("an output would overwrite {}, which was read during the run, so it is in {} instead.\n"
               "Name another file next time.",
               path_, name));
}

void WholeFile::check(bool succeeded) const {
  if (!succeeded) throw InputError(complaint_(path_));
}

void write_whole_file(const std::string& path, std::string_view contents) {
  WholeFile file(path);
  file.write(contents);
  file.publish();
}

void check_writable(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode)) {
      throw InputError(
          format("cannot write {}: it is a folder, a device or a pipe. Name a regular file.", path));
    }
    if (access(path.c_str(), W_OK) != 0) {
      throw InputError(format("cannot write {}: it is read-only. Name another file.", path));
    }
  }
  WholeFile trial(path);
  trial.write("\n");
  trial.complete_draft();
}

std::string draft_of(const std::string& path) { return format("{}.{}.part", path, getpid()); }

bool write_all(int file, const void* data, std::size_t size) {
  for (const auto* next = static_cast<const char*>(data); size > 0;) {
    const ssize_t written = ::write(file, next, size);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return false;
    next += written;
    size -= written;
  }
  return true;
}

}  // namespace emu
