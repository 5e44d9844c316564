// What the command line asked for. It reaches the shim as a part of the RunSpec.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launcher/applications.h"
#include "libemu/platform/placement.h"

namespace emu {

enum class ComputeMode { Measure, Ignore };
enum class KernelMode { Run, Model, Sample };
enum class HugePages { Auto, On, Off };
enum class Privatization { Auto, Mmap, Dlopen };

struct RankRange {
  int first = 0;
  int last = 0;
};

// An empty optional is left to the profile, or to the shim's default.
struct Settings {
  int ranks = 0;
  std::string platform = "default";  // a shipped name, or an absolute path
  std::vector<std::string> assignments;
  NetworkModel network = NetworkModel::Hybrid;
  std::optional<double> batch_sharing;
  std::vector<std::string> collectives;  // the values of --coll
  Placement placement;
  std::string profile = "auto";
  std::optional<ComputeMode> compute;
  std::optional<KernelMode> kernels;
  std::optional<Bytes> fold_above;
  bool sample_per_rank = false;
  std::string save_kernels;  // an absolute path, or empty
  std::string advise;        // likewise
  HugePages huge_pages = HugePages::Auto;
  Privatization privatize = Privatization::Auto;
  std::optional<Bytes> stack_size;
  std::uint64_t seed = 0;
  std::optional<Seconds> stop_at;
  std::optional<int> stop_after_steps;
  bool synchronous_sends = false;
  bool analyse = false;
  bool wraps_once = false;
  bool label_lines = false;              // with the rank that wrote them
  std::vector<std::string> environment;  // NAME=VALUE, for the program
  std::string working_folder;            // an absolute path, or empty
  std::string trace;                     // an absolute path, or empty
  std::vector<RankRange> trace_ranks;    // empty for all
  Seconds trace_from = 0;
  Seconds trace_until = kInfinity;
  std::string record;                // the absolute path of a folder, or empty
  std::string summary;               // an absolute path, or empty
  std::vector<std::string> command;  // the program and its arguments, as typed
  // Empty unless the job has several programs. `ranks` is then the sum, and the first is also above.
  std::vector<Application> applications;
  std::optional<int> universe_size;        // 0 stands for all slots, until the platform is known
  std::vector<HostfileLine> listed_hosts;  // where ranks may be spawned; empty for anywhere
  // LD_PRELOAD as the user had it, which is what the application and its children must see.
  std::optional<std::string> user_preload;
  // The folder that the launcher put at the front of LD_LIBRARY_PATH, and whether the user had that variable.
  std::string aliases;
  bool user_has_library_path = false;
  std::string ticket;  // a file for the shim to remove when it takes a program over, or empty
};

}  // namespace emu
