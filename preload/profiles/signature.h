// A function's arguments as a profile declares them, and where the x86-64 calling convention puts them.
#pragma once

#include <string>
#include <vector>

#include "libemu/platform/document.h"
#include "preload/image/patching/intercept.h"

namespace emu::shim {

struct ScalarType {
  enum class Kind { Signed, Unsigned, Floating };

  std::string_view name;
  Kind kind;
  std::size_t size;

  double read(const void* place) const;
  std::uint64_t bits_of(double value) const;  // in the low bytes
};

// Fails at `source` if there is no such type.
const ScalarType& scalar_type(std::string_view name, const Value& source);

struct Argument {
  enum class Home { IntegerRegister, FloatingRegister, Stack };

  const Value* source;
  std::string name;
  std::string type;
  bool by_reference = false;
  Home home = Home::Stack;
  std::size_t position = 0;  // in its home

  // Where its value is during that call.
  void* locate(const InterceptedCall& call) const;
};

std::vector<Argument> parse_arguments(const Value& list);

}  // namespace emu::shim
