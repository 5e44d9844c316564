// dcopy is the one modelled kernel that still does its work, since programs move control data with it.
#pragma once

namespace emu::shim {

// As dcopy on the running rank's memory, but leaves out the elements that are folded on either side.
void copy_private_elements(int count, const double* from, int from_stride, double* to, int to_stride);

}  // namespace emu::shim
