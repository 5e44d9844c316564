// The files that a run will replace, and the refusal of those that it also reads.
#pragma once

#include <sys/stat.h>

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/settings.h"

namespace emu {

// The same under all names of a file. The time tells it from a later file that got the same inode.
struct FileVersion {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t seconds = 0;
  std::int64_t nanoseconds = 0;

  auto operator<=>(const FileVersion&) const = default;  // NOLINT(modernize-use-nullptr): its own `== 0`
};

FileVersion version_of(const struct stat& status);

// A file that exists where an output will go.
struct ReplacedFile {
  FileVersion version;
  std::string path;
  std::string output;  // as in "summary"
};

// Sorted by version. With no number of ranks, all files of a recording count.
std::vector<ReplacedFile> files_replaced_by(const Settings& settings);
const ReplacedFile* find_replaced(const std::vector<ReplacedFile>& files, const struct stat& status);

// `use` follows "which", as in "the program reads".
std::string overwrite_refusal(const ReplacedFile& file, std::string_view use);

// Makes the outputs' paths final, and checks that each can be written and is not another's. Throws
// InputError.
void prepare_outputs(Settings& settings);

// Throws InputError if one of the files is a noted input, is open for reading, or is named in `command`.
void refuse_known_inputs(const std::vector<ReplacedFile>& files, const std::vector<std::string>& command);

// The words of a command that may be paths: each argument, and what follows any = in it.
std::vector<std::string> possible_paths(const std::vector<std::string>& command);

}  // namespace emu
