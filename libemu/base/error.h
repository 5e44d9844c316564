// A user's mistake gets a message with the cause and the remedy; our own bug gets an assertion.
#pragma once

#include <stdexcept>

namespace emu {

// Bad options, files or binaries. The run ends with status 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The host cannot supply what the run needs, such as addresses or mappings.
struct ResourceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void assertion_failed(const char* condition, const char* file, int line);

}  // namespace emu

// Stays on in every build: carrying on after a broken invariant would give a believable wrong prediction.
#define EMU_ASSERT(condition) \
  (__builtin_expect(!!(condition), 1) ? (void)0 : ::emu::assertion_failed(#condition, __FILE__, __LINE__))
