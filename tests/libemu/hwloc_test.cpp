#include "libemu/platform/hwloc.h"

#include "libemu/base/error.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

using namespace emu;

namespace {

std::string object(const std::string& type, const std::string& inside = "", const std::string& more = "") {
  return "<object type='" + type + "' " + more + ">" + inside + "</object>";
}

std::string core(int number) {
  return object("Core", object("PU", "", "os_index='" + std::to_string(number) + "'"));
}

NodeLayout layout_of(const std::string& version, const std::string& machine, const std::string& after = "") {
  return read_hwloc_layout(Scratch().write(
      "node.xml",
      "<topology version='" + version + "'>" + object("Machine", machine) + after + "</topology>"));
}

std::vector<int> each_core(const NodeLayout& layout, int Core::*member) {
  std::vector<int> values;
  for (const Core& core : layout.cores) values.push_back(core.*member);
  return values;
}

}  // namespace

TEST_CASE("distances and users' data do not change a node", "[hwloc]") {
  const auto package = [](int first) {
    return object("Package",
                  object("NUMANode") + object("L3Cache", core(first) + core(first + 1), "cache_size='1000'"));
  };
  const std::string distances =
      "<distances2 type='NUMANode' nbobjs='2' kind='5' indexing='os'><indexes length='4'>0 1 </indexes>"
      "<u64values length='12'>10 21 21 10 </u64values></distances2>";
  for (const char* version : {"2.0", "3.0"}) {
    const NodeLayout layout =
        layout_of(version, package(0) + package(2) + "<userdata length='2'>hi</userdata>", distances);
    CHECK(each_core(layout, &Core::socket) == std::vector{0, 0, 1, 1});
    CHECK(each_core(layout, &Core::domain) == std::vector{0, 0, 1, 1});
    CHECK(layout.cache == 2000);
  }
}

TEST_CASE("memory behind a cache is a domain, and a second kind beside it is none", "[hwloc]") {
  const std::string memory = object("MemCache", object("NUMANode"), "depth='2' cache_size='9000'");
  const NodeLayout layout = layout_of(
      "2.0",
      object("Package", object("Group", memory + core(0)) + object("Group", memory + core(1)) +
                            object("Group", object("NUMANode") + object("NUMANode") + core(2) + core(3))));
  CHECK(each_core(layout, &Core::domain) == std::vector{0, 1, 2, 2});
  CHECK(layout.cache == 0);
}

TEST_CASE("a cache of instructions holds no data", "[hwloc]") {
  const std::string instructions = object("Cache", core(0), "depth='2' cache_type='2' cache_size='1000'");
  CHECK(layout_of("", object("Cache", instructions, "depth='2' cache_type='1' cache_size='256'")).cache ==
        256);
}

TEST_CASE("a cache in front of memory is not a third level", "[hwloc]") {
  const std::string second = object("L2Cache", core(0), "cache_size='256'");
  const std::string subtype = "<info name='Type' value='MemorySideCache'/>";
  CHECK(layout_of("2.0", object("L3Cache", second, "subtype='MemorySideCache' cache_size='9000'")).cache ==
        256);
  CHECK(layout_of("", object("Cache", subtype + second, "depth='3' cache_size='9000'")).cache == 256);
}

TEST_CASE("a newer version of hwloc's XML is refused", "[hwloc]") {
  CHECK_THROWS_AS(layout_of("4.0", core(0)), InputError);
}
