// Writes a finished trace in either format. docs/reference/files.md describes both.
#pragma once

#include <map>

#include "libemu/base/whole_file.h"
#include "libemu/trace/traffic.h"

namespace emu::trace {

// What is unknown is empty, or 0.
struct NamedSite {
  std::string call;
  std::string function;
  std::string file;
  int line = 0;
  std::string object;
  std::uint64_t offset = 0;
  std::uint64_t calls = 0;
  Seconds seconds = 0;
};

struct Totals {
  std::vector<std::string> command;
  std::string platform;
  std::string outcome;
  std::vector<std::string> warnings;
  Seconds simulated = 0;
  std::map<HostId, std::string> hosts;
  std::vector<HostId> host_of_rank;
  std::vector<TimeSplit> time;
  Matrix matrix;
  std::vector<BusyLink> links;
  Contention contention;
  std::vector<NamedSite> call_sites;
};

void write_json(Timeline& timeline, const Totals& totals, WholeFile& file);
void write_paje(Timeline& timeline, const Totals& totals, WholeFile& file);

}  // namespace emu::trace
