#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/inputs.h"

namespace emu {

// `kind` is what messages call the file. A pipe or a device may have no end, and an output could not name it.
inline std::string read_text_file(const std::string& path, std::string_view kind) {
  constexpr std::uintmax_t kLargestFile = 256 << 20;
  std::error_code error;
  if (std::filesystem::is_other(path, error))
    throw InputError(
        format("cannot read the {} {}: it is a pipe or a device. Save it as a regular file.", kind, path));
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error)
    throw InputError(format("cannot read the {} {}: {}. Name a regular file.", kind, path, error.message()));
  if (size > kLargestFile)
    throw InputError(
        format("{} exceeds {} MiB, the limit for a {}. Check the path.", path, kLargestFile >> 20, kind));
  note_input(path, kind);
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), static_cast<std::streamsize>(size)))
    throw InputError(format("cannot read the {} {}: {}. Check its permissions.", kind, path,
                            std::generic_category().message(errno)));
  return text;
}

}  // namespace emu
