// Writes a finished trace in either format. docs/reference/files.md describes both.
#pragma once

#include <map>

#include "libemu/analysis/findings.h"
#include "libemu/base/whole_file.h"
#include "libemu/trace/named_site.h"
#include "libemu/trace/traffic.h"

namespace emu::trace {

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
  std::string analysis;  // as JSON, or empty
  std::vector<analysis::Stay> critical_path;
};

void write_json(Timeline& timeline, const Totals& totals, WholeFile& file);
void write_paje(Timeline& timeline, const Totals& totals, WholeFile& file);

}  // namespace emu::trace
