// What the targets in C++ share. The first byte of an input chooses a parser, and the rest is its text.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "libemu/base/error.h"

namespace emu::fuzz {

// Nothing if `read` refuses its input as it should: with an InputError, which mentions `place`.
template <typename Read>
auto unless_refused(std::string_view place, Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const InputError& error) {
    const bool says_where = std::string_view(error.what()).find(place) != std::string_view::npos;
    if (!says_where) std::fprintf(stderr, "%s\n", error.what());
    EMU_ASSERT(says_where);
    return std::nullopt;
  }
}

// In the current folder.
inline std::string saved(const std::string& name, std::string_view text) {
  unlink(name.c_str());  // truncating a file makes ext4 write it out
  std::ofstream(name, std::ios::binary) << text;
  return name;
}

// Nothing unless the text has Unix line endings, and starts with no byte-order mark.
inline std::optional<std::string> as_windows_saves(std::string_view text) {
  if (text.empty() || static_cast<unsigned char>(text[0]) > 127) return std::nullopt;
  std::string other = "\xef\xbb\xbf";
  for (const char letter : text) {
    if (letter == '\r' || letter == '\0') return std::nullopt;
    if (letter == '\n') other += '\r';
    other += letter;
  }
  return other;
}

}  // namespace emu::fuzz
