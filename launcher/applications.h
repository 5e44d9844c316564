// Several programs in one job, as in mpiexec's `-n 2 ./a : -n 3 ./b` and -configfile.
#pragma once

#include <string>
#include <vector>

namespace emu {

struct Settings;

// Consecutive ranks that run one command.
struct Application {
  int ranks = 0;
  std::vector<std::string> command;      // as typed
  std::vector<std::string> environment;  // NAME=VALUE, for these ranks alone
  std::string working_folder;
  std::string hosts;  // as Placement::hostfile, or empty for those of the run

  // The process starts as the first program, so the ranks of the others must be told more.
  std::string file;                   // the executable's absolute path
  std::vector<std::string> restored;  // NAME=VALUE, or NAME to remove it: undoes the first program's -env
};

// The command line that the file stands for, with a colon between its lines. Throws InputError.
std::vector<std::string> read_configfile(const std::string& path);

// Finds and checks every program but the first. Call it before that one's surroundings are entered.
// Throws InputError.
void locate_applications(Settings& settings);

}  // namespace emu
