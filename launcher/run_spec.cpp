// One walk through the spec serves for both directions. Plain data is copied as it lies in memory, so every
// number arrives bit for bit.
#include "launcher/run_spec.h"

#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <type_traits>
#include <variant>

#include "libemu/base/error.h"
#include "libemu/platform/graph.h"
#include "libemu/platform/power.h"
#include "libemu/platform/switches.h"
#include "libemu/platform/topology_specs.h"

namespace emu {
namespace {

constexpr std::string_view kSpecMark = "emurun " EMURUN_VERSION;

[[noreturn]] void refuse_foreign_spec() {
  throw InputError(
      "the description of the run is not what this version's launcher writes. Start the program with the "
      "emurun that was built with this library.");
}

template <typename T>
concept PlainData = std::is_trivially_copyable_v<T> && !std::is_same_v<T, mpi::Rule>;  // that has a pointer

// Consecutive hosts that each take so many consecutive ranks. A usual placement is one or two of these.
struct HostStretch {
  HostId first = 0;
  HostId hosts = 0;
  int ranks_each = 0;
};

std::vector<HostStretch> as_stretches(const std::vector<HostId>& host_of_rank) {
  std::vector<HostStretch> stretches;
  for (std::size_t rank = 0; rank < host_of_rank.size();) {
    const HostId host = host_of_rank[rank];
    int ranks = 0;
    for (; rank < host_of_rank.size() && host_of_rank[rank] == host; ++rank) ++ranks;
    HostStretch* last = stretches.empty() ? nullptr : &stretches.back();
    if (last && last->first + last->hosts == host && last->ranks_each == ranks)
      ++last->hosts;
    else
      stretches.push_back({host, 1, ranks});
  }
  return stretches;
}

// A structured binding must name every member, so a member that is missing here fails to compile.
#define EMU_MEMBERS(Type, ...)   \
  void walk(Type& whole) {       \
    auto& [__VA_ARGS__] = whole; \
    walk_all(__VA_ARGS__);       \
  }

class SpecWalk {
 public:
  explicit SpecWalk(std::string* output) : output_(output) {}
  explicit SpecWalk(std::string_view input) : input_(input) {}

  void walk(RunSpec& spec, SpecPart part) {
    auto& [settings, replaced, earlier_summary, platform, host_of_rank, rules, assigned, unit_flop_rate,
           profile_text] = spec;
    std::string mark(kSpecMark);
    std::size_t size = sizeof spec;
    walk_all(mark, size);
    if (mark != kSpecMark || size != sizeof spec) refuse_foreign_spec();
    walk_all(settings, replaced, earlier_summary);
    if (part == SpecPart::ForWrapper) return;
    walk_hosts(host_of_rank, settings.ranks);
    walk_all(platform, rules, assigned, unit_flop_rate, profile_text);
    if (!input_.empty()) refuse_foreign_spec();
  }

 private:
  EMU_MEMBERS(Settings, ranks, platform, assignments, network, batch_sharing, collectives, placement, profile,
              compute, kernels, fold_above, sample_per_rank, save_kernels, advise, huge_pages, privatize,
              stack_size, seed, stop_at, stop_after_steps, synchronous_sends, analyse, wraps_once,
              label_lines, environment, working_folder, trace, trace_ranks, trace_from, trace_until, record,
              summary, command, applications, universe_size, listed_hosts, user_preload, aliases,
              user_has_library_path, ticket)
  EMU_MEMBERS(Application, ranks, command, environment, working_folder, hosts, file, restored)
  EMU_MEMBERS(Placement, ranks_per_host, hostfile, ranks_per_core, distribution, binding, flags)
  EMU_MEMBERS(ReplacedFile, version, path, output)
  EMU_MEMBERS(Platform, name, description, calibrated, notices, errors, seed, hosts, slots_per_host,
              ranks_per_core, host_spacing, host_prefix, core, relative_speed, host_names, given_names,
              slot_places, host_groups, node, network, calls, storage, kernels, collectives, power)
  EMU_MEMBERS(PowerSpec, hosts, groups, probes_work, each_switch, each_cable, graph_links, has_fixed_size)
  EMU_MEMBERS(NetworkSpec, topology, link, host_limiter, message_rate, rails, loopback, loopback_shared,
              has_loopback, sharing, sharing_bytes, window, contention, batching, local_copies_take_turns,
              local_copies, registration, connection, remote, local, scale, packets)
  EMU_MEMBERS(KnownError, workload, runs, median, ninetieth, ranks, ranks_per_host, message_bytes)
  EMU_MEMBERS(MessageSpec, asynchronous_below, detached_below, header, segments)
  EMU_MEMBERS(FatTreeSpec, children, parents, cables, switch_limiter)
  EMU_MEMBERS(TorusSpec, dimensions, hosts_per_router, direct, switch_limiter)
  EMU_MEMBERS(CabinetsSpec, levels)
  EMU_MEMBERS(CabinetsSpec::Level, children, uplink, limiter)
  EMU_MEMBERS(SwitchesSpec, names, above_switch, attachments, attachment_of_host, uplink_bandwidth,
              switch_limiter)
  EMU_MEMBERS(GraphSpec, links, zones, nodes)
  EMU_MEMBERS(GraphSpec::Zone, place, node, depth, routing, members, hosts, loopback, paths, cable, ports,
              backbone, host_limiter)
  EMU_MEMBERS(GraphSpec::Path, from_gateway, to_gateway, crossings)
  EMU_MEMBERS(GraphSpec::Node, name, zone, position)
  EMU_MEMBERS(KernelCosts, by_name)
  EMU_MEMBERS(KernelModel, rules)
  EMU_MEMBERS(KernelRule, above, constant, per_m, per_n, per_k, per_mn, per_mk, per_nk, per_mnk, deviation,
              hosts, socket)
  EMU_MEMBERS(CollectiveSpec, rules, forced)
  EMU_MEMBERS(Value, kind, key, path, place, written, children, inherited)

  void walk_hosts(std::vector<HostId>& host_of_rank, int ranks) {
    std::vector<HostStretch> stretches = as_stretches(host_of_rank);
    walk(stretches);
    if (!is_reading()) return;
    host_of_rank.reserve(ranks);
    for (const auto [first, hosts, ranks_each] : stretches)
      for (HostId host = first; host < first + hosts; ++host)
        host_of_rank.insert(host_of_rank.end(), ranks_each, host);
  }

  void walk(mpi::Rules& rules) {
    auto& [listed, forced] = rules;
    for (std::vector<mpi::Rule>& list : listed) walk(list);
    for (mpi::Rule& rule : forced) walk(rule);
  }

  // An algorithm has another address in the shim, so it goes by its name.
  void walk(mpi::Rule& rule) {
    auto& [condition, most_ranks, most_bytes, most_block, choice, calls] = rule;
    auto& [algorithm, tuning] = choice;
    std::string name(algorithm ? algorithm->name : "");
    auto kind = static_cast<mpi::CollectiveKind>(algorithm ? std::countr_zero(algorithm->kinds) : 0);
    walk_all(condition, most_ranks, most_bytes, most_block, name, kind, tuning, calls);
    if (is_reading() && !name.empty()) algorithm = mpi::parse_choice(kind, name).algorithm;
  }

  template <PlainData T>
  void walk(T& value) {
    copy(&value, sizeof value);
  }

  void walk(std::string& text) {
    text.resize(walk_count(text.size()));
    copy(text.data(), text.size());
  }

  void walk(std::optional<std::string>& text) {
    if (walk_count(text.has_value()) != 0) walk(text ? *text : text.emplace());
  }

  template <typename T>
  void walk(std::vector<T>& items) {
    if (const std::size_t count = walk_count(items.size()); is_reading()) items = std::vector<T>(count);
    if constexpr (PlainData<T>)
      copy(items.data(), items.size() * sizeof(T));
    else
      for (T& item : items) walk(item);
  }

  template <typename Key, typename T, typename Order>
  void walk(std::map<Key, T, Order>& entries) {
    auto entry = entries.begin();
    for (std::size_t left = walk_count(entries.size()); left > 0; --left, ++entry) {
      Key key = is_reading() ? Key() : entry->first;
      walk(key);
      if (is_reading()) entry = entries.try_emplace(entries.end(), std::move(key));
      walk(entry->second);
    }
  }

  template <typename T>
  void walk(std::shared_ptr<const T>& pointer) {
    if (walk_count(pointer != nullptr) == 0) return;
    if (is_reading()) pointer = std::make_shared<T>();
    walk(const_cast<T&>(*pointer));
  }

  template <typename... Kinds>
  void walk(std::variant<Kinds...>& choice) {
    std::size_t index = choice.index();
    walk(index);
    std::size_t next = 0;
    ((next++ == index ? walk(is_reading() ? choice.template emplace<Kinds>() : std::get<Kinds>(choice))
                      : void()),
     ...);
  }

  void walk_all(auto&... values) { (walk(values), ...); }

  std::size_t walk_count(std::size_t count) {
    walk(count);
    if (is_reading() && count > input_.size()) refuse_foreign_spec();
    return count;
  }

  [[gnu::noinline]] void copy(void* data, std::size_t size) {
    if (size == 0) return;
    if (!is_reading()) {
      output_->append(static_cast<const char*>(data), size);
      return;
    }
    if (size > input_.size()) refuse_foreign_spec();
    std::memcpy(data, input_.data(), size);
    input_.remove_prefix(size);
  }

  bool is_reading() const { return output_ == nullptr; }

  std::string* output_ = nullptr;
  std::string_view input_;
};

#undef EMU_MEMBERS

}  // namespace

std::string encode(const RunSpec& spec) {
  std::string bytes;
  SpecWalk(&bytes).walk(const_cast<RunSpec&>(spec), SpecPart::Whole);  // writing changes nothing
  return bytes;
}

RunSpec decode_spec(std::string_view bytes, SpecPart part) {
  RunSpec spec;
  SpecWalk(bytes).walk(spec, part);
  return spec;
}

}  // namespace emu
