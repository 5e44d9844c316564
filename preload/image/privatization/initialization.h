// Runs the constructors and destructors of the private objects, once for each rank that uses them.
#pragma once

#include <span>

#include "preload/image/loaded_objects.h"

namespace emu::shim {

// They are replaced once the job has several programs.
struct ProgramHooks {
  // Whether the running rank starts with it.
  bool (*is_part)(const LoadedObject&) = [](const LoadedObject& object) { return !object.opened_later; };
  // For any other that it opens, before that one's code runs.
  void (*bind)(const LoadedObject&) = [](const LoadedObject&) {};
};
inline ProgramHooks program_hooks;

// All are called as application code. The first is for the objects loaded at start-up.
void run_constructors(std::span<char*> arguments);

// For a library that the rank has just opened, and what that needs. Those it has already are skipped.
void run_constructors_of(const LoadedObject& library);

void run_destructors();

}  // namespace emu::shim
