// Finds the BLAS routines that the shim's own definitions hide.
#pragma once

namespace emu::shim {

// Any thread may call this. Ends the run if no loaded library defines the symbol.
void* find_real_routine(const char* symbol);

}  // namespace emu::shim
