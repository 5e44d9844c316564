// HPL's functions in the executable. Everything here throws InputError with a cause.
#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "preload/image/patching/patch.h"

namespace emu::shim::hpl {

class Binary {
 public:
  // A patch catches nothing where the function was inlined, so each names callers that must still call it.
  using Callers = std::initializer_list<std::string_view>;

  explicit Binary(const Executable& program);

  template <typename Signature>
  void replace(std::string_view name, Callers callers, Signature* replacement) const {
    redirect(called(name, callers), reinterpret_cast<const void*>(replacement));
  }

  // Returns the original.
  template <typename Signature>
  Signature* wrap(std::string_view name, Callers callers, Signature* replacement) const {
    return reinterpret_cast<Signature*>(
        shim::wrap(called(name, callers), reinterpret_cast<const void*>(replacement)));
  }

  bool has(std::string_view name) const { return program_.function(name).has_value(); }

  // All the code of a function.
  std::vector<Function> pieces(std::string_view name) const;

 private:
  Function find(std::string_view name) const;
  Function called(std::string_view name, Callers callers) const;

  const Executable& program_;
};

}  // namespace emu::shim::hpl
