// Makes room for AddressSanitizer's runtime, which expects to come first in the loader's order. The shim
// does, so a call goes from the program to the shim, then to the runtime, and then to libc.
#pragma once

#include <optional>

namespace emu::shim {

// Runs before each report of an error.
inline void (*before_sanitizer_report)() = nullptr;

// The value that the program or ASAN_OPTIONS gives to a numeric or boolean option of the runtime.
std::optional<int> sanitizer_option(const char* name);

}  // namespace emu::shim
