// The flags of mpiexec (Hydra, Intel MPI and Open MPI) and of srun, as job scripts and build systems pass
// them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/options.h"

namespace emu {

extern const char* const kMpiexecHelp;

class MpiexecFlags {
 public:
  // A later program's -hosts are its own, and those of the first are the job's.
  explicit MpiexecFlags(bool of_later_program) : of_later_program_(of_later_program) {}

  // Returns how many of the words the first one takes with it, itself included; 0 if it is no such flag.
  // Adds the flag to `given`. Throws InputError for one that cannot be honoured.
  std::size_t take(std::span<const std::string> words, std::vector<GivenOption>& given);

  // What holds for the whole job. A later list of options overrides all of an earlier one.
  void apply_to(Settings& settings) const;

  Application own;  // what holds for one program; its -env wins over -genv, wherever that stands
  std::string configfile;
  std::optional<std::string> own_option;  // emurun's spelling of the last flag taken, if it has one

 private:
  void pass_variable(const std::string& value);
  void export_variables(const std::string& list);

  bool of_later_program_;
  Settings taken_;
  bool has_universe_ = false;
};

// The names of the flags that are honoured, to suggest.
std::vector<std::string> mpiexec_flag_names();

}  // namespace emu
