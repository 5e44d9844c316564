// Finds the functions that a profile names, as their source spells them, in the executable and its libraries.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libemu/platform/document.h"
#include "preload/image/patching/executable.h"

namespace emu::shim {

struct LoadedObject;

struct NamedFunction {
  const Value* name;
  const LoadedObject* object;
  // Its overloads, its namesakes in other files, and what the compiler split off or cloned from them.
  std::vector<Function> pieces;
};

class FunctionNames {
 public:
  FunctionNames();

  // For each name under that key. One that the program lacks is an error, unless the rule is
  // optional.
  std::vector<NamedFunction> of_rule(const Value& rule, std::string_view key = "function") const;

 private:
  struct Object {
    const LoadedObject* loaded;
    Executable file;
    std::vector<std::string_view> symbols;
    std::vector<std::string> spellings;  // of each symbol
  };

  void add(const LoadedObject& loaded, Executable file);
  std::optional<NamedFunction> find(const Value& name) const;
  [[noreturn]] void report_missing(const Value& name) const;

  std::vector<Object> objects_;  // in the loader's order
};

bool is_optional(const Value& rule);

bool holds(const std::vector<Function>& code, const void* address);

// The one entry point through which all calls pass. Throws InputError if there are several.
Function sole_entry(const NamedFunction& function);

}  // namespace emu::shim
