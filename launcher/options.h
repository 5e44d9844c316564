// The command line of emurun.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/settings.h"

namespace emu {

struct GivenOption {
  std::string name;     // the same for all its spellings, as in "-hostfile"
  std::string written;  // as in "-f"
  std::string value;    // empty for a flag; NAME=VALUE for a variable
};

struct CommandLine {
  std::vector<GivenOption> options;  // those before the first program, but --dry-run and -configfile
  std::vector<std::string> command;  // from the first program's name on, with any other programs
  Settings settings;                 // paths stay as typed
  bool is_dry_run = false;
  std::string mistake;  // in a value; only a dry run goes on after one
};

// `words` follow emurun's own name. Returns nothing if it printed the help or the version. Throws InputError.
std::optional<CommandLine> parse_command_line(const std::vector<std::string>& words);

}  // namespace emu
