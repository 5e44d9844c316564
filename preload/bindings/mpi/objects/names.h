#pragma once

#include <string_view>

namespace emu::shim {

// What that rank has called the communicator, datatype or window with that handle; empty if nothing.
std::string_view name_given_by(int rank, int object);

}  // namespace emu::shim
