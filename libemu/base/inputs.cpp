#include "libemu/base/inputs.h"

#include <algorithm>
#include <filesystem>

namespace emu {
namespace {

// Never destroyed: the shim writes its results whenever the process ends.
std::vector<Input>& inputs = *new std::vector<Input>;

}  // namespace

void note_input(const std::string& path, std::string_view kind) {
  std::error_code unreachable;
  const std::string absolute = std::filesystem::absolute(path, unreachable);
  if (!unreachable && std::ranges::count(inputs, absolute, &Input::path) == 0)
    inputs.push_back({absolute, std::string(kind)});
}

const std::vector<Input>& noted_inputs() { return inputs; }

const Input* input_at(const std::string& path) {
  for (const Input& input : inputs)
    if (std::error_code missing; std::filesystem::equivalent(path, input.path, missing)) return &input;
  return nullptr;
}

}  // namespace emu
