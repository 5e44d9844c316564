#include <nlohmann/json.hpp>

#include "launcher/run_spec.h"
#include "launcher/summary.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

using namespace emu;

TEST_CASE("settings reach the shim unchanged, whatever their bytes", "[settings]") {
  const Settings sent{.ranks = 6006,
                      .platform = "/caf\xe9.toml",
                      .profile = "hpl",
                      .compute = ComputeMode::Ignore,
                      .kernels = KernelMode::Model,
                      .fold_above = Bytes{1} << 40,
                      .privatize = Privatization::Mmap,
                      .stack_size = 65536,
                      .seed = UINT64_MAX,
                      .stop_at = 0.1,
                      .summary = "/a b/\u00e9.json",
                      .command = {"a", "", "\xff\xfe", "\"\n"},
                      .user_preload = ""};
  const auto fields = [](const Settings& s) {
    return std::tie(s.ranks, s.platform, s.profile, s.compute, s.kernels, s.fold_above, s.privatize,
                    s.stack_size, s.seed, s.stop_at, s.summary, s.command, s.user_preload);
  };
  for (const SpecPart part : {SpecPart::ForWrapper, SpecPart::Whole}) {
    CHECK((fields(decode_spec(encode({.settings = sent}), part).settings) == fields(sent)));
    CHECK((fields(decode_spec(encode({}), part).settings) == fields(Settings{})));
  }
}

TEST_CASE("a regular placement takes no room in the spec, and any other arrives too", "[spec]") {
  RunSpec spec;
  for (int rank = 0; rank < 100'000; ++rank) spec.host_of_rank.push_back(rank / 7);
  CHECK(encode(spec).size() < encode({}).size() + 100);
  spec.host_of_rank.insert(spec.host_of_rank.end(), {3, 3, 4, 4, 5, 0, 1, 1});
  CHECK(decode_spec(encode(spec), SpecPart::Whole).host_of_rank == spec.host_of_rank);
}

TEST_CASE("a spec that is cut short, or is another version's, is refused", "[spec]") {
  std::string bytes = encode({});
  for (std::size_t size = 0; size < bytes.size(); size += 7)
    CHECK_THROWS_AS(decode_spec(bytes.substr(0, size), SpecPart::Whole), InputError);
  bytes[bytes.find(EMURUN_VERSION)] = 'x';
  CHECK_THROWS_AS(decode_spec(bytes, SpecPart::Whole), InputError);
}

TEST_CASE("the summary holds the results, the platform and the settings", "[summary]") {
  const Scratch scratch;
  Settings settings{.ranks = 4, .kernels = KernelMode::Model, .command = {"xhpl", "\xff"}};
  settings.summary = scratch.write("summary.json", "an older summary");
  const Results results{.outcome = "aborted",
                        .exit_status = 3,
                        .simulated_seconds = 77.5,
                        .messages = 5,
                        .bytes = 6,
                        .extent = {4, 1, 3},
                        .batched_messages = 2,
                        .events = 7,
                        .switches = 8,
                        .cpu_seconds = 1.5,
                        .wall_seconds = 2.5,
                        .peak_memory_bytes = 9,
                        .results_are_real = false};
  write_summary(results, settings, {.name = "mine", .calibrated = true});

  auto expected = nlohmann::json::parse(R"({
    "format": 1, "outcome": "aborted", "exit_status": 3, "simulated_seconds": 77.5, "ranks": 4, "messages": 5,
    "message_digest": "0000000000000000", "largest_message_bytes": 3,
    "bytes": 6, "hosts": 0, "batched_messages": 2,
    "events": 7, "switches": 8, "cpu_seconds": 1.5, "wall_seconds": 2.5, "peak_memory_bytes": 9,
    "warnings": [], "collectives": {}, "results_are_real": false,
    "platform": {"name": "mine", "calibrated": true, "slots": 1, "errors": []},
    "settings": {"np": 4, "platform": "default", "profile": "auto", "compute": null, "kernels": "model",
                 "fold-above": null, "privatize": "auto", "stack-size": null, "seed": 0, "stop-at": null,
                 "set": [], "network": "hybrid", "batch-sharing": null, "coll": [],
                 "sample": "across-ranks", "huge-pages": "auto", "ppn": null, "hostfile": null,
                 "ranks-per-core": 1, "stop-after-steps": null, "synchronous-sends": false,
                 "prepend-rank": false, "env": [], "wdir": null, "command": ["xhpl", [255]]}})");
  expected["emurun_version"] = EMURUN_VERSION;
  CHECK(nlohmann::json::parse(std::ifstream(settings.summary)).dump() == expected.dump());
  CHECK(std::distance(std::filesystem::directory_iterator(scratch.folder()), {}) == 1);

  settings.summary = scratch.folder() + "/missing/summary.json";
  CHECK_THROWS_AS(write_summary(results, settings, {}), InputError);
}

TEST_CASE("durations and sizes read as people write them", "[summary]") {
  CHECK(describe_duration(0) == "0 s");
  CHECK(describe_duration(0.0015) == "1.5 ms");
  CHECK(describe_duration(0.9999) == "1 s");
  CHECK(describe_duration(77.61) == "77.6 s");
  CHECK(describe_duration(1205) == "20 min 05 s");
  CHECK(describe_duration(7505) == "2 h 05 min");
  CHECK(describe_duration(7199) == "2 h 00 min");
  CHECK(describe_size(12) == "12 B");
  CHECK(describe_size(430'000'000) == "430 MB");
  CHECK(describe_size(999'900'000) == "1 GB");
}

TEST_CASE("the closing line gives simulated time, host time and memory", "[summary]") {
  CHECK(closing_line({.outcome = "finished",
                      .simulated_seconds = 77.625,
                      .cpu_seconds = 1.5,
                      .wall_seconds = 2,
                      .peak_memory_bytes = 25'000'000}) ==
        "finished after 77.625 s of simulated time; host time 2 s (1.5 s of CPU), memory 25 MB");
}
