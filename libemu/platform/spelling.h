// Remedies for a mistyped name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace emu {

// `Did you mean "x"?` if one of `known` is close to `word`, and otherwise a sentence that lists them all.
std::string suggest(std::string_view word, const std::vector<std::string_view>& known);

}  // namespace emu
