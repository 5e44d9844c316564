// A place in the program where an MPI function is called.
#pragma once

#include <cstdint>
#include <string>

#include "libemu/base/quantities.h"

namespace emu::trace {

// What is unknown is empty, or 0.
struct NamedSite {
  std::string call;
  std::string function;
  std::string file;
  int line = 0;
  std::string object;
  std::uint64_t offset = 0;
  std::uint64_t calls = 0;
  Seconds seconds = 0;
};

// For nlohmann's types, which no header may include: they are slow to compile.
template <typename Json>
Json place_to_json(const NamedSite& site) {
  const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"call", text_or_null(site.call)}, {"function", text_or_null(site.function)},
          {"file", text_or_null(site.file)}, {"line", site.line > 0 ? Json(site.line) : Json()},
          {"object", site.object},           {"offset", site.offset}};
}

}  // namespace emu::trace
