#include "launcher/placement_flags.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <set>
#include <span>

#include "launcher/say.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/schema.h"

namespace emu {
namespace {

constexpr std::string_view kPlacementFlags =
    " -map-by -rank-by -bind-to -npersocket -pernode -bynode -byslot -nodes -cpus-per-task -distribution "
    "-cpu-bind -N -c ";

// The flags that only one launcher has. -np, -ppn, -genv and --nodes tell nothing: emurun asks for them in
// any line.
constexpr std::pair<Launcher, std::string_view> kTelltales[] = {
    {Launcher::Hydra, " f hosts hostlist launcher bootstrap perhost grr rr binding "},
    {Launcher::OpenMpi,
     " H mca gmca npernode npersocket pernode bynode byslot bycore rank-by cpus-per-proc cpus-per-rank wd "
     "tag-output oversubscribe allow-run-as-root report-bindings display-map default-hostfile "},
    {Launcher::Slurm,
     " ntasks ntasks-per-node tasks-per-node ntasks-per-socket cpus-per-task distribution m nodelist w "
     "cpu-bind cpu_bind export label chdir D mpi partition p account A time t job-name J exclusive exact "
     "hint "},
};

bool is_among(std::string_view word, std::string_view spaced) {
  return spaced.find(format(" {} ", word)) != std::string_view::npos;
}

std::string_view without_dashes(std::string_view flag) { return flag.substr(flag.starts_with("--") ? 2 : 1); }

// In lower case, as the launchers take either.
std::vector<std::string> fields_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> fields(1);
  for (const char letter : text)
    if (separators.find(letter) != std::string_view::npos)
      fields.emplace_back();
    else
      fields.back() += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return fields;
}

// Hydra has --map-by and --bind-to too, but its manual writes one dash, and has no ppr or PE.
bool looks_like_open_mpi(const GivenOption& option) {
  if (option.name == "-x")
    return option.value.find('=') != std::string::npos || std::getenv(option.value.c_str());
  if (option.name != "-map-by" && option.name != "-bind-to") return false;
  return option.written.starts_with("--") || option.value.find('=') != std::string::npos ||
         is_among(fields_of(option.value, ":")[0], " ppr node slot ");
}

std::set<Launcher> launchers_of(const std::vector<GivenOption>& options) {
  std::set<Launcher> launchers;
  for (const GivenOption& option : options)
    for (const auto& [launcher, flags] : kTelltales)
      if (is_among(without_dashes(option.written), flags)) launchers.insert(launcher);
  if (launchers.empty() && std::ranges::any_of(options, looks_like_open_mpi)) return {Launcher::OpenMpi};
  if (launchers.empty() && std::ranges::count(options, "-nodes", &GivenOption::name) > 0)
    return {Launcher::Slurm};
  return launchers;
}

[[noreturn]] void refuse_value(const GivenOption& option, std::string_view forms) {
  throw InputError(format("{}: \"{}\" is not available. Write {}.", option.written, option.value, forms));
}

int count_in(std::string_view text, const GivenOption& option) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 1 || count > kMostHosts)
    throw InputError(format("{}: \"{}\" is not valid. Write a whole number from 1 to {}.", option.written,
                            text, kMostHosts));
  return count;
}

// A platform's slots are its hardware threads, if it uses those.
std::optional<HostPart> part_named(std::string_view name) {
  if (is_among(name, " core cores hwthread threads ")) return HostPart::Core;
  if (is_among(name, " numa ldoms ")) return HostPart::Domain;
  if (is_among(name, " socket sockets package ")) return HostPart::Socket;
  if (is_among(name, " node slot ")) return HostPart::Host;
  return std::nullopt;
}

class PlacementReader {
 public:
  PlacementReader(std::vector<GivenOption>& options, Settings& settings)
      : options_(options), settings_(settings), launchers_(launchers_of(options)) {}

  void read() {
    settle_short_flags();
    choose_launcher();
    // With only its Open MPI spelling does -ppn bring a mapping with it.
    if (const GivenOption* option = last("-ppn");
        option && is_among(without_dashes(option->written), " npernode N "))
      binding_.mapped_to = HostPart::Host;
    if (last("-pernode")) count_per_part(1, HostPart::Host);
    if (last("-byslot")) binding_.mapped_to = HostPart::Core;
    if (const GivenOption* option = last("-bynode")) deal_by_node(without_dashes(option->written) != "rr");
    if (const GivenOption* option = last("-nodes")) read_nodes(*option);
    if (const GivenOption* option = last("-cpus-per-task")) reserve_cores(count_in(option->value, *option));
    if (const GivenOption* option = last("-npersocket")) read_ranks_per_socket(*option);
    if (const GivenOption* option = last("-map-by")) read_map_by(*option);
    if (const GivenOption* option = last("-distribution")) read_distribution(*option);
    if (const GivenOption* option = last("-bind-to")) read_bind_to(*option);
    if (const GivenOption* option = last("-cpu-bind")) read_cpu_bind(*option);
    if (const GivenOption* option = last("-rank-by")) read_rank_by(*option);
    if (last("-nodelist")) distribution_.is_even = true;
    // Open MPI binds to cores in a job of two ranks, and otherwise to memory domains.
    if (binding_.mapped_to && !binding_.bound_to && !is_line_of(Launcher::Slurm))
      binding_.bound_to = is_tiny() ? HostPart::Core : HostPart::Domain;
    check_counts();
    record_flags();
  }

 private:
  const GivenOption* last(std::string_view name) const {
    const auto found = std::ranges::find(options_.rbegin(), options_.rend(), name, &GivenOption::name);
    return found == options_.rend() ? nullptr : &*found;
  }

  bool is_line_of(Launcher launcher) const { return launchers_ == std::set{launcher}; }
  bool is_tiny() const {
    return settings_.applications.empty() && (settings_.ranks == 1 || settings_.ranks == 2);
  }

  // Open MPI and srun use the same letters for different things.
  void settle_short_flags() {
    // Two counts of ranks make no sense, so beside -n it is srun's.
    if (last("-c") && last("-np") && launchers_.empty()) launchers_ = {Launcher::Slurm};
    const bool is_slurm = is_line_of(Launcher::Slurm), is_open_mpi = is_line_of(Launcher::OpenMpi);
    const bool has_ranks = last("-np") != nullptr;
    for (GivenOption& option : options_) {
      if (option.name == "-N" && !is_slurm && !is_open_mpi)
        throw InputError(
            format("-N {0} is a number of hosts to srun, and of ranks on each host to Open MPI. Write "
                   "--nodes {0} or -npernode {0}.",
                   option.value));
      if (option.name == "-c" && !is_slurm && (!is_open_mpi || has_ranks))
        throw InputError(
            format("-c {0} is the cores of a rank to srun, and the number of ranks to Open MPI. Write "
                   "--cpus-per-task {0} or -np {0}.",
                   option.value));
      if (option.name == "-x" && is_slurm && option.value.find('=') == std::string::npos)
        throw InputError("srun's -x is not available. Name the hosts to use with --nodelist.");
      if (option.name == "-N") option.name = is_slurm ? "-nodes" : "-ppn";
      if (option.name == "-c") option.name = is_slurm ? "-cpus-per-task" : "-np";
    }
    if (const GivenOption* option = last("-ppn"); option && without_dashes(option->written) == "N")
      settings_.placement.ranks_per_host = count_in(option->value, *option);
    if (const GivenOption* option = last("-np"); option && without_dashes(option->written) == "c")
      settings_.ranks = count_in(option->value, *option);
  }

  // That decides how a list of hosts is read.
  void choose_launcher() {
    const bool has_list = last("-hostfile") || last("-hosts");
    if (last("-nodelist") || (is_line_of(Launcher::Slurm) && !has_list))
      distribution_.launcher = Launcher::Slurm;
    else if (is_line_of(Launcher::OpenMpi))
      distribution_.launcher = Launcher::OpenMpi;
    else if (has_list && launchers_.contains(Launcher::OpenMpi))
      say("the line has flags of several launchers. Its hosts are read as MPICH's mpiexec reads them.");
  }

  void count_per_part(int ranks, HostPart part) {
    binding_.ranks_per_part = ranks;
    binding_.mapped_to = part;
  }

  void reserve_cores(int cores) {
    binding_.cores_per_rank = cores;
    binding_.reserves_cores = true;
  }

  void deal_by_node(bool maps) {
    distribution_.is_even = true;
    distribution_.ranks_a_turn = 1;
    if (maps) binding_.mapped_to = HostPart::Host;
  }

  void read_nodes(const GivenOption& option) {
    const std::vector<std::string> bounds = fields_of(option.value, "-");
    if (bounds.size() > 2 || bounds.front() != bounds.back()) refuse_value(option, "one number of hosts");
    distribution_.hosts = count_in(bounds.front(), option);
    distribution_.is_even = distribution_.launcher != Launcher::OpenMpi;
  }

  void read_ranks_per_socket(const GivenOption& option) {
    count_per_part(count_in(option.value, option), HostPart::Socket);
    // To srun this is only a limit, and its tasks take the sockets in turn unless told otherwise.
    binding_.alternates = without_dashes(option.written) != "npersocket";
    if (!binding_.alternates && !last("-bind-to")) binding_.bound_to = HostPart::Socket;
  }

  void read_map_by(const GivenOption& option) {
    constexpr std::string_view kForms =
        "slot, core, numa, socket, package, node or ppr:N:PART, and then perhaps :PE=CORES";
    const std::vector<std::string> fields = fields_of(option.value, ":,");
    const bool is_ppr = fields[0] == "ppr" && fields.size() >= 3;
    const std::size_t named = is_ppr ? 2 : 0;
    const std::optional<HostPart> part = part_named(fields[named]);
    if (!part) refuse_value(option, kForms);
    count_per_part(is_ppr ? count_in(fields[1], option) : 0, *part);
    if (fields[0] == "node") deal_by_node(true);
    for (const std::string& modifier : std::span(fields).subspan(named + 1)) {
      if (modifier.starts_with("pe="))
        reserve_cores(count_in(modifier.substr(3), option));
      else if (!is_among(modifier, " oversubscribe nooversubscribe "))
        refuse_value(option, kForms);
    }
    if (binding_.reserves_cores) binding_.bound_to = HostPart::Core;
  }

  void read_distribution(const GivenOption& option) {
    constexpr std::string_view kForms = "block, cyclic or plane=K, and then perhaps :block or :cyclic";
    std::vector<std::string> fields = fields_of(option.value, ":,");
    if (fields.back() == "nopack") fields.pop_back();
    if (fields.size() > 3 || (fields.size() == 3 && !is_among(fields[2], " * block cyclic fcyclic ")))
      refuse_value(option, kForms);  // the third is for a core's threads, which share a socket
    fields.resize(2, "*");
    if (fields[0] == "cyclic" || fields[0].starts_with("plane="))
      deal_by_node(false);
    else if (!is_among(fields[0], " * block "))
      refuse_value(option, kForms);
    if (fields[0].starts_with("plane=")) distribution_.ranks_a_turn = count_in(fields[0].substr(6), option);

    if (fields[1] == "cyclic" || (fields[1] == "fcyclic" && binding_.cores_per_rank == 1))
      binding_.mapped_to = HostPart::Socket;
    else if (fields[1] == "block" && binding_.ranks_per_part > 0)
      binding_.alternates = false;
    else if (fields[1] == "block")
      binding_.mapped_to = HostPart::Core;
    else if (fields[1] != "*")
      refuse_value(option, kForms);
  }

  static void ignore_unbound(const GivenOption& option) {
    say(format("{} is ignored: emurun does not move unbound ranks between cores.", option.written));
  }

  void read_bind_to(const GivenOption& option) {
    constexpr std::string_view kForms = "core, core:N, hwthread, numa, socket, package or none";
    const std::vector<std::string> fields = fields_of(option.value, ":,");
    if (fields[0] == "none") return ignore_unbound(option);
    const std::optional<HostPart> part = part_named(fields[0]);
    if (!part || part == HostPart::Host) refuse_value(option, kForms);
    for (const std::string& modifier : std::span(fields).subspan(1)) {
      if (is_among(modifier, " overload-allowed if-supported ")) continue;
      if (part != HostPart::Core || binding_.reserves_cores) refuse_value(option, kForms);
      binding_.cores_per_rank = count_in(modifier, option);
    }
    binding_.bound_to = part;
    if (binding_.mapped_to) return;
    // Hydra maps by what it binds to. Open MPI keeps its default.
    binding_.mapped_to = !is_line_of(Launcher::OpenMpi) ? *part
                         : is_tiny()                    ? HostPart::Core
                                                        : HostPart::Domain;
    if (is_line_of(Launcher::OpenMpi) && binding_.reserves_cores) binding_.mapped_to = HostPart::Core;
  }

  // srun picks the cores by --distribution, and this only widens a task's mask around them.
  static void read_cpu_bind(const GivenOption& option) {
    for (const std::string& field : fields_of(option.value, ",")) {
      if (is_among(field, " none no "))
        ignore_unbound(option);
      else if (!part_named(field) && !is_among(field, " verbose v quiet q "))
        refuse_value(option,
                     "cores, threads, sockets, ldoms or none, and choose sockets with --distribution");
    }
  }

  void read_rank_by(const GivenOption& option) {
    const std::string name = fields_of(option.value, "")[0];
    const std::optional<HostPart> part = part_named(name);
    const bool takes_turns =
        (binding_.mapped_to == HostPart::Socket || binding_.mapped_to == HostPart::Domain) &&
        binding_.ranks_per_part == 0;
    const bool follows_cores = binding_.mapped_to && !takes_turns;
    if (part != HostPart::Host &&
        (part == HostPart::Core ? !follows_cores : !part || part != binding_.mapped_to))
      refuse_value(option, "slot, node, or the part that --map-by names");
    distribution_.ranks_a_turn = name == "node" ? 1 : 0;
    binding_.alternates = part == HostPart::Socket || part == HostPart::Domain;
  }

  void check_counts() {
    std::optional<int>& per_host = settings_.placement.ranks_per_host;
    if (binding_.ranks_per_part == 0 || !per_host) return;
    const bool is_limit = binding_.mapped_to == HostPart::Socket && is_line_of(Launcher::Slurm);
    if (is_limit) return;
    if (binding_.mapped_to != HostPart::Host || binding_.ranks_per_part != per_host)
      throw InputError(
          format("{} and a count for each socket, domain or host both say how many ranks a host gets. "
                 "Leave one out.",
                 last("-ppn")->written));
  }

  void record_flags() {
    for (const GivenOption& option : options_) {
      const bool is_respelled = option.name == "-ppn" && without_dashes(option.written) != "ppn";
      const bool is_own_list = option.name == "-nodelist" || without_dashes(option.written) == "H";
      if (is_placement_flag(option.name) || is_respelled || is_own_list)
        settings_.placement.flags.push_back(option.written + (option.value.empty() ? "" : "=") +
                                            option.value);
    }
  }

  std::vector<GivenOption>& options_;
  Settings& settings_;
  std::set<Launcher> launchers_;  // whose flags the line has
  Distribution& distribution_ = settings_.placement.distribution;
  Binding& binding_ = settings_.placement.binding;
};

}  // namespace

bool is_placement_flag(std::string_view name) { return is_among(name, kPlacementFlags); }

void read_placement_flags(std::vector<GivenOption>& options, Settings& settings) {
  PlacementReader(options, settings).read();
}

}  // namespace emu
