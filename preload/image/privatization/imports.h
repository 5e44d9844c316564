// The words through which an object reaches the symbols of others.
#pragma once

#include <string_view>
#include <vector>

#include "preload/image/loaded_objects.h"

namespace emu::shim {

std::vector<ElfW(Rela)> relocations_of(const LoadedObject& object);

// Lets a rank write there, whatever the loader has protected.
void make_writable(std::span<std::byte> memory);

// For a function that the shim cannot export, since its own C++ runtime has one of that name.
void replace_import(std::string_view symbol, void* replacement);

// Before the object is privatized. RTLD_DEEPBIND has bound it past the shim, which this undoes.
void redirect_imports(const LoadedObject& object, bool is_bound_deeply);

// Its own definitions come first in it, and then those of libc.
void* handle_of_shim();

}  // namespace emu::shim
