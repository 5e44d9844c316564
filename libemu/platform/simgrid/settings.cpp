#include "libemu/platform/simgrid/settings.h"

#include <cctype>

#include "libemu/platform/spelling.h"

namespace emu::simgrid {
namespace {

constexpr std::int64_t kLargestSize = std::int64_t{1} << 53;
// SimGrid sends this much with each payload, and looks its factors up by the sum.
constexpr Bytes kEnvelope = 16;

// The defaults of SimGrid's SMPI model, which its authors measured on Gigabit Ethernet with TCP.
constexpr std::string_view kBandwidthFactors =
    "0:0.812084;257:0.338112;732:0.341987;1426:0.608902;3484:0.77493;5776:1.08739;9376:0.58729;"
    "15424:0.697866;65472:0.940694";
constexpr std::string_view kLatencyFactors =
    "0:2.01467;257:1.95341;732:1.9503;1426:1.61075;3484:1.88101;5776:2.18796;9376:2.59299;15424:3.48845;"
    "65472:11.6436";

struct Algorithm {
  std::string_view collective;
  std::string_view theirs;
  std::string_view ours;
};

constexpr Algorithm kAlgorithms[] = {
    {"alltoall", "ring", "ring:1"},
    {"alltoall", "pair", "pairwise"},
    {"alltoall", "basic_linear", "burst"},
    {"alltoall", "bruck", "bruck"},
    {"alltoallv", "ring", "ring:1"},
    {"alltoallv", "pair", "pairwise"},
    {"alltoallv", "ompi_basic_linear", "burst"},
    {"allreduce", "rdb", "recursive_doubling"},
    {"allreduce", "rab_rdb", "rabenseifner"},
    {"allreduce", "redbcast", "reduce_bcast"},
    {"allgather", "bruck", "bruck"},
    {"allgather", "ompi_neighborexchange", "neighbor_exchange"},
    {"allgather", "NTSLR", "ring"},
    {"allgatherv", "ompi_bruck", "bruck"},
    {"allgatherv", "mpich_ring", "ring"},
    {"bcast", "binomial_tree", "binomial"},
    {"bcast", "flattree", "linear"},
    {"bcast", "scatter_LR_allgather", "scatter_ring"},
    {"reduce", "binomial", "binomial"},
    {"gather", "ompi_binomial", "binomial"},
    {"scatter", "ompi_binomial", "binomial"},
    {"barrier", "ompi_bruck", "dissemination"},
    {"barrier", "ompi_recursivedoubling", "recursive_doubling"},
    {"barrier", "ompi_basic_linear", "linear"},
};

// Over the years, names have gone from underscores and capitals to hyphens, and a few have changed.
std::string canonical(std::string_view name) {
  std::string result;
  for (const unsigned char letter : name)
    if (letter != '_' && letter != '-') result += static_cast<char>(std::tolower(letter));
  if (result == "smpi/runningpower") return "smpi/hostspeed";
  if (result == "tcpgamma") return "network/tcpgamma";
  return result.ends_with("thres") ? result + 'h' : result;
}

Value read_prop(const Element& prop) {
  prop.allow({"id", "value"});
  Value value = prop.require("value");
  value.path = prop.require("id").written;
  return value;
}

bool is_on(const Value& value) {
  const std::string& word = value.one_of({"yes", "on", "true", "1", "no", "off", "false", "0"});
  return word == "yes" || word == "on" || word == "true" || word == "1";
}

// The fields of each section, by the smallest payload that it applies to.
using Sections = std::map<Bytes, std::vector<Value>>;

// A section applies to sizes strictly above its boundary, and `extra` is added to a payload to get its size.
Sections read_sections(const Value& text, std::size_t fields, Bytes extra) {
  constexpr std::size_t kMostSections = 1024;
  const std::vector<Value> written = split(text, ';');
  if (written.size() > kMostSections) text.fail(format("more than {} sections. Merge some.", kMostSections));
  Sections sections;
  for (const Value& section : written) {
    std::vector<Value> parts = split(section, ':');
    if (written.size() == 1 && parts.size() == 1) {
      parts.resize(fields, text_at(text.place, "0"));
      return {{-extra, parts}};
    }
    if (parts.size() <= fields)
      text.fail(format("the section \"{}\" is incomplete. Write {}.", section.written,
                       fields == 1 ? "SIZE:FACTOR" : "SIZE:SECONDS:SECONDS_PER_BYTE"));
    const Bytes from = whole_number(parts.front(), 0, kLargestSize) + 1 - extra;
    if (!sections.emplace(from, std::vector(parts.begin() + 1, parts.end())).second)
      text.fail(format("two sections start at {}. Remove one.", parts.front().written));
  }
  return sections;
}

const std::vector<Value>* section_for(const Sections& sections, Bytes payload) {
  const auto after = sections.upper_bound(payload);
  return after == sections.begin() ? nullptr : &std::prev(after)->second;
}

}  // namespace

void Settings::add(const Element& config, Draft& draft) {
  config.allow({"id"}, {"prop"});
  for (const Element& prop : config.children) {
    const Value value = read_prop(prop);
    const auto [first, added] = values_.emplace(canonical(value.path), value);
    if (!added && first->second.written != value.written)
      draft.notice(value.place,
                   format("{} is ignored here, since {} has set it.", value.path, first->second.place));
  }
}

void Settings::override_with(const Element& prop) {
  const Value value = read_prop(prop);
  values_[canonical(value.path)] = value;
}

std::optional<Value> Settings::take(std::string_view name) {
  known_.push_back(name);
  auto entry = values_.extract(canonical(name));
  return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
}

Value Settings::take(std::string_view name, std::string_view fallback) {
  return take(name).value_or(text_at(place_, fallback));
}

Value Settings::take_factors(std::string_view name, std::string_view later_name, std::string_view fallback,
                             Draft& draft) {
  if (std::optional<Value> value = take(name)) return *value;
  const std::optional<Value> value = take(later_name);
  if (!value) return text_at(place_, fallback);
  draft.notice(value->place,
               format("{} is taken for {}, as in recent versions of SimGrid. smpirun 3.32 ignores it.",
                      value->path, name));
  return *value;
}

void Settings::write_messages(Draft& draft) {
  const auto size = [&](std::string_view name, std::string_view fallback) {
    const Value value = take(name, fallback);
    return number_at(value.place, static_cast<double>(whole_number(value, 0, kLargestSize)));
  };
  put(draft.root, "messages.remote.asynchronous_below", size("smpi/async-small-thresh", "0"));
  put(draft.root, "messages.remote.detached_below", size("smpi/send-is-detached-thresh", "65536"));
  put(draft.root, "messages.remote.header", number_at(place_, kEnvelope));
  for (const auto& [key, value] : {std::pair{"network.window", size("network/TCP-gamma", "4194304")},
                                   std::pair{"network.sharing_bytes", size("network/weight-S", "8775")}})
    if (value.written != "0") put(draft.root, key, value);

  const std::pair<std::string, Sections> overheads[] = {
      {"send", read_sections(take("smpi/os", ""), 2, 0)},
      {"isend", read_sections(take("smpi/ois", ""), 2, 0)},
      {"receive", read_sections(take("smpi/or", ""), 2, 0)}};
  const std::pair<std::string, Sections> factors[] = {
      {"latency_factor",
       read_sections(take_factors("smpi/lat-factor", "network/latency-factor", kLatencyFactors, draft), 1,
                     kEnvelope)},
      {"bandwidth_factor",
       read_sections(take_factors("smpi/bw-factor", "network/bandwidth-factor", kBandwidthFactors, draft), 1,
                     kEnvelope)}};

  std::set<Bytes> starts = {0};
  for (const auto& [key, sections] : overheads)
    for (const auto& [from, fields] : sections)
      if (from != sections.begin()->first) starts.insert(from);
  for (const auto& [key, sections] : factors)
    for (const auto& [from, fields] : sections) starts.insert(std::max<Bytes>(from, 0));

  for (const Bytes from : starts) {
    Value segment = table_at(place_);
    put(segment, "from", number_at(place_, static_cast<double>(from)));
    for (const auto& [key, sections] : overheads) {
      if (sections.empty()) continue;
      // SimGrid 3.32 charges the first overhead below its boundary too.
      const std::vector<Value>& fields = *section_for(sections, std::max(from, sections.begin()->first));
      put(segment, key, respelt(fields[0], Dimension::Time));
      put(segment, key + "_per_byte", respelt(fields[1], Dimension::Time));
    }
    for (const auto& [key, sections] : factors) {
      if (const std::vector<Value>* fields = section_for(sections, from))
        put(segment, key, number_at(fields->front().place, amount(fields->front(), Dimension::None)));
    }
    // SimGrid has one set of costs, within hosts and between them.
    append(draft.root, "messages.remote.segments", segment);
    append(draft.root, "messages.local.segments", segment);
  }
}

void Settings::write_calls(Draft& draft) {
  put(draft.root, "calls.sendrecv", text_at(place_, "isend"));
  put(draft.root, "calls.progress", text_at(place_, "background"));
  // SimGrid has no cores that copy or reduce.
  for (const char* key : {"hosts.copy_bandwidth", "hosts.reduce_bandwidth"})
    put(draft.root, key, text_at(place_, "unlimited"));
  put(draft.root, "network.packets.buffer", text_at(place_, "0 B"));
  put(draft.root, "messages.copied_by_cores", flag_at(place_, false));
  using Call = std::tuple<std::string_view, std::string_view, std::string_view>;
  for (const auto& [name, key, fallback] :
       {Call{"smpi/iprobe", "calls.probe", "100us"}, Call{"smpi/test", "calls.test", "100us"},
        Call{"smpi/wtime", "calls.clock", "10ns"}}) {
    Value cost = take(name, fallback);
    if (amount(cost, Dimension::Time) == 0) {
      draft.notice(cost.place,
                   format("{} is 1 ns instead of 0, or a polling loop would freeze the clock.", name));
      cost.written = "1ns";
    }
    put(draft.root, key, respelt(cost, Dimension::Time));
  }
  if (const std::optional<Value> grow = take("smpi/grow-injected-times"); grow && is_on(*grow))
    draft.notice(grow->place, "smpi/grow-injected-times is ignored: each probe or test costs the same.");
}

void Settings::write_collectives(Draft& draft) {
  const Value selector = take("smpi/coll-selector", "default");
  put(draft.root, "collectives.rules",
      text_at(selector.place, selector.written == "ompi" ? "openmpi" : "mpich"));
  if (selector.written == "ompi" || selector.written == "mpich")
    draft.notice(selector.place,
                 format("collectives follow emurun's rules for {}, whose choices may differ from "
                        "those of SimGrid's selector.",
                        selector.written == "ompi" ? "Open MPI" : "MPICH"));
  else
    draft.notice(selector.place,
                 format("collectives follow MPICH's rules, not SimGrid's \"{}\" selector. --coll "
                        "chooses algorithms.",
                        selector.written));
  for (const Algorithm& algorithm : kAlgorithms) {
    const auto chosen = values_.find(canonical(format("smpi/{}", algorithm.collective)));
    if (chosen == values_.end() || chosen->second.written != algorithm.theirs) continue;
    append(draft.root, "collectives.forced",
           text_at(chosen->second.place, format("{}={}", algorithm.collective, algorithm.ours)));
    values_.erase(chosen);
  }
}

void Settings::finish(Draft& draft) {
  write_messages(draft);
  write_calls(draft);
  write_collectives(draft);
  if (const Value traffic = take("network/crosstraffic", "1"); is_on(traffic))
    draft.notice(traffic.place,
                 "cross-traffic is not modelled: in SimGrid each flow also loads its way back by 5%, unless "
                 "network/crosstraffic is 0.");
  if (const Value model = take("network/model", "SMPI"); model.written != "SMPI")
    draft.notice(model.place,
                 format("the network model is SMPI and not {}, as under smpirun, which overrides the file.",
                        model.written));
  if (const Value computes = take("smpi/simulate-computation", "1"); !is_on(computes))
    draft.notice(computes.place, "smpi/simulate-computation is ignored. --compute ignore has its effect.");
  for (const auto& [name, value] : values_) {
    const std::string hint = suggest(value.path, known_);
    draft.notice(value.place, format("the setting {} = \"{}\" is ignored.{}", value.path, value.written,
                                     hint.starts_with("Did") ? " " + hint : ""));
  }
}

}  // namespace emu::simgrid
