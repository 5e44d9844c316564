// fmt's formatting, compiled once. The shim may not load a shared libfmt into the application, and
// fmt's header-only mode would add seconds to the build of every file.
#pragma once

#define FMT_ASSERT(condition, message) ((void)0)
#include <fmt/core.h>

#include <string>

namespace emu {

std::string vformat(fmt::string_view pattern, fmt::format_args arguments);

template <typename... Args>
std::string format(fmt::format_string<Args...> pattern, Args&&... arguments) {
#if FMT_VERSION >= 100000
  return emu::vformat(pattern.get(), fmt::make_format_args(arguments...));
#else
  return emu::vformat(pattern, fmt::make_format_args(arguments...));
#endif
}

}  // namespace emu
