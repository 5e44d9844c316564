// The XML of SimGrid's platforms, and of hwloc.
#include <cmath>

#include "libemu/platform/hwloc.h"
#include "libemu/platform/schema.h"
#include "libemu/platform/simgrid/simgrid.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/platforms.h"

namespace emu::fuzz {
namespace {

void simgrid(std::string_view text) {
  const auto file = unless_refused("a.xml", [&] { return parse_simgrid(text, "a.xml"); });
  if (!file) return;
  const auto platform = unless_refused("a.xml", [&] { return read_platform(*file); });
  if (!platform) return;
  const std::string seen = exercise(*platform);
  if (!is_small(*platform)) return;
  if (const auto shown = unless_refused("is not UTF-8", [&] { return as_toml(*file); }))
    EMU_ASSERT(exercise(read_platform(parse_toml(*shown, "shown.toml"))) == seen);
  // A byte-order mark would contradict a declared encoding.
  if (const auto other = as_windows_saves(text); other && text.find("encoding") == std::string_view::npos)
    EMU_ASSERT(exercise(read_platform(parse_simgrid(*other, "a.xml"))) == seen);
}

void hwloc(std::string_view text) {
  if (const auto cores =
          unless_refused("node.xml", [&] { return read_hwloc_layout(saved("node.xml", text)).cores; }))
    for (const Core& core : *cores) EMU_ASSERT(core.socket >= 0 && core.os_number >= 0);
}

}  // namespace
}  // namespace emu::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  if (size > 0 && *data == 'x') emu::fuzz::simgrid({data + 1, size - 1});
  if (size > 0 && *data == 'w') emu::fuzz::hwloc({data + 1, size - 1});
  return 0;
}
