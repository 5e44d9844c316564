// The launcher's messages, on standard error.
#pragma once

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "libemu/base/format.h"

namespace emu {

inline void say(std::string_view message) {
  for (std::size_t begin = 0, end = 0; begin < message.size(); begin = end + 1) {
    end = std::min(message.find('\n', begin), message.size());
    std::fputs(format("emurun: {}\n", message.substr(begin, end - begin)).c_str(), stderr);
  }
}

}  // namespace emu
