// [[fold]]: decides by the call stack of an allocation what becomes of it.
#include <algorithm>
#include <cmath>
#include <deque>

#include "launcher/settings.h"
#include "libemu/base/format.h"
#include "preload/core/run.h"
#include "preload/image/loaded_objects.h"
#include "preload/libc/memory/allocation.h"
#include "preload/profiles/expression.h"
#include "preload/profiles/rules.h"

namespace emu::shim {
namespace {

// Less than a page saves nothing, and is more likely to be a record than data.
constexpr std::size_t kDefaultAbove = 4096;

struct Bounds {
  const Value* source;
  Expression begin, end;
};

struct FoldRule {
  std::vector<Function> code;
  std::size_t above = kDefaultAbove;
  bool direct = false;
  std::vector<Bounds> kept;
  bool* used = nullptr;
};

std::deque<FoldRule>& rules = *new std::deque<FoldRule>;
auto& rules_by_site = *new std::vector<std::optional<std::vector<const FoldRule*>>>;

// Innermost first.
const std::vector<const FoldRule*>& rules_at(const CallSite& site) {
  if (site.index >= rules_by_site.size()) rules_by_site.resize(site.index + 1);
  auto& known = rules_by_site[site.index];
  if (known) return *known;
  std::vector<const FoldRule*>& found = known.emplace();
  for (std::size_t depth = 0; depth < site.frames.size(); ++depth) {
    const CodeLocation& frame = *site.frames[depth];
    if (!frame.object) continue;
    const auto* address = reinterpret_cast<const void*>(frame.object->base + frame.offset);
    for (const FoldRule& rule : rules)
      if ((depth == 0 || !rule.direct) && holds(rule.code, address)) found.push_back(&rule);
  }
  return found;
}

std::vector<ByteRange> private_ranges(const FoldRule& rule, std::size_t size) {
  const Variables variables = [&](std::size_t which) {
    return which == 0 ? static_cast<double>(size) : settings().ranks;
  };
  const auto within = [&](double bound) {
    return static_cast<std::size_t>(std::clamp<double>(bound, 0, size));
  };
  std::vector<ByteRange> ranges;
  for (const Bounds& bounds : rule.kept) {
    const double begin = bounds.begin(variables), end = bounds.end(variables);
    if (!(begin <= end))
      bounds.source->fail(
          format("in an allocation of {} bytes, this range goes from {} back to {}. Write "
                 "[begin, end], not a length.",
                 size, begin, end));
    const ByteRange range{within(std::floor(begin)), within(std::ceil(end))};
    if (range.begin < range.end) ranges.push_back(range);
  }
  std::ranges::sort(ranges, {}, &ByteRange::begin);
  std::vector<ByteRange> merged;
  for (const ByteRange& range : ranges) {
    if (merged.empty() || merged.back().end < range.begin) merged.push_back(range);
    merged.back().end = std::max(merged.back().end, range.end);
  }
  return merged;
}

std::optional<Treatment> treat(const Allocation& allocation) {
  for (const FoldRule* rule : rules_at(allocation.site)) {
    if (allocation.size < rule->above) continue;
    *rule->used = true;
    std::vector<ByteRange> kept = private_ranges(*rule, allocation.size);
    if (kept.size() == 1 && kept[0].end - kept[0].begin == allocation.size) return Treatment{};
    return Treatment{true, std::move(kept)};
  }
  return std::nullopt;
}

std::vector<Bounds> parse_ranges(const Value& list) {
  const Vocabulary vocabulary{{"size", "ranks"}};
  std::vector<Bounds> ranges;
  for (const Value& range : list.list()) {
    if (range.kind != Value::Kind::List || range.children.size() != 2)
      range.fail("a range is a pair in a list. Write, for example, private = [[0, 64]].");
    for (const Value& bound : range.children)
      if (bound.written.starts_with('-'))
        bound.fail(
            format("a bound cannot be negative. Write \"size {}\" to count from the end.", bound.written));
    ranges.push_back({&range, parse_expression(range.children[0], Unit::None, vocabulary),
                      parse_expression(range.children[1], Unit::None, vocabulary)});
  }
  return ranges;
}

}  // namespace

void add_fold_rule(const Value& source, const FunctionNames& names) {
  source.allow_keys({"function", "optional", "above", "direct", "private"});
  FoldRule rule;
  if (const Value* above = source.find("above")) rule.above = above->size();
  if (const Value* direct = source.find("direct")) rule.direct = direct->flag();
  if (const Value* ranges = source.find("private")) rule.kept = parse_ranges(*ranges);
  for (NamedFunction& function : names.of_rule(source)) {
    rule.code = std::move(function.pieces);
    rule.used =
        &watch_use(source, *function.name,
                   format("It made no allocation of {} bytes or more, or the compiler inlined it or made the "
                          "allocation a tail call: then name its caller.",
                          rule.above));
    rules.push_back(rule);
  }
  if (!rules.empty())
    set_allocation_policy(treat, std::ranges::min_element(rules, {}, &FoldRule::above)->above);
}

}  // namespace emu::shim
