#include "preload/observers/advice/rule_names.h"

#include <cstdlib>

#include "libemu/base/error.h"
#include "preload/image/patching/patch.h"
#include "preload/profiles/names.h"

namespace emu::shim::advice {
namespace {

// A rule with that name alone. What is found in it points into it.
Value rule_for(const std::string& name) {
  return {.children = {{.kind = Value::Kind::Text, .key = "function", .written = name}}};
}

// Throws InputError if the name is unknown, or means a function of another object.
NamedFunction look_up(const Value& rule, const CodeLocation& place) {
  static const auto& names = *new FunctionNames;
  NamedFunction function = names.of_rule(rule).front();
  if (function.object != place.object) throw InputError("an earlier object has that name");
  return function;
}

// Not so a rare branch that was moved away, nor the body of an OpenMP region, which other threads enter.
bool is_called_like_a_function(const Function& piece) {
  return piece.name.find(".cold") == std::string::npos && piece.name.find("._omp_fn") == std::string::npos;
}

}  // namespace

std::string name_for_fold(const CodeLocation& place) {
  if (place.in_runtime || place.symbol.empty()) return "";
  try {
    look_up(rule_for(place.symbol), place);
    return place.symbol;
  } catch (const InputError&) {
    return "";
  }
}

std::string name_for_sample(const CodeLocation& place) {
  try {
    // If the compiler has cloned the function, it is the clone that ran which must be named.
    std::string name = place.symbol;
    for (const Function& piece : look_up(rule_for(place.symbol), place).pieces)
      if (piece.code == place.entry && is_called_like_a_function(piece)) name = piece.name;
    const Value rule = rule_for(name);
    wrap(sole_entry(look_up(rule, place)), reinterpret_cast<const void*>(&std::abort));
    return name;
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace emu::shim::advice
