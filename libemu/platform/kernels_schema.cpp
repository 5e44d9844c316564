#include "libemu/platform/kernels_schema.h"

#include <algorithm>

#include "libemu/base/format.h"
#include "libemu/platform/schema.h"

namespace emu {
namespace {

const std::vector<std::string_view> kTerms = {"constant", "per_m",  "per_n",  "per_k",
                                              "per_mn",   "per_mk", "per_nk", "per_mnk"};

template <typename Terms>
void read_terms(const Value& table, Terms& terms) {
  if (std::ranges::none_of(kTerms, [&](std::string_view name) { return table.find(name); })) {
    table.fail(
        "the rule gives no cost. Add a term such as per_mnk = \"10 ps\", or constant = 0 for a free kernel.");
  }
  auto name = kTerms.begin();
  for (Seconds* term : {&terms.constant, &terms.per_m, &terms.per_n, &terms.per_k, &terms.per_mn,
                        &terms.per_mk, &terms.per_nk, &terms.per_mnk})
    if (const Value* value = table.find(*name++)) *term = value->time(Range::Any);
}

KernelShape read_bounds(const Value& table) {
  table.allow_keys({"m", "n", "k"});
  const auto bound = [&](std::string_view name) -> std::int64_t {
    const Value* value = table.find(name);
    return value != nullptr ? value->integer(0, std::int64_t{1} << 53) : -1;
  };
  return {bound("m"), bound("n"), bound("k")};
}

// Each item is a host's number, or a pair [first, last].
std::vector<HostRange> read_host_ranges(const Value& list) {
  const auto host = [](const Value& value, HostId lowest) -> HostId {
    return value.integer(lowest, kMostHosts - 1);
  };
  std::vector<HostRange> ranges;
  for (const Value& item : list.list()) {
    const bool is_pair = item.kind == Value::Kind::List;
    if (is_pair && item.list().size() != 2) item.fail("a range has two ends. Write it as in [[0, 15]].");
    const HostId first = host(is_pair ? item.list().front() : item, 0);
    ranges.push_back({first, is_pair ? host(item.list().back(), first) : first});
  }
  return ranges;
}

KernelRule read_rule(const Value& table, const Platform& platform) {
  std::vector<std::string_view> keys = kTerms;
  keys.insert(keys.end(), {"above", "hosts", "socket", "deviation"});
  table.allow_keys(keys);
  KernelRule rule;
  read_terms(table, rule);
  if (const Value* above = table.find("above")) rule.above = read_bounds(*above);
  if (const Value* hosts = table.find("hosts")) rule.hosts = read_host_ranges(*hosts);
  if (const Value* socket = table.find("socket")) {
    rule.socket = socket->integer(0, kMostHosts);
    if (rule.socket > 0 && std::ranges::count(platform.slot_places, rule.socket, &SlotPlace::socket) == 0) {
      socket->fail(
          format("no slot is on socket {}. Give hosts.sockets or hosts.hwloc, and number sockets from 0.",
                 rule.socket));
    }
  }
  if (const Value* deviation = table.find("deviation")) {
    deviation->allow_keys(kTerms);
    read_terms(*deviation, rule.deviation.emplace());
  }
  return rule;
}

bool covers(const KernelRule& earlier, const KernelRule& later) {
  return earlier.above.m <= later.above.m && earlier.above.n <= later.above.n &&
         earlier.above.k <= later.above.k && (earlier.socket < 0 || earlier.socket == later.socket) &&
         (earlier.hosts.empty() || earlier.hosts == later.hosts);
}

KernelModel read_kernel(const Value& list, const Platform& platform) {
  // Only neighbours are compared, as a file may have rules for each of thousands of hosts.
  constexpr std::size_t kMostCompared = 64;
  KernelModel model;
  const std::vector<const Value*> tables = list.tables();
  for (const Value* table : tables) {
    KernelRule rule = read_rule(*table, platform);
    for (std::size_t back = 1; back <= std::min(model.rules.size(), kMostCompared); ++back) {
      if (covers(model.rules[model.rules.size() - back], rule)) {
        table->fail(
            "an earlier rule takes all the calls of this one. Put the rules with higher bounds first.");
      }
    }
    model.rules.push_back(std::move(rule));
  }
  if (!model.rules.back().applies_everywhere())
    tables.back()->fail("other cores have no cost. End with a rule that has no \"hosts\" and no \"socket\".");
  if (!covers(model.rules.back(), KernelRule{}))
    tables.back()->fail("smaller calls have no cost. End with a rule that has no \"above\".");
  return model;
}

}  // namespace

KernelCosts read_kernels(const Value& table, const Platform& platform) {
  KernelCosts costs;
  for (const Value& kernel : table.entries()) costs.by_name[kernel.key] = read_kernel(kernel, platform);
  return costs;
}

}  // namespace emu
