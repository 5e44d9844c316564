// Output files that appear whole or not at all. Failures throw InputError.
#pragma once

#include <string>
#include <string_view>

namespace emu {

// Where a file is written before it gets its name.
std::string draft_of(const std::string& path);

// Finds out before a long run whether write_whole_file could succeed. An existing file is left as it is.
void check_writable(const std::string& path);

void write_whole_file(const std::string& path, std::string_view contents);

}  // namespace emu
