#include "libemu/mpi/io/storage.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "libemu/base/error.h"
#include "libemu/mpi/error.h"

namespace emu::mpi {
namespace {

Seconds busy_until = 0;

ErrorClass class_of(int error) {
  switch (error) {
    case EACCES: return ErrorClass::Access;
    case ENOENT: return ErrorClass::NoSuchFile;
    case EEXIST: return ErrorClass::FileExists;
    case EROFS: return ErrorClass::ReadOnly;
    case ENOSPC: return ErrorClass::NoSpace;
    case EDQUOT: return ErrorClass::Quota;
    case ENAMETOOLONG:
    case EISDIR:
    case ENOTDIR:
    case ELOOP: return ErrorClass::BadFile;
    default: return ErrorClass::Io;
  }
}

[[noreturn]] void raise_failure(const char* verb, const std::string& path, int error = errno) {
  raise(class_of(error), "cannot {} '{}': {}", verb, path, std::strerror(error));
}

std::string absolute(const std::string& path) {
  std::array<char, PATH_MAX> directory;
  if (path.starts_with('/') || !getcwd(directory.data(), directory.size())) return path;
  return format("{}/{}", directory.data(), path);
}

}  // namespace

void use_storage(Job& job, Bytes size) {
  const StorageSpec& storage = job.platform.storage;
  if (size > 0) {
    job.engine.catch_up();
    busy_until = std::max(busy_until, job.clock()) + static_cast<double>(size) / storage.bandwidth;
    job.rest(busy_until - job.clock(), CauseObserver::Cost::Storage);
  }
  job.rest(storage.latency, CauseObserver::Cost::Storage);
}

void delete_file(Job& job, const std::string& path) {
  use_storage(job);
  job.engine.catch_up();
  if (unlink(path.c_str()) != 0) raise_failure("delete", path);
}

HostFile::HostFile(Job& job, const std::string& path, int open_flags) : path_(absolute(path)) {
  use_storage(job);
  job.engine.catch_up();
  descriptor_ = open(path.c_str(), open_flags | O_CLOEXEC, 0666);
  if (descriptor_ >= 0) return;
  // Real ranks would each have a limit of their own, so the program must not be told that it failed.
  if (errno == EMFILE)
    throw ResourceError(
        format("cannot open '{}': the ranks share one limit on open files. Raise it with ulimit -n.", path));
  raise_failure("open", path);
}

HostFile::~HostFile() { close(descriptor_); }

Bytes HostFile::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) raise_failure("examine", path_);
  return status.st_size;
}

Bytes HostFile::read(Bytes offset, std::byte* data, Bytes size) const {
  Bytes done = 0;
  while (done < size) {
    const Bytes length = TEMP_FAILURE_RETRY(pread(descriptor_, data + done, size - done, offset + done));
    if (length < 0) raise_failure("read", path_);
    if (length == 0) break;
    done += length;
  }
  return done;
}

void HostFile::write(Bytes offset, const std::byte* data, Bytes size) const {
  for (Bytes done = 0; done < size;) {
    const Bytes length = TEMP_FAILURE_RETRY(pwrite(descriptor_, data + done, size - done, offset + done));
    if (length < 0) raise_failure("write", path_);
    done += length;
  }
}

void HostFile::resize(Bytes size) const {
  if (ftruncate(descriptor_, size) != 0) raise_failure("resize", path_);
}

void HostFile::preallocate(Bytes size) const {
  if (size == 0) return;
  if (const int error = posix_fallocate(descriptor_, 0, size)) raise_failure("preallocate", path_, error);
}

void HostFile::flush() const {
  // EINVAL comes from a device such as /dev/null, which has nothing to flush.
  if (fdatasync(descriptor_) != 0 && errno != EINVAL) raise_failure("flush", path_);
}

}  // namespace emu::mpi
