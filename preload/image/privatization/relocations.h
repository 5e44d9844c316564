// The places where the loader has written addresses into an object. A copy at another address must redo them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "preload/image/loaded_objects.h"

namespace emu::shim {

struct Relocations {
  struct Pointer {
    std::uintptr_t* place;
    std::uintptr_t value;  // for a function bound on first use, what it will be bound to
  };

  std::vector<Pointer> pointers;
  std::vector<std::string_view> variables_of_shared_objects;  // of which the executable holds the only copy
  bool in_code = false;
  bool in_thread_locals = false;
  bool awaits_definitions = false;  // it calls a function that only a library opened later could define
};

Relocations read_relocations(const LoadedObject& object);

}  // namespace emu::shim
