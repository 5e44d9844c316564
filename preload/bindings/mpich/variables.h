#pragma once

#include <cstddef>
#include <span>

namespace emu::shim {

// A Fortran library stores addresses of its own in these, which differ between copies of it.
std::span<const std::span<std::byte>> abi_variables_set_by_ranks();

}  // namespace emu::shim
