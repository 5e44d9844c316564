// The objects in which the loader looks for a symbol, in its order.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "preload/image/loaded_objects.h"

namespace emu::shim {

struct Definition {
  const LoadedObject* object = nullptr;  // null if there is none
  const ElfW(Sym) * symbol = nullptr;

  explicit operator bool() const { return object != nullptr; }
  bool is(unsigned type) const { return ELF64_ST_TYPE(symbol->st_info) == type; }
  std::byte* address() const;
};

struct Reference {
  std::string_view name;
  std::string_view version = {};  // empty for the default one
  // An executable that is not position-independent may offer a stub as the address of a library's function.
  bool takes_stub = true;
};

// Of the symbol with that index in the object's table.
Reference reference_in(const LoadedObject& object, std::size_t index);

class Scope {
 public:
  // These, and then what they need, breadth first.
  explicit Scope(std::vector<const LoadedObject*> roots);

  std::span<const LoadedObject* const> objects() const { return objects_; }
  bool has(const LoadedObject* object) const;

  // With `after`, only in the objects that follow that one.
  Definition find(const Reference& reference, const LoadedObject* after = nullptr) const;

 private:
  std::vector<const LoadedObject*> objects_;
};

}  // namespace emu::shim
