// The files that this process knows the run to read. No output may replace one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace emu {

struct Input {
  std::string path;  // absolute
  std::string kind;  // as in "hostfile"
};

void note_input(const std::string& path, std::string_view kind);

// In the order of noting.
const std::vector<Input>& noted_inputs();

// Null unless that file is an input, under this name or any other.
const Input* input_at(const std::string& path);

}  // namespace emu
