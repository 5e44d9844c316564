#include "libemu/loader/load.h"
#include "libemu/platform/placement.h"
#include "libemu/platform/shipped.h"
#include "libemu/platform/units.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

using namespace emu;

namespace {

// Four lines, so that what a test appends starts on line 5, inside [network].
std::string minimal() { return "format = 1\n[network]\nbandwidth = '8 Gbit/s'\nlatency = '2 us'\n"; }

Platform load_for(const std::string& source, int ranks) {
  Platform platform = load_platform(source);
  place_ranks(platform, ranks);
  return platform;
}

Platform load_text(const std::string& text, int ranks = 4) {
  return load_for(Scratch().write("my.toml", text), ranks);
}

Seconds cost(const Platform& platform, const char* kernel, KernelShape shape) {
  const KernelModel* model = platform.kernels.find(kernel);
  REQUIRE(model != nullptr);
  return model->cost(shape);
}

Approx near(double value) { return Approx(value).epsilon(1e-12); }

}  // namespace

TEST_CASE("all spellings of a value give the same bits", "[units]") {
  for (const char* text : {"56Gbps", "56 Gbit/s", "56 Gb/s", "7 GB/s", "7GBps", "7000 MB/s", "56e9 bit/s"}) {
    CHECK(parse_bandwidth(text) == 7e9);
  }
  for (const char* text :
       {"5.2us", "5.2 \u00b5s", "5.2\u00a0\u03bcs", " 5200 ns ", "5.2e-6 s", "0.52E+1 us"}) {
    CHECK(parse_time(text) == 5.2e-6);
  }
  for (const char* text : {"65536", "65536 B", "65536 bytes", "64KiB", "64K", "0.0625 MiB", "65.536 kB"}) {
    CHECK(parse_size(text) == 65536);
  }
  for (const char* text : {"0.5 ns/B", "0.5 ns/byte", "500 ps", "0.5 us/kB", "512 ns/KiB"}) {
    CHECK(parse_time_per_byte(text) == 0.5e-9);
  }
  CHECK(parse_bandwidth("1 GiB/s") == 1073741824);
  CHECK(parse_time("2 min") == 120);
  CHECK(parse_time("0") == 0);
  CHECK(parse_time("1.5", BareNumber::InSeconds) == 1.5);
}

TEST_CASE("a value that could mean two things, or nothing, is refused", "[units]") {
  for (const char* text :
       {"5.2", "5,2 us", "1 000 ns", "us", "", "nan s", "inf s", "1e999 s", "5 Ms", "5 GB"}) {
    CHECK_THROWS_AS(parse_time(text), InputError);
  }
  for (const char* text : {"56", "56 G", "56 GB", "56 gbps", "56 mb/s"}) {
    CHECK_THROWS_AS(parse_bandwidth(text), InputError);
  }
  for (const char* text : {"64KB", "64kb", "1 Mbit", "1.5", "1.5 B", "65,536", "1e30", "0x10"}) {
    CHECK_THROWS_AS(parse_size(text), InputError);
  }
}

TEST_CASE("a bandwidth and a latency make a platform", "[platform]") {
  const Platform platform = load_text(minimal(), 7);
  CHECK(platform.name == "my");
  CHECK_FALSE(platform.calibrated);
  CHECK(platform.hosts == 7);
  CHECK(std::holds_alternative<FlatSpec>(platform.network.topology));
  CHECK(platform.network.loopback.bandwidth == 10e9);
  CHECK(platform.network.loopback.latency == 200e-9);
  for (const MessageSpec& messages : {platform.network.remote, platform.network.local}) {
    CHECK(messages.detached_below == 65536);
    REQUIRE(messages.segments.size() == 1);
    CHECK(messages.segments[0].bandwidth_factor == 1);
  }
}

TEST_CASE("every key reaches its field", "[platform]") {
  const Platform platform = load_text(R"(format = 1
    name = "mine"
    description = "all keys"
    calibrated = true
    hosts = { count = 6, slots = 2, prefix = "n", relative_speed = 1.5 }
    calls = { probe = "1 ns", test = "2 ns", clock = "3 ns" }
    [network]
    topology = "fat-tree"
    bandwidth = "1 GB/s"
    latency = "1 us"
    host_limiter = "1.5 GB/s"
    sharing = "inverse-latency"
    fat_tree = { children = [2, 3], parents = [1, 4] }
    loopback = { bandwidth = "3 GB/s", latency = "4 ns", shared = true }
    [messages]
    local = { header = 8 }
    [messages.remote]
    asynchronous_below = "1 KiB"
    detached_below = 4000
    header = 32
    [[messages.remote.segments]]
    from = 0
    bandwidth_factor = 0.5
    [[messages.remote.segments]]
    from = "2 kB"
    send = "1 s"
    send_per_byte = "2 s/B"
    isend = "3 s"
    isend_per_byte = "4 s/B"
    receive = "5 s"
    receive_per_byte = "6 s/B"
    latency_factor = 7
    [kernels.HPL_dlacpy]
    constant = "1 s"
    per_m = "2 s"
    per_n = "3 s"
    per_k = "4 s"
    per_mn = "5 s"
    per_mk = "6 s"
    per_nk = "7 s"
    per_mnk = "8 s")");
  CHECK(platform.name == "mine");
  CHECK(platform.description == "all keys");
  CHECK(platform.calibrated);
  CHECK(platform.hosts == 6);
  CHECK(platform.slots_per_host == 2);
  CHECK(platform.host_name(5) == "n5");
  CHECK(platform.relative_speed == 1.5);
  CHECK(std::vector{platform.calls.probe, platform.calls.test, platform.calls.clock} ==
        std::vector{1e-9, 2e-9, 3e-9});

  const NetworkSpec& network = platform.network;
  CHECK(std::get<FatTreeSpec>(network.topology).cables == std::vector{1, 1});
  CHECK(network.host_limiter == 1.5e9);
  CHECK(network.loopback.bandwidth == 3e9);
  CHECK(network.loopback.latency == 4e-9);
  CHECK(network.loopback_shared);
  CHECK(network.remote.header == 32);
  REQUIRE(network.remote.segments.size() == 2);
  const MessageSegment& segment = network.remote.segments[1];
  CHECK(segment.from == 2000);
  CHECK(segment.send.of(10) == 21);
  CHECK(segment.isend.of(10) == 43);
  CHECK(segment.receive.of(10) == 65);
  CHECK(segment.latency_factor == 7);

  CHECK(network.local.asynchronous_below == 1024);
  CHECK(network.local.detached_below == 4000);
  CHECK(network.local.header == 8);
  REQUIRE(network.local.segments.size() == 1);
  CHECK(network.local.segments[0].bandwidth_factor == 1);

  CHECK(cost(platform, "HPL_dlacpy", {2, 3, 5}) ==
        1 + 2 * 2 + 3 * 3 + 4 * 5 + 5 * 6 + 6 * 10 + 7 * 15 + 8 * 30);
  CHECK(platform.kernels.find("dgemm") == nullptr);
}

TEST_CASE("a kernel's cost is never negative", "[platform]") {
  const Platform platform = load_text(minimal() + "[kernels.daxpy]\nconstant = '-10 s'\nper_n = '1 s'");
  CHECK(cost(platform, "daxpy", {.n = 3}) == 0);
  CHECK(cost(platform, "daxpy", {.n = 13}) == 3);
}

TEST_CASE("a byte-order mark, CRLF and no final newline change nothing", "[platform]") {
  const Platform platform =
      load_text("\ufeffformat = 1\r\n\r\n[network] # x\r\nbandwidth='1GBps'\r\nlatency='2us'");
  CHECK(platform.network.link.bandwidth == 1e9);
  CHECK(platform.network.link.latency == 2e-6);
}

TEST_CASE("a mistake is reported with its file, line, cause and remedy", "[platform]") {
  struct Mistake {
    std::string text;
    const char* cause;
    const char* remedy;
  };
  const std::string tree = minimal() + "topology = 'fat-tree'\n[network.fat_tree]\n";
  const std::string segments = minimal() + "[[messages.remote.segments]]\n";
  const std::string dgemm = minimal() + "[[kernels.dgemm]]\n";
  std::string dotted = "a";
  for (int i = 0; i < 200000; ++i) dotted += ".a";
  const std::vector<Mistake> mistakes = {
      {"[[[kernels.dgemm]]]", ":1: invalid TOML", "quotes"},
      {"children = [1, }", ":1: invalid TOML", "quotes"},
      {"\n[" + dotted + "]", ":2: more than 256 dots", "Shorten"},
      {"", ":1: \"format\" is missing", "format = 1"},
      {"format = 2\nnovelty = 1", ":1: format: the file is in format 2", "newer emurun"},
      {"format = 1\n[network]\nlatency = '1 us'", ":2: network: \"bandwidth\" is missing", "56 Gbit/s"},
      {"format = 1\n[network]\nbandwith = '1 GB/s'", ":3: network.bandwith: unknown key",
       "mean \"bandwidth\""},
      {"format = 1\n[network]\nlatency = 5.2us", ":3: invalid TOML", "quotes"},
      {"format = 1\nbase = 'stampeed'", ":2: base: there is no platform", "mean \"stampede\""},
      {"format = 1\nbase = 'my.toml'", ":2: base: more than 16", "names itself"},
      {"format = 1\nbase = 'stampede'\nnetwork.latency = 0", ":3: network.latency: inverse-latency",
       "above zero"},
      {minimal() + "host_limiter = 1e9", ":5: network.host_limiter: \"1000000000\" has no unit", "GB/s"},
      {minimal() + "host_limiter = '0 GB/s'", ":5: network.host_limiter: \"0 GB/s\" is not positive",
       "above zero"},
      {minimal() + "loopback.latency = '-1 us'", ":5: network.loopback.latency: \"-1 us\" is negative",
       "zero"},
      {minimal() + "loopback.latency = '1e308 s'",
       ":5: network.loopback.latency: \"1e308 s\" is out of range", "exponent"},
      {minimal() + "host_limiter = '1e-320 B/s'", ":5: network.host_limiter: \"1e-320 B/s\" is out of range",
       "exponent"},
      {minimal() + "[hosts]\nrelative_speed = 1e-300", ":6: hosts.relative_speed: \"1e-300\" is out of range",
       "exponent"},
      {minimal() + "loopback.latency = 5.2 \u00b5s", ":5: invalid TOML", "quotes"},
      {minimal() + "loopback.shared = 'yes'", ":5: network.loopback.shared: found the text", "true or false"},
      {minimal() + "topology = 'FAT_TREE'", ":5: network.topology: \"FAT_TREE\" is unknown",
       "mean \"fat-tree\""},
      {minimal() + "[network.fat_tree]", ":5: network.fat_tree: the topology is flat",
       "topology = \"fat-tree\""},
      {minimal() + "[hosts]\nslots = 1.5", ":6: hosts.slots: found 1.5", "whole number"},
      {minimal() + "[calls]\nprobe = 0", ":6: calls.probe: \"0\" is not positive", "above zero"},
      {minimal() + "[messages.remote]\nasynchronous_below = '1 MiB'",
       ":6: messages.remote.asynchronous_below: asynchronous_below (1048576 bytes) exceeds",
       "Set detached_below"},
      {tree + "children = [2, 2]\nparents = [1]", ":8: network.fat_tree.parents: the list has length 1",
       "each level"},
      {tree + "children = [2, 0]\nparents = [1, 1]", ":7: network.fat_tree.children: found 0", "from 1"},
      {tree + "children = [65536, 65536]\nparents = [1, 1]", ":6: network.fat_tree: the tree has 4294967296",
       "at most"},
      {tree + "children = [2, 3]\nparents = [1, 1]\n[hosts]\ncount = 7", ":10: hosts.count: 7 hosts",
       "multiply to 6"},
      {segments + "from = 1", ":6: messages.remote.segments.from: no segment covers", "at 0"},
      {segments + "from = 0\n[[messages.remote.segments]]\nfrom = 0", ":8: messages.remote.segments.from",
       "increasing"},
      {segments + "from = 0\nlatency_factor = nan", ":7: messages.remote.segments.latency_factor",
       "above zero"},
      {dgemm, ":5: kernels.dgemm: the rule gives no cost", "per_mnk"},
      {dgemm + "above.m = 5\nconstant = 0", ":5: kernels.dgemm: smaller calls have no cost", "End with"},
      {dgemm + "constant = 0\n[[kernels.dgemm]]\nconstant = 0", ":7: kernels.dgemm: an earlier rule",
       "first"},
  };
  for (const Mistake& mistake : mistakes) {
    CAPTURE(mistake.cause);
    CHECK_THROWS_WITH(load_text(mistake.text), ContainsSubstring(std::string("my.toml") + mistake.cause) &&
                                                   ContainsSubstring(mistake.remedy));
  }
}

TEST_CASE("a platform takes what it lacks from its base, except the claim to be calibrated", "[platform]") {
  const Scratch scratch;
  scratch.write("slow.toml", "format = 1\nbase = 'stampede'\nnetwork.bandwidth = '1 GB/s'");
  const Platform platform =
      load_for(scratch.write("flat.toml", "format = 1\nbase = 'slow.toml'\nnetwork.topology = 'flat'"), 3);
  CHECK(platform.name == "flat");
  CHECK_FALSE(platform.calibrated);
  CHECK(platform.hosts == 3);
  CHECK(platform.network.link.bandwidth == 1e9);
  CHECK(platform.network.link.latency == 5.2e-6);
  CHECK(std::holds_alternative<FlatSpec>(platform.network.topology));
}

TEST_CASE("ranks fill the hosts in order, and must fit", "[platform]") {
  Platform grown = load_text(minimal() + "[hosts]\nslots = 2", 5);
  CHECK(grown.hosts == 3);
  CHECK(place_ranks(grown, 5) == std::vector<HostId>{0, 0, 1, 1, 2});
  CHECK(place_ranks(grown, 6).back() == 2);
  CHECK_THROWS_WITH(place_ranks(grown, 7),
                    ContainsSubstring("-np 6 or fewer") && ContainsSubstring("at least 4"));
}

TEST_CASE("every shipped platform loads under its own name", "[shipped]") {
  for (const ShippedPlatform& shipped : shipped_platforms()) {
    const Platform platform = load_for(std::string(shipped.name), 1);
    CHECK(platform.name == shipped.name);
    CHECK_FALSE(platform.description.empty());
  }
}

TEST_CASE("the default platform grows, and multiplies matrices at 1 Tflop/s", "[shipped]") {
  Platform platform = load_for("default", 6006);
  CHECK_FALSE(platform.calibrated);
  CHECK(place_ranks(platform, 6006).back() == 6005);
  CHECK(cost(platform, "dgemm", {10000, 10000, 5000}) == near(1));
  CHECK(cost(platform, "dtrsm", {1000, 1000, 1000}) == near(1e9 / 0.5e12));
}

TEST_CASE("both Stampedes have the paper's network and SimGrid's defaults", "[shipped]") {
  const Platform platform = load_for(GENERATE("stampede", "stampede-cpu"), 64);
  CHECK(platform.calibrated);
  CHECK(platform.hosts == 20 * 320);
  CHECK(platform.slots_per_host == 1);
  const NetworkSpec& network = platform.network;
  const auto& tree = std::get<FatTreeSpec>(network.topology);
  CHECK(tree.children == std::vector{20, 320});
  CHECK(tree.parents == std::vector{1, 8});
  CHECK(tree.cables == std::vector{1, 2});
  CHECK(network.link.bandwidth == 56e9 / 8);
  CHECK(network.link.latency == 5.2e-6);
  CHECK(network.host_limiter == kInfinity);
  CHECK(network.sharing == Sharing::InverseLatency);
  CHECK(network.remote.header == 16);
  CHECK(network.remote.asynchronous_below == 0);
  CHECK(network.remote.detached_below == 65536);
  REQUIRE(network.remote.segments.size() == 1);
  const MessageSegment& segment = network.remote.segments[0];
  CHECK(segment.bandwidth_factor == 0.795);
  CHECK(segment.latency_factor == 1);
  CHECK(segment.send.of(1000) + segment.isend.of(1000) + segment.receive.of(1000) == 0);
}

TEST_CASE("Stampede offloads only the calls that exceed every bound", "[shipped]") {
  const Platform phi = load_for("stampede", 1);
  CHECK(cost(phi, "dgemm", {1281, 1281, 257}) == near(1281. * 1281 * 257 * 1.981e-12));
  CHECK(cost(phi, "dgemm", {1280, 1281, 257}) == near(1280. * 1281 * 257 * 1.029e-11));
  CHECK(cost(phi, "dgemm", {1281, 1280, 257}) == near(1281. * 1280 * 257 * 1.029e-11));
  CHECK(cost(phi, "dgemm", {1281, 1281, 256}) == near(1281. * 1281 * 256 * 1.029e-11));
  CHECK(cost(phi, "dtrsm", {513, 1000, 513}) == near(513. * 513 * 1000 * 1.954e-12));
  CHECK(cost(phi, "dtrsm", {512, 1000, 512}) == near(512. * 512 * 1000 * 9.882e-12));
  CHECK(cost(phi, "dtrsm", {1000, 512, 512}) == near(1000. * 512 * 512 * 9.882e-12));
  CHECK(cost(phi, "dgemm", {0, 5000, 1024}) == 0);

  const Platform cpu = load_for("stampede-cpu", 1);
  CHECK(cost(cpu, "dgemm", {10000000, 10000000, 1000000}) == near(1e20 * 1.029e-11));
  CHECK(cost(cpu, "dtrsm", {1000, 1000, 1000}) == near(1e9 * 9.882e-12));
}

TEST_CASE("a core's own speed and a relative one each take the place of the other") {
  using Changes = std::vector<std::string>;
  CHECK(load_platform("stampede-cpu").core.value_or(CoreSpeed()).overall() == 2.7 * 2);
  CHECK(!load_platform("stampede-cpu", Changes{"hosts.relative_speed=2"}).core);
  CHECK(!load_platform("stampede-cpu", Changes{"hosts.groups=[{count=1, relative_speed=2}]"}).core);
  const Platform both =
      load_platform("stampede", Changes{"hosts.relative_speed=2", "hosts.core.gigahertz=5"});
  CHECK(both.core.value_or(CoreSpeed()).overall() * both.relative_speed == 5 * 2 * 2);
  CHECK_THROWS_WITH(
      load_platform("stampede", Changes{"hosts.core.gigahertz=2700"}),
      "--set hosts.core.gigahertz=2700: hosts.core.gigahertz: no core is that fast. Give GHz, as in "
      "gigahertz = 2.7.");
}

// As Hydra's HYDRA_TOPO_DEBUG and Open MPI's --display-map show them for such a host.
TEST_CASE("a binding decides the memory domain of each rank") {
  const auto domains = [](const Binding& binding) {
    Platform platform{.slots_per_host = 8};
    for (int core = 0; core < 8; ++core) platform.slot_places.push_back({core / 4, core / 2});
    place_ranks(platform, 4, {.binding = binding});
    std::string text;
    for (int slot = 0; slot < 4; ++slot) text += std::to_string(platform.place_of(slot).memory_domain);
    return text;
  };
  using enum HostPart;
  CHECK(domains({.mapped_to = Core}) == "0011");
  CHECK(domains({.mapped_to = Domain}) == "0123");
  CHECK(domains({.mapped_to = Socket, .bound_to = Core}) == "0202");
  CHECK(domains({.mapped_to = Host, .bound_to = Domain}) == "0123");
  CHECK(domains({.mapped_to = Socket, .bound_to = Domain, .ranks_per_part = 2}) == "0123");
  CHECK(domains({.mapped_to = Core, .cores_per_rank = 2}) == "0123");
}
