#include "libemu/platform/hwloc.h"

#include <algorithm>

#include "libemu/platform/schema.h"
#include "libemu/platform/text_file.h"
#include "libemu/platform/xml.h"

namespace emu {
namespace {

using simgrid::Element;

// Calls `visit` on the outermost objects of those types.
template <typename Visit>
void for_each_object(const Element& parent, std::initializer_list<std::string_view> types, Visit visit) {
  for (const Element& child : parent.children) {
    if (child.name != "object") continue;
    if (std::ranges::count(types, child.require("type").written) > 0)
      visit(child);
    else
      for_each_object(child, types, visit);
  }
}

int lowest_thread(const Element& core) {
  std::int64_t lowest = kMostHosts;
  const auto visit = [&](const Element& thread) {
    lowest = std::min(lowest, simgrid::whole_number(thread.require("os_index"), 0, kMostHosts));
  };
  core.require("type").written == "PU" ? visit(core) : for_each_object(core, {"PU"}, visit);
  return static_cast<int>(lowest);
}

}  // namespace

std::vector<Core> read_hwloc_cores(const std::string& path) {
  const Element root = simgrid::parse_xml(read_text_file(path, "hwloc topology"), path);
  if (root.name != "topology") root.fail("this is not hwloc's XML. Write it with lstopo --of xml.");

  // hwloc 1 called packages sockets. On a virtual machine it may know of no packages, or of no cores.
  std::vector<const Element*> sockets;
  for_each_object(root, {"Package", "Socket"}, [&](const Element& socket) { sockets.push_back(&socket); });
  if (sockets.empty()) sockets.push_back(&root);
  std::vector<Core> cores;
  for (int number = 0; const Element* socket : sockets) {
    for_each_object(*socket, {"Core", "PU"}, [&](const Element& core) {
      cores.push_back({number, lowest_thread(core)});
    });
    ++number;
  }
  if (cores.empty()) root.fail("the topology has no cores. Write it with lstopo --of xml.");
  return cores;
}

}  // namespace emu
