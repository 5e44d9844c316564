// Memory for a kernel to work on in place of folded operands.
//
// Folded memory is no place to time a kernel. Its pages fault when first touched, or all show the one page of
// zeros, which never leaves the cache. Zeros let some libraries skip work, and other garbage slows them down.
// And a kernel would write its own garbage over the private windows. A stand-in has none of these faults, and
// keeps the operand's strides and its place relative to others, which decide how the caches are used.
#pragma once

#include <cstddef>

namespace emu::shim {

// Callers shorten a call whose operand would span more, since every page of it is mapped beforehand.
inline constexpr std::size_t kLargestStandIn = std::size_t{1} << 30;

// What is only read holds ordinary numbers, as floats and as doubles. Call this inside an EmulatorScope.
void* stand_in(const void* operand, std::size_t bytes, bool is_written);

}  // namespace emu::shim
