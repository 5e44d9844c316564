// The environment variables with which users of MPICH and Open MPI choose algorithms.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "libemu/mpi/coll/rules.h"

namespace emu::mpi {

using Variables = std::map<std::string, std::string>;

// Puts their choices before the rules' own. Returns a warning for what it cannot follow. Throws InputError.
std::vector<std::string> follow_variables(Variables environment, Rules& rules);

}  // namespace emu::mpi
