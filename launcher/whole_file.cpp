#include "launcher/whole_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu {
namespace {

[[noreturn]] void abandon(const std::string& draft, const std::string& path) {
  const int cause = errno;
  unlink(draft.c_str());
  throw InputError(
      format("cannot write {}: {}. Choose a file in a folder that exists, is writable and has room.", path,
             std::strerror(cause)));
}

std::string write_draft(const std::string& path, std::string_view contents) {
  std::string draft = draft_of(path);
  std::FILE* file = std::fopen(draft.c_str(), "we");
  if (file == nullptr) abandon(draft, path);
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  if (std::fclose(file) != 0 || !written) abandon(draft, path);
  return draft;
}

}  // namespace

// Beside the file, because a rename cannot cross file systems.
std::string draft_of(const std::string& path) { return format("{}.{}.part", path, getpid()); }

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
  unlink(write_draft(path, "\n").c_str());
}

void write_whole_file(const std::string& path, std::string_view contents) {
  const std::string draft = write_draft(path, contents);
  if (std::rename(draft.c_str(), path.c_str()) != 0) abandon(draft, path);
}

}  // namespace emu
