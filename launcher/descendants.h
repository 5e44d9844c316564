// The processes that this one has started, and theirs in turn.
#pragma once

#include <sys/types.h>

#include <vector>

namespace emu {

std::vector<pid_t> descendants();

// The letter that ps shows. 'Z' also stands for one that is gone.
char state_of(pid_t process);

}  // namespace emu
