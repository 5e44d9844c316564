// Remedies for a mistyped name, and the quoting of what was typed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace emu {

// `Did you mean "x"?` if one of `known` is close to `word`, and otherwise a sentence that lists them all.
std::string suggest(std::string_view word, const std::vector<std::string_view>& known);

bool is_close(std::string_view word, std::string_view name);

// Cuts out the middle of what exceeds `most` bytes, so that a runaway line does not flood the terminal.
std::string shortened(std::string_view text, std::size_t most = 200);

}  // namespace emu
