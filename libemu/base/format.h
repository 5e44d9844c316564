// fmt's formatting, compiled once. The shim may not load a shared libfmt into the application, and
// fmt's header-only mode would add seconds to the build of every file.
#pragma once

#define FMT_ASSERT(condition, message) ((void)0)
#include <fmt/core.h>

#include <string>

namespace emu {

std::string vformat(fmt::string_view pattern, fmt::format_args arguments);

template <typename Pattern>
fmt::string_view text_of(const Pattern& pattern) {
#if FMT_VERSION >= 100000
  return pattern.get();
#else
  return pattern;
#endif
}

template <typename... Args>
std::string format(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return emu::vformat(emu::text_of(pattern), fmt::make_format_args(arguments...));
}

}  // namespace emu
