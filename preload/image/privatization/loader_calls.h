#pragma once

#include <cstdint>

namespace emu::shim {

// dlopen() without the constructors.
void* open_for_rank(const void* caller, const char* name, int flags);

// `hook` runs inside an EmulatorScope whenever a rank has brought new objects into the process.
void after_loading(void (*hook)());

// What a rank must call in place of that function, where there are copies. Only a few of the loader's differ.
std::uintptr_t loader_call_for_copies(std::uintptr_t function);

}  // namespace emu::shim
