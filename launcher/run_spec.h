// All that the launcher has settled about a run. The shim reads no file of settings, and places no rank.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/outputs.h"
#include "launcher/settings.h"
#include "libemu/mpi/coll/rules.h"
#include "libemu/platform/document.h"
#include "libemu/platform/platform.h"

namespace emu {

struct RunSpec {
  Settings settings;
  std::vector<ReplacedFile> replaced;  // as emurun found them when it started
  std::string earlier_summary;         // the text of the one that it has marked unfinished, if any

  Platform platform;  // after its bases, the options and the placement
  std::vector<HostId> host_of_rank;
  mpi::Rules rules;
  Value assigned;                        // what --set changed in the platform's file
  std::optional<double> unit_flop_rate;  // of a core of relative speed 1, if the platform gives one
  std::string profile_text;              // empty for auto, none and hpl
};

// A wrapper needs only the first three, and the rest may be large.
enum class SpecPart { ForWrapper, Whole };

// The bytes mean something only to the same build.
std::string encode(const RunSpec& spec);

// Throws InputError.
RunSpec decode_spec(std::string_view bytes, SpecPart part);

}  // namespace emu
