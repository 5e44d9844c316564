// The flags of MPICH's mpiexec (Hydra) and of Open MPI's, as job scripts and build systems pass them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/options.h"

namespace emu {

extern const char* const kMpiexecHelp;

class MpiexecFlags {
 public:
  // Returns how many of the words the first one takes with it, itself included; 0 if it is no such flag.
  // Adds the flag to `given`. Throws InputError for one that cannot be honoured.
  std::size_t take(std::span<const std::string> words, std::vector<GivenOption>& given);

  // Once for each list of options, so that a later list overrides all of an earlier one.
  void move_into(Settings& settings);

 private:
  Settings taken_;
  std::vector<std::string> local_environment_;  // -env wins over -genv, wherever it stands
};

// The names of the flags that are honoured, to suggest.
std::vector<std::string> mpiexec_flag_names();

// Says so if the arguments look like mpiexec's list of several programs.
void mention_other_programs(const std::vector<std::string>& command);

}  // namespace emu
