// Output files that appear whole or not at all. Both functions throw InputError.
#pragma once

#include <string>
#include <string_view>

namespace emu {

// Finds out before a long run whether write_whole_file could succeed. An existing file is left as it is.
void check_writable(const std::string& path);

void write_whole_file(const std::string& path, std::string_view contents);

}  // namespace emu
