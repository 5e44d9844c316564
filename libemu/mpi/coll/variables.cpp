#include "libemu/mpi/coll/variables.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>

#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu::mpi {
namespace {

using enum CollectiveKind;

// A library's name for an algorithm, and ours. Ours is empty if we have none like it.
struct Translation {
  unsigned kinds;
  std::string_view theirs;
  std::string_view ours;
};

constexpr unsigned kEveryAllgather = set_of(Allgather, Allgatherv);
constexpr unsigned kEveryAlltoall = set_of(Alltoall, Alltoallv, Alltoallw);
constexpr unsigned kEveryReduceScatter = set_of(ReduceScatter, ReduceScatterBlock);
constexpr unsigned kEveryScan = set_of(Scan, Exscan);

// As of MPICH 4.0.2. The names for non-blocking collectives have "sched_" in front.
constexpr Translation kMpichNames[] = {
    {set_of(Barrier), "dissemination", "dissemination"},
    {set_of(Barrier), "recursive_doubling", "dissemination"},
    {set_of(Barrier, Bcast, Reduce, Allreduce), "smp", "two_level"},
    {set_of(Bcast, Gather, Scatter, Reduce), "binomial", "binomial"},
    {set_of(Bcast), "scatter_recursive_doubling_allgather", "scatter_bruck"},
    {set_of(Bcast), "scatter_ring_allgather", "scatter_ring"},
    {set_of(Scatterv), "linear", "linear"},
    {kEveryAllgather | set_of(Alltoall), "brucks", "bruck"},
    {kEveryAllgather | kEveryScan | set_of(Allreduce), "recursive_doubling", "recursive_doubling"},
    {kEveryAllgather, "ring", "ring"},
    {set_of(Alltoall) | kEveryReduceScatter, "pairwise", "pairwise"},
    {kEveryAlltoall, "scattered", "scattered"},
    {kEveryAlltoall, "permuted_sendrecv", "scattered"},
    {kEveryAlltoall, "blocked", "scattered"},
    {kEveryAlltoall, "pairwise_sendrecv_replace", "in_place"},
    {kEveryAlltoall, "inplace", "in_place"},
    {set_of(Reduce), "reduce_scatter_gather", "rabenseifner"},
    {set_of(Allreduce), "reduce_scatter_allgather", "rabenseifner"},
    {set_of(Allreduce), "naive", "reduce_bcast"},
    {kEveryReduceScatter, "recursive_halving", "recursive_halving"},
};

// As of Open MPI 4.1.4, which also numbers each collective's from 1, in this order.
constexpr Translation kOpenMpiNames[] = {
    {set_of(Allgather), "linear", "gather_bcast"},
    {set_of(Allgatherv), "default", "gather_bcast"},
    {kEveryAllgather, "bruck", "bruck"},
    {set_of(Allgather), "recursive_doubling", "recursive_doubling"},
    {kEveryAllgather, "ring", "ring"},
    {kEveryAllgather, "neighbor", "neighbor_exchange"},
    {kEveryAllgather, "two_proc", "ring"},
    {set_of(Allreduce), "basic_linear", "linear"},
    {set_of(Allreduce), "nonoverlapping", "reduce_bcast"},
    {set_of(Allreduce), "recursive_doubling", "recursive_doubling"},
    {set_of(Allreduce), "ring", "ring"},
    {set_of(Allreduce), "segmented_ring", "segmented_ring"},
    {set_of(Allreduce), "rabenseifner", "rabenseifner"},
    {set_of(Alltoall), "linear", "burst"},
    {set_of(Alltoallv), "basic_linear", "burst"},
    {set_of(Alltoall, Alltoallv), "pairwise", "ring:1"},
    {set_of(Alltoall), "modified_bruck", "bruck"},
    {set_of(Alltoall), "linear_sync", "linear_sync"},
    {set_of(Alltoall), "two_proc", "ring:1"},
    {set_of(Barrier), "linear", "linear"},
    {set_of(Barrier), "double_ring", ""},
    {set_of(Barrier), "recursive_doubling", "recursive_doubling"},
    {set_of(Barrier), "bruck", "dissemination"},
    {set_of(Barrier), "two_proc", "recursive_doubling"},
    {set_of(Barrier), "tree", "tree"},
    {set_of(Bcast), "basic_linear", "linear"},
    {set_of(Reduce), "linear", "sequential"},
    {set_of(Bcast, Reduce), "chain", "chain"},
    {set_of(Bcast, Reduce), "pipeline", "pipeline"},
    {set_of(Bcast), "split_binary_tree", "split_binary"},
    {set_of(Bcast), "binary_tree", "binary"},
    {set_of(Bcast), "binomial", "binomial_near_first"},
    {set_of(Bcast), "knomial", "knomial"},
    {set_of(Bcast), "scatter_allgather", "scatter_bruck"},
    {set_of(Bcast), "scatter_allgather_ring", "scatter_ring"},
    {set_of(Reduce), "binary", "binary"},
    {set_of(Gather, Scatter), "basic_linear", "sequential"},
    {set_of(Gather, Scatter, Reduce), "binomial", "binomial"},
    {set_of(Gather), "linear_sync", "linear_sync"},
    {set_of(Scatter), "linear_nb", "linear"},
    {set_of(Reduce), "in-order_binary", "in_order_binary"},
    {set_of(Reduce), "rabenseifner", "rabenseifner"},
    {set_of(ReduceScatter), "non-overlapping", "reduce_scatterv"},
    {set_of(ReduceScatterBlock), "basic_linear", "reduce_scatterv"},
    {set_of(ReduceScatterBlock), "recursive_doubling", ""},
    {kEveryReduceScatter, "recursive_halving", "recursive_halving"},
    {set_of(ReduceScatter), "ring", "ring"},
    {kEveryReduceScatter, "butterfly", "butterfly"},
    {kEveryScan, "linear", "chain"},
    {kEveryScan, "recursive_doubling", "recursive_doubling"},
};

constexpr std::string_view kMpichPrefix = "MPIR_CVAR_";
constexpr std::string_view kOpenMpiPrefix = "OMPI_MCA_coll_tuned_";

std::string in_case(std::string_view text, int (*convert)(int)) {
  std::string converted(text);
  for (char& letter : converted) letter = static_cast<char>(convert(static_cast<unsigned char>(letter)));
  return converted;
}

std::optional<int> as_number(const std::string& text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

class Follower {
 public:
  Follower(Variables environment, Rules& rules) : left_(std::move(environment)), rules_(rules) {}

  std::vector<std::string> follow() {
    follow_gatherv_threshold();
    for (std::size_t i = 0; i < kCollectiveNames.size(); ++i)
      for (const bool nonblocking : {false, true}) follow_mpich(static_cast<CollectiveKind>(i), nonblocking);
    const std::string dynamic = in_case(take(format("{}use_dynamic_rules", kOpenMpiPrefix)), std::tolower);
    const bool is_dynamic = as_number(dynamic).value_or(0) != 0 || dynamic.starts_with('t') ||
                            dynamic.starts_with('y') || dynamic == "enabled";
    for (std::size_t i = 0; i < kCollectiveNames.size() && is_dynamic; ++i)
      follow_open_mpi(static_cast<CollectiveKind>(i));

    warn_of_rest(kMpichPrefix, "emurun has no such setting. The platform and --coll describe the library.");
    warn_of_rest(kOpenMpiPrefix, is_dynamic
                                     ? "emurun has no such setting. Write a rule file for --coll rules=FILE."
                                     : "as in Open MPI, that needs OMPI_MCA_coll_tuned_use_dynamic_rules=1.");
    return std::move(warnings_);
  }

 private:
  std::string take(const std::string& name) {
    const auto entry = left_.extract(name);
    return entry ? entry.mapped() : "";
  }

  // MPICH knows each under two older names too.
  std::string take_cvar(std::string_view name) {
    std::string value;
    for (const std::string_view prefix :
         {std::string_view("MPICH_"), std::string_view("MPIR_PARAM_"), kMpichPrefix})
      if (std::string given = take(format("{}{}", prefix, name)); !given.empty()) value = std::move(given);
    return value;
  }

  static int number_in(std::string_view name, const std::string& value, int least) {
    if (const std::optional<int> number = as_number(value); number && *number >= least) return *number;
    throw InputError(
        format("the variable {} is \"{}\". Set it to a whole number from {}.", name, value, least));
  }

  static Rule rule_of(const Choice& choice, Condition condition) {
    const Condition needs = choice.algorithm->needs;
    return {.condition = {needs.with | condition.with, needs.without | condition.without}, .choice = choice};
  }

  void follow_gatherv_threshold() {
    constexpr std::string_view kName = "GATHERV_INTER_SSEND_MIN_PROCS";
    const std::string value = take_cvar(kName);
    const int least = value.empty() ? 0 : number_in(format("{}{}", kMpichPrefix, kName), value, -1);
    if (least == 0) return;
    Rule plain = rule_of(parse_choice(Gatherv, "linear"), {});
    if (least > 0) plain.most_ranks = least - 1;
    std::vector<Rule>& rules = rules_.listed.of(Gatherv);
    rules.insert(rules.begin(), {plain, rule_of(parse_choice(Gatherv, "linear_ssend"), {})});
  }

  void follow_mpich(CollectiveKind kind, bool nonblocking) {
    const std::string collective = in_case(kCollectiveNames[static_cast<int>(kind)], std::toupper);
    const std::string name = format("{}{}_INTRA_ALGORITHM", nonblocking ? "I" : "", collective);
    const std::string given = take_cvar(name);
    std::string_view value = given;
    if (nonblocking && value.starts_with("sched_")) value.remove_prefix(value.find('_') + 1);
    if (value.empty() || value == "auto" || (kind == Gatherv && value == "linear")) return;
    const auto* found = std::ranges::find_if(kMpichNames, [&](const Translation& translation) {
      return (translation.kinds & set_of(kind)) != 0 && translation.theirs == value;
    });
    if (found == std::end(kMpichNames)) return warn_of_algorithm(format("{}{}", kMpichPrefix, name), given);

    // Unless it is told not to, the device divides a blocking call by hosts first, and this chooses the
    // stages.
    std::vector<Rule>& rules = rules_.listed.of(kind);
    auto place = rules.begin();
    if (!nonblocking && !without_device(collective))
      place = std::ranges::find_if(
          rules, [](const Rule& rule) { return (rule.condition.with & (kSharedHosts | kNonblocking)) == 0; });
    rules.insert(place,
                 rule_of(parse_choice(kind, found->ours),
                         nonblocking ? Condition{.with = kNonblocking} : Condition{.without = kNonblocking}));
  }

  bool without_device(const std::string& collective) {
    if (const std::string mode = take_cvar("DEVICE_COLLECTIVES"); !mode.empty()) device_mode_ = mode;
    const std::string own = in_case(take_cvar(collective + "_DEVICE_COLLECTIVE"), std::tolower);
    const bool is_off = own == "0" || own == "no" || own == "false" || own == "off" || own == "disable";
    return device_mode_ == "none" || (device_mode_ == "percoll" && is_off);
  }

  void follow_open_mpi(CollectiveKind kind) {
    std::vector<const Translation*> known;
    std::string names;
    for (const Translation& translation : kOpenMpiNames) {
      if ((translation.kinds & set_of(kind)) == 0) continue;
      known.push_back(&translation);
      names += format(", {}", translation.theirs);
    }
    if (known.empty()) return;
    const std::string name =
        format("{}{}_algorithm", kOpenMpiPrefix, kCollectiveNames[static_cast<int>(kind)]);
    const std::string value = in_case(take(name), std::tolower);
    if (value.empty() || value == "0" || value == "ignore") return;
    const auto named = std::ranges::find(known, value, &Translation::theirs);
    const int number = as_number(value).value_or(static_cast<int>(named - known.begin()) + 1);
    if (number < 1 || number > std::ssize(known))
      throw InputError(
          format("the variable {} is \"{}\". Set it to a number up to {}, or to one of: ignore{}.", name,
                 value, known.size(), names));
    if (known[number - 1]->ours.empty()) return warn_of_algorithm(name, value);

    Choice choice = parse_choice(kind, known[number - 1]->ours);
    const auto take_number = [&](std::string_view suffix, int least) {
      const std::string text = take(format("{}_{}", name, suffix));
      return text.empty() ? 0 : number_in(format("{}_{}", name, suffix), text, least);
    };
    if (const int segment = choice.algorithm->segmented ? take_number("segmentsize", 0) : 0)
      choice.tuning.segment = segment;
    const std::string_view algorithm = choice.algorithm->name;
    if (algorithm == "chain" && choice.algorithm->lowest_k != 0) {
      if (const int fanout = take_number("chain_fanout", 1)) choice.tuning.k = fanout;
    } else if (algorithm == "knomial") {
      if (const int radix = take_number("knomial_radix", 2)) choice.tuning.k = radix;
    } else if (kind == Alltoall && algorithm == "linear_sync") {
      const int requests = take_number("max_requests", 0);
      requests > 0 ? void(choice.tuning.k = requests) : void(choice = parse_choice(kind, "burst"));
    }
    std::vector<Rule>& rules = rules_.listed.of(kind);
    rules.insert(rules.begin(), rule_of(choice, {.without = kNonblocking}));
  }

  void warn_of_algorithm(const std::string& name, const std::string& value) {
    warnings_.push_back(format(
        "{}={} is ignored: emurun has no such algorithm. Choose one with --coll; see --list-collectives.",
        name, value));
  }

  void warn_of_rest(std::string_view prefix, std::string_view reason) {
    std::string names;
    for (const auto& [name, value] : left_)
      if (name.starts_with(prefix)) names += format("{}{}", names.empty() ? "" : ", ", name);
    if (!names.empty()) warnings_.push_back(format("ignoring {}: {}", names, reason));
  }

  Variables left_;
  Rules& rules_;
  std::string device_mode_ = "percoll";
  std::vector<std::string> warnings_;
};

}  // namespace

std::vector<std::string> follow_variables(Variables environment, Rules& rules) {
  return Follower(std::move(environment), rules).follow();
}

}  // namespace emu::mpi
