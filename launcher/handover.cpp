#include "launcher/handover.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/whole_file.h"

namespace emu {
namespace {

// At two letters to a byte, this is half of what Linux allows a variable.
constexpr std::size_t kLargestSpecInVariable = 32 << 10;
constexpr int kSpecDescriptor = 512;  // above the small numbers that programs pick for dup2()

std::string as_letters(std::string_view bytes) {
  std::string letters;
  for (const unsigned char byte : bytes)
    for (const int half : {byte >> 4, byte & 15}) letters += static_cast<char>('a' + half);
  return letters;
}

std::string from_letters(std::string_view letters) {
  std::string bytes(letters.size() / 2, '\0');
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<char>((letters[2 * i] - 'a') * 16 + (letters[2 * i + 1] - 'a'));
  return bytes;
}

// In the variable: /proc/PROCESS/fd/DESCRIPTOR:DEVICE:INODE.
struct SpecFile {
  int process = 0;
  int descriptor = -1;
  dev_t device = 0;
  ino_t inode = 0;

  std::string path() const { return format("/proc/{}/fd/{}", process, descriptor); }

  // Its size, or 0 if the descriptor stands for anything else.
  std::size_t size_at(int opened) const {
    struct stat status {};
    return fstat(opened, &status) == 0 && status.st_dev == device && status.st_ino == inode ? status.st_size
                                                                                            : 0;
  }
};

std::optional<SpecFile> spec_file_in(const char* variable) {
  SpecFile file;
  const int found = std::sscanf(variable, "/proc/%d/fd/%d:%lu:%lu", &file.process, &file.descriptor,
                                &file.device, &file.inode);
  return found == 4 ? std::optional(file) : std::nullopt;
}

std::string store_in_memory(std::string_view bytes) {
  const int created = memfd_create("emurun-spec", MFD_CLOEXEC);
  const int kept = created < 0 ? -1 : fcntl(created, F_DUPFD, std::min(kSpecDescriptor, getdtablesize() / 2));
  struct stat status {};
  if (kept < 0 || !write_all(kept, bytes.data(), bytes.size()) || fstat(kept, &status) != 0)
    throw InputError(
        format("cannot keep the platform and the placement, of {} bytes, in memory for the program: {}. Lift "
               "`ulimit -f` and `ulimit -n`, or use fewer ranks.",
               bytes.size(), std::strerror(errno)));
  close(created);
  // In a namespace, getpid() may not be what /proc calls us.
  return format("/proc/{}/fd/{}:{}:{}", std::filesystem::read_symlink("/proc/self").string(), kept,
                status.st_dev, status.st_ino);
}

RunSpec load_from_memory(const SpecFile& file, SpecPart part) {
  const bool is_inherited = file.size_at(file.descriptor) != 0;
  const int opened = is_inherited ? file.descriptor : open(file.path().c_str(), O_RDONLY | O_CLOEXEC);
  const std::size_t size = file.size_at(opened);
  void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, opened, 0);
  if (!is_inherited && opened >= 0) close(opened);
  if (bytes == MAP_FAILED)
    throw InputError(
        format("cannot read the description of the run from {}. Let the wrapper wait for the program, or "
               "leave descriptor {} open for it.",
               file.path(), file.descriptor));
  RunSpec spec = decode_spec({static_cast<const char*>(bytes), size}, part);
  munmap(bytes, size);
  return spec;
}

// Before glibc 2.36, the loader of a position-independent program ignores the addresses that a library asks
// for, unless this variable begins with 1. A later program of the job may need its own. The rest of the value
// tells it from the user's.
constexpr const char* kAddressesVariable = "LD_USE_LOAD_BIAS";
constexpr std::string_view kAddressesValue = "1-for-emurun";

}  // namespace

void hand_over(const RunSpec& spec) {
  const std::string bytes = encode(spec);
  const std::string value =
      bytes.size() <= kLargestSpecInVariable ? as_letters(bytes) : store_in_memory(bytes);
  setenv(kSpecVariable, value.c_str(), 1);
  setenv(kAddressesVariable, kAddressesValue.data(), 0);
}

RunSpec receive_spec(SpecPart part) {
  const char* variable = std::getenv(kSpecVariable);
  const std::optional<SpecFile> file = spec_file_in(variable);
  return file ? load_from_memory(*file, part) : decode_spec(from_letters(variable), part);
}

void end_handover() {
  const std::optional<SpecFile> file = spec_file_in(std::getenv(kSpecVariable));
  if (file && file->size_at(file->descriptor) != 0) close(file->descriptor);
  unsetenv(kSpecVariable);
  if (const char* value = std::getenv(kAddressesVariable); value && value == kAddressesValue)
    unsetenv(kAddressesVariable);
}

}  // namespace emu
