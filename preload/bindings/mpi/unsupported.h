#pragma once

#include <span>

namespace emu::shim {

// The names, as in C, of the functions that only stop the run.
std::span<const char* const> unsupported_functions();

}  // namespace emu::shim
