// Names for the frames of a stack: functions and source lines, as the program's author knows them.
#pragma once

#include <span>
#include <string>

#include "libemu/mpi/actor.h"

namespace emu::shim {

// False in emurun, libc, BLAS, and the libraries of a language or of MPI's bindings.
bool is_in_program(const void* address);

// The program's innermost call on the stack of an actor that is not running; null if there is none.
const void* where_stopped(const mpi::Actor& actor);

struct Description {
  std::string text;
  bool lacks_lines = false;
};

inline constexpr const char* kHowToGetLines = "Compile with -g to see source lines.";

// "solve (app.c:12)", or "solve+0x2a (app+0x12a4)".
Description describe_place(const void* address);

// Indented lines, each with its newline, for an address within each frame's instruction, innermost first.
// It stays short, however deep the stack.
Description describe_backtrace(std::span<const void* const> frames);

}  // namespace emu::shim
