// Finds the BLAS routines that the shim's own definitions hide.
#pragma once

namespace emu::shim {

// Any thread may call this. Ends the run if no loaded library defines the symbol.
void* find_real_routine(const char* symbol);

// A shared BLAS has threads of its own, which belong to no rank, so their work would not be measured.
void keep_blas_on_one_core();

}  // namespace emu::shim
