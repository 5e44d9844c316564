// The life of a rank: constructors, main(), exit handlers and destructors, on a fiber of its own.
#pragma once

#include <string>

#include "libemu/engine/stacks.h"
#include "launcher/settings.h"
#include "preload/image/privatization/initialization.h"
#include "preload/core/run.h"

namespace emu::shim {

// Returns the privatization in use.
Privatization create_ranks(MainFunction main, char** arguments);

// Puts the memory of the fiber's rank in place.
void switch_to_owner(Fiber& fiber);
void prefetch_rank(int rank, int depth);

void run_leave_hooks(int rank);
void run_enter_hooks(int rank);
void run_end_hooks();

const Stacks& rank_stacks();
std::span<std::byte> current_stack();

// What exit() means for the running rank. Both are called as application code.
[[noreturn]] void exit_rank(int status);
[[noreturn]] void exit_rank_without_handlers(int status);

bool all_ranks_ended();

// The first status other than 0 that a rank ended with.
int exit_status_of_ranks();
// Whether that status came from a Fortran runtime error. Other crashes end the run at once.
bool a_rank_crashed();

Seconds latest_clock();

}  // namespace emu::shim
