#include "libemu/platform/hwloc.h"

#include <algorithm>
#include <map>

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

bool is_a(const Element& element, std::initializer_list<std::string_view> types) {
  return element.name == "object" && std::ranges::count(types, element.require("type").written) > 0;
}

// The gigabytes in front of a Xeon Phi's memory are listed as a third level, but have the speed of memory.
// hwloc 1 gave subtypes in an <info>.
bool is_memory_side(const Element& cache) {
  const auto says_so = [](const Value* subtype) {
    return subtype != nullptr && subtype->written == "MemorySideCache";
  };
  return says_so(cache.find("subtype")) || std::ranges::any_of(cache.children, [&](const Element& child) {
           return child.name == "info" && says_so(child.find("value"));
         });
}

// hwloc 1 had one type for all levels of cache.
bool is_large_cache(const Element& object) {
  constexpr std::string_view kForInstructions = "2";
  const Value* depth = object.find("depth");
  if (const Value* kind = object.find("cache_type"); kind != nullptr && kind->written == kForInstructions)
    return false;
  if (is_memory_side(object)) return false;
  return is_a(object, {"L2Cache", "L3Cache"}) ||
         (is_a(object, {"Cache"}) && depth != nullptr && (depth->written == "2" || depth->written == "3"));
}

// hwloc 1 wrote no version.
void check_hwloc_version(const Element& root) {
  constexpr int kNewest = 3;
  const Value* version = root.find("version");
  if (version != nullptr && simgrid::amount(*version, simgrid::Dimension::None) >= kNewest + 1)
    version->fail("emurun reads versions 1 to 3. Write the file with lstopo --of xml --export-xml-flags v2.");
}

// hwloc 2 lists a domain's memory beside its cores, maybe behind a cache, and hwloc 1 above them. hwloc 1
// called packages sockets. On a virtual machine it may know of no packages, or of no cores.
class LayoutReader {
 public:
  NodeLayout read(const Element& root) {
    visit(root, nullptr, nullptr);
    return std::move(layout_);
  }

 private:
  void visit(const Element& object, const Element* socket, const Element* memory) {
    constexpr std::int64_t kLargestCache = std::int64_t{1} << 40;
    if (is_a(object, {"Package", "Socket"}) && !socket) socket = &object;
    const auto is_memory = [](const Element& child) { return is_a(child, {"NUMANode", "MemCache"}); };
    if (is_memory(object) || std::ranges::any_of(object.children, is_memory)) memory = &object;
    if (const Value* size = object.find("cache_size"); size != nullptr && is_large_cache(object))
      layout_.cache += simgrid::whole_number(*size, 0, kLargestCache);
    if (is_a(object, {"Core", "PU"})) {
      // Sockets have their own memory even where the system does not show it.
      layout_.cores.push_back({number_of(socket, sockets_), number_of(std::pair(socket, memory), domains_),
                               lowest_thread(object)});
      return;
    }
    for (const Element& child : object.children)
      if (child.name == "object") visit(child, socket, memory);
  }

  template <typename Key>
  static int number_of(const Key& key, std::map<Key, int>& numbers) {
    return numbers.try_emplace(key, numbers.size()).first->second;
  }

  NodeLayout layout_;
  std::map<const Element*, int> sockets_;
  std::map<std::pair<const Element*, const Element*>, int> domains_;
};

}  // namespace

NodeLayout read_hwloc_layout(const std::string& path) {
  const Element root =
      simgrid::parse_xml(read_text_file(path, "hwloc topology"), path, simgrid::InnerText::Skipped);
  if (root.name != "topology") root.fail("this is not hwloc's XML. Write it with lstopo --of xml.");
  check_hwloc_version(root);
  NodeLayout layout = LayoutReader().read(root);
  if (layout.cores.empty()) root.fail("the topology has no cores. Write it with lstopo --of xml.");
  return layout;
}

}  // namespace emu
