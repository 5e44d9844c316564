// Puts the findings of an analysis into words, and into JSON. docs/reference/files.md lists the keys.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "libemu/analysis/findings.h"
#include "libemu/platform/platform.h"
#include "libemu/trace/named_site.h"

namespace emu::shim {

struct Diagnosis {
  std::vector<std::string> lines;
  std::string json;
};

Diagnosis diagnose(const analysis::Findings& found, const Platform& platform,
                   const std::function<trace::NamedSite(int site)>& name_of);

}  // namespace emu::shim
