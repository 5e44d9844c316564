#include "libemu/mpi/coll/rules.h"

#include <algorithm>

#include "libemu/platform/document.h"
#include "libemu/platform/platform.h"
#include "libemu/platform/shipped.h"
#include "libemu/platform/spelling.h"
#include "libemu/platform/text_file.h"

namespace emu {
std::span<const ShippedPlatform> shipped_rules();  // the files of platforms/collectives/
}

namespace emu::mpi {
namespace {

using enum CollectiveKind;

constexpr int kRulesFormat = 1;
constexpr const char* kDefaultRules = "mpich";

constexpr unsigned kAll = ~0U;
constexpr unsigned kWithHosts =
    set_of(Barrier, Bcast, Reduce, Allreduce, Allgather, Allgatherv, Alltoall, Alltoallv, Alltoallw);
constexpr unsigned kReductions = set_of(Reduce, Allreduce, ReduceScatter, ReduceScatterBlock, Scan, Exscan);
constexpr unsigned kWithBlocks =
    set_of(Gather, Scatter, Allgather, Allgatherv, Alltoall, ReduceScatter, ReduceScatterBlock);
constexpr unsigned kWithBytes = kWithBlocks | kReductions | set_of(Bcast);

// A rule may test only what every rank of the call knows.
struct Key {
  std::string_view name;
  unsigned kinds;
  unsigned trait = 0;
};

constexpr Key kKeys[] = {
    {"use", kAll},
    {"ranks_below", kAll},
    {"bytes_below", kWithBytes},
    {"bytes_up_to", kWithBytes},
    {"block_below", kWithBlocks},
    {"block_up_to", kWithBlocks},
    {"power_of_two", kAll, kPowerOfTwo},
    {"nonblocking", kAll, kNonblocking},
    {"even", kAll, kEven},
    {"shared_hosts", kWithHosts, kSharedHosts},
    {"one_host", kWithHosts, kOneHost},
    {"commutative", kReductions, kCommutative},
    {"predefined", kReductions, kPredefined},
    {"halvable", kReductions, kHalvable},
    {"element_per_rank", kReductions, kElementPerRank},
    {"in_place", set_of(Alltoall, Alltoallv, Alltoallw), kInPlace},
};

const ShippedPlatform* find_shipped(const std::string& name) {
  const std::span<const ShippedPlatform> all = shipped_rules();
  const auto found = std::ranges::find(all, name, &ShippedPlatform::name);
  return found == all.end() ? nullptr : &*found;
}

std::vector<std::string_view> shipped_names() {
  std::vector<std::string_view> names;
  for (const ShippedPlatform& shipped : shipped_rules()) names.push_back(shipped.name);
  return names;
}

Rule rule_for(const Choice& choice) { return {.condition = choice.algorithm->needs, .choice = choice}; }

Bytes read_limit(const Value& table, std::string_view below, std::string_view up_to) {
  Bytes most = INT64_MAX;
  if (const Value* limit = table.find(below)) most = limit->size() - 1;
  if (const Value* limit = table.find(up_to)) most = std::min(most, limit->size());
  return most;
}

Rule read_rule(CollectiveKind kind, const Value& table) {
  std::vector<std::string_view> known;
  for (const Key& key : kKeys) {
    if ((key.kinds & set_of(kind)) != 0)
      known.push_back(key.name);
    else if (const Value* value = table.find(key.name))
      value->fail(format("the rules of {} cannot test {}. Remove it.", table.path, key.name));
  }
  table.allow_keys(known);

  const Value& use = table.require("use", "use = \"linear\"");
  const std::string& name = use.text();
  Rule rule;
  try {
    rule = rule_for(parse_choice(kind, name));
  } catch (const InputError& error) {
    use.fail(error.what());
  }
  for (const Key& key : kKeys)
    if (const Value* value = table.find(key.name); value && key.trait != 0)
      (value->flag() ? rule.condition.with : rule.condition.without) |= key.trait;
  if ((rule.condition.with & rule.condition.without) != 0)
    use.fail(format("this rule can never apply: {} needs {}. Change its conditions.", name,
                    describe(rule.choice.algorithm->needs)));
  if (const Value* limit = table.find("ranks_below"))
    rule.most_ranks = static_cast<int>(limit->integer(2, INT32_MAX)) - 1;
  rule.most_bytes = read_limit(table, "bytes_below", "bytes_up_to");
  rule.most_block = read_limit(table, "block_below", "block_up_to");
  return rule;
}

// A file's rules come before those of its base. The default set has none, and leaves no call out.
void append_rules(const std::string& source, Rules& rules) {
  const Value file =
      parse_toml(rules_text(source), is_shipped_rules(source) ? format("shipped rules {}", source) : source);
  file.require_format(kRulesFormat);
  std::vector<std::string_view> known{"format", "description", "base"};
  known.insert(known.end(), kCollectiveNames.begin(), kCollectiveNames.end());
  file.allow_keys(known);
  for (const std::string_view name : kCollectiveNames) {
    const Value* list = file.find(name);
    if (list == nullptr) continue;
    const CollectiveKind kind = collective_named(name);
    for (const Value* table : list->tables()) rules.listed.of(kind).push_back(read_rule(kind, *table));
  }
  if (source == kDefaultRules) return;
  const Value* base = file.find("base");
  append_rules(base ? base->one_of(shipped_names()) : kDefaultRules, rules);
}

void force(const std::string& choice, PerCollective<Rule>& forced) {
  const std::size_t equals = choice.find('=');
  if (equals == std::string::npos)
    throw InputError(
        format("\"{}\" is not valid. Write NAME=ALGORITHM[:K], as in alltoallv=ring:4; see emurun "
               "--list-collectives.",
               choice));
  const CollectiveKind kind = collective_named(choice.substr(0, equals));
  const std::string algorithm = choice.substr(equals + 1);
  forced.of(kind) = algorithm == "auto" ? Rule{} : rule_for(parse_choice(kind, algorithm));
}

}  // namespace

bool is_shipped_rules(const std::string& source) { return find_shipped(source) != nullptr; }

std::string rules_text(const std::string& source) {
  if (const ShippedPlatform* shipped = find_shipped(source)) return std::string(shipped->text);
  const std::filesystem::path path = source;
  if (std::error_code error; !std::filesystem::exists(path, error) && !error)
    throw InputError(format(
        "there is no rule file \"{}\", and no shipped rules of that name. {}", source,
        path.has_extension() ? "Check the path." : suggest(path.filename().string(), shipped_names())));
  return read_text_file(source, "rule file");
}

void apply_choice(CollectiveSpec& spec, const std::string& choice) {
  if (constexpr std::string_view kPrefix = "rules="; choice.starts_with(kPrefix)) {
    spec.rules = choice.substr(kPrefix.size());
    return;
  }
  PerCollective<Rule> checked;
  force(choice, checked);
  spec.forced.push_back(choice);
}

Rules load_rules(const CollectiveSpec& spec) {
  Rules rules;
  append_rules(spec.rules.empty() ? kDefaultRules : spec.rules, rules);
  try {
    for (const std::string& choice : spec.forced) force(choice, rules.forced);
  } catch (const InputError& error) {
    throw InputError(format("the platform's collectives.forced: {}", error.what()));
  }
  return rules;
}

}  // namespace emu::mpi
