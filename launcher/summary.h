// What a run tells its user at the end: the closing line and the summary file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launcher/error_report.h"
#include "launcher/settings.h"
#include "libemu/platform/platform.h"

namespace emu {

// Over the ranks that entered a region, of each one's total in it.
struct RegionTime {
  Seconds longest = 0;
  Seconds sum = 0;
  std::uint64_t entries = 0;  // of the rank with the most
  int ranks = 0;
};

struct Results {
  std::string outcome;  // "finished", "stopped", "aborted" or "deadlock"
  int exit_status = 0;
  Seconds simulated_seconds = 0;
  int spawned_ranks = 0;
  int hosts = 0;  // that have a rank
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  RunExtent extent;
  std::uint64_t batched_messages = 0;  // whose sharing was approximated
  std::uint64_t packet_hops = 0;
  std::uint64_t dropped_packets = 0;
  std::uint64_t timeouts = 0;
  bool is_lower_bound = false;  // packets may have been lost, and were not simulated
  std::uint64_t events = 0;
  std::uint64_t switches = 0;
  Seconds cpu_seconds = 0;
  Seconds wall_seconds = 0;
  Bytes peak_memory_bytes = 0;   // proportional set size plus page tables
  bool results_are_real = true;  // false once memory was folded or a kernel skipped
  std::map<std::string, std::map<std::string, std::uint64_t>> collectives;  // calls of each algorithm
  std::map<std::string, RegionTime> regions;
  std::vector<std::string> warnings;
  std::uint64_t message_digest = 0;
  std::vector<Seconds> step_starts;  // under --stop-after-steps
  std::string analysis;              // as JSON, or empty
  std::optional<double> energy_joules;
  std::string energy;  // its parts, as JSON
};

std::string closing_line(const Results& results);

// Writes to settings.summary; the file appears whole or not at all. Throws InputError if it cannot.
void write_summary(const Results& results, const Settings& settings, const Platform& platform);

// A run that is killed writes nothing, so one that starts puts a summary with no time in the place of an
// earlier one. Returns that one's text, or nothing if the file is no summary. Throws InputError.
std::string mark_summary_unfinished(const std::string& path);

// For a run that is refused after all.
void restore_summary(const std::string& path, const std::string& earlier);

// For example "1.5 ms", "77.6 s" or "2 h 05 min"; and "430 MB".
std::string describe_duration(Seconds duration);
std::string describe_size(Bytes size);

}  // namespace emu
