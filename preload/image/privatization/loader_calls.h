#pragma once

#include <cstdint>

namespace emu::shim {

// dlopen() without the constructors.
void* open_for_rank(const void* caller, const char* path, int flags);

// What a copied image must call in place of that function. It is the same for all but a few of the loader's.
std::uintptr_t loader_call_for_copies(std::uintptr_t function);

}  // namespace emu::shim
