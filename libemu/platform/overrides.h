// Changes to a platform that are given on the command line.
#pragma once

#include <string>

#include "libemu/platform/document.h"
#include "libemu/platform/platform.h"

namespace emu {

// `assignment` is KEY=VALUE. The key is dotted, with a number for an item of a list; the value is TOML, or
// else a text. Throws InputError.
void apply_assignment(Value& file, const std::string& assignment);

// Reduces the hybrid model to one of the two that it combines.
void apply_model(NetworkSpec& network, NetworkModel model);

}  // namespace emu
