#pragma once

#include <string_view>

#include "preload/bindings/mpi/constants.h"

namespace emu::shim {

// What that rank has called the communicator, datatype or window with that handle; empty if nothing.
std::string_view name_given_by(int rank, Handle object);

void give_name(Handle object, std::string_view name);
void forget_name(Handle object);

}  // namespace emu::shim
