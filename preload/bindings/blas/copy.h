// A modelled copy still does its work, since programs move control data with it.
#pragma once

#include <cstddef>

namespace emu::shim {

// As BLAS's copy on the running rank's memory, but leaves out the elements that are folded on either side.
// `Size` is that of an element: 4, 8 or 16.
template <std::size_t Size>
void copy_private_elements(int count, const void* source, int from_stride, void* target, int to_stride);

}  // namespace emu::shim
