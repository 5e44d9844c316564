// An executable in a form that dlopen() accepts: a copy in memory, with a few words of its headers changed.
#pragma once

#include <map>
#include <string>

namespace emu::shim {

// Returns a descriptor of the copy. It looks for libraries where the executable would if LD_LIBRARY_PATH
// were `library_path`. Throws InputError, whose text goes on from "cannot load FILE: ".
int copy_as_library(const std::string& file, const std::string& library_path);

// The file of each library that it would get in a process of its own, by the name that it is asked for by.
// The loader is asked, and runs none of their code. Throws InputError likewise.
std::map<std::string, std::string> libraries_of(const std::string& file, const std::string& library_path);

}  // namespace emu::shim
