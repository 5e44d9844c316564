// What the summary and the report of a dry run share. No header may include this one: it is slow to compile.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "launcher/settings.h"

namespace emu {

using Json = nlohmann::ordered_json;

// JSON's strings are Unicode, but paths and arguments are any bytes. What is not UTF-8 becomes a list of
// bytes.
Json bytes_to_json(const std::string& bytes);

// The options that would repeat the run.
Json options_to_json(const Settings& settings);

}  // namespace emu
