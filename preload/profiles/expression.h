// The arithmetic of profiles; docs/reference/profiles.md lists it. Times are told from plain numbers,
// so that a forgotten unit is an error and not a cost in seconds.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "libemu/compute/kernel_costs.h"
#include "libemu/platform/document.h"

namespace emu::shim {

// Gives the value of a variable by its position. It is asked only for those that are needed.
using Variables = std::function<double(std::size_t)>;
using Expression = std::function<double(const Variables&)>;

struct Vocabulary {
  std::vector<std::string> variables;
  // Hears of each use of a variable, and may refuse it.
  std::function<void(std::size_t)> check_use;
  std::vector<std::string_view> kernels;
  std::function<Seconds(std::string_view, KernelShape)> kernel_cost;
  std::uint64_t seed = 0;
};

enum class Unit { None, Time };

// Throws InputError with the place of `source`, which is a number or a text.
Expression parse_expression(const Value& source, Unit unit, const Vocabulary& vocabulary);

}  // namespace emu::shim
