// A flag is honoured with its launcher's meaning, ignored with a notice where that cannot change a
// prediction, or refused with a remedy. CLI11 cannot read these: like Hydra we take one dash or two, and -env
// takes one value or two.
#include "launcher/mpiexec_flags.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <utility>

#include "launcher/mca_parameters.h"
#include "launcher/say.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/hostfile.h"
#include "libemu/platform/schema.h"

namespace emu {

const char* const kMpiexecHelp =
    "As in mpiexec, with one dash or two:\n"
    "  : -n N PROGRAM              After a program and its arguments: run another on N more ranks\n"
    "  -configfile FILE            The programs and their options, one on each line\n"
    "  -genv NAME VALUE            Set a variable for all programs; also NAME=VALUE, and -env for one\n"
    "  -wdir DIR                   Run the program in this folder\n"
    "  -f FILE                     The same as --hostfile; also -machinefile\n"
    "  -hosts LIST                 The lines of a hostfile, with commas between them\n"
    "  -prepend-rank               Start each line of output with its rank; also -l\n"
    "  -usize N                    MPI_UNIVERSE_SIZE, and room to spawn up to N ranks in all\n"
    "\n"
    "As in Open MPI and Intel MPI:\n"
    "  -npernode K                 The same as -ppn; also -perhost\n"
    "  -npersocket K               Put K ranks on each socket\n"
    "  --map-by POLICY             slot, core, numa, socket, node or ppr:N:PART, and :PE=CORES\n"
    "  --rank-by slot|core|numa|socket|node\n"
    "                              The order in which the ranks are numbered\n"
    "  --bind-to core|numa|socket|none\n"
    "                              What each rank is bound to\n"
    "  -H LIST                     Hosts, whose repeats add up\n"
    "  -x NAME[=VALUE]             Set a variable for one program\n"
    "  --mca KEY VALUE             Follow coll_tuned_*, refuse a choice of network, ignore the rest\n"
    "\n"
    "As in srun:\n"
    "  --ntasks N                  The same as -np\n"
    "  --nodes N                   Divide the ranks among N hosts\n"
    "  --ntasks-per-node K         Put at most K ranks on each host\n"
    "  --ntasks-per-socket K       Put at most K ranks on each socket\n"
    "  --cpus-per-task C           Give each rank C cores; also -c\n"
    "  --distribution ORDER        block, cyclic or plane=K, and :block or :cyclic for sockets; also -m\n"
    "  --nodelist LIST             The hosts, as in gpu[08-10,12]; also -w\n"
    "  --export LIST               Set variables, as in ALL,NAME=VALUE\n"
    "\n"
    "EMURUN_OPTIONS may hold options, which those of the command line override.";

namespace {

enum class Effect {
  GlobalVariable,
  LocalVariable,
  Folder,
  Hostfile,
  Hosts,
  Label,
  Configfile,
  Universe,
  Ranks,
  RanksPerHost,
  Placing,  // placement_flags.cpp reads these together
  NodeList,
  PassedVariable,
  Exports,
  Parameter,
  OtherLabel,
  None,
  Ignored,
  Refused
};
using enum Effect;

struct Flag {
  std::string_view names;  // with a space around each
  Effect effect;
  std::string_view value = {};  // as the user is to write it; empty if it takes none
  std::string_view words = {};  // why it is ignored, or what to do instead
};

constexpr Flag kFlags[] = {
    {" genv ", GlobalVariable, "NAME VALUE"},
    {" env ", LocalVariable, "NAME VALUE"},
    {" wdir wd chdir D ", Folder, "DIR"},
    {" hostfile f machinefile default-hostfile ", Hostfile, "FILE"},
    {" hosts host hostlist machine machines machinelist H ", Hosts, "HOST[:COUNT],..."},
    {" prepend-rank l ", Label},
    {" configfile app ", Configfile, "FILE"},
    {" usize ", Universe, "N"},
    {" np ntasks ", Ranks, "N"},
    {" ppn npernode perhost grr ntasks-per-node tasks-per-node ", RanksPerHost, "K"},
    {" map-by ", Placing, "POLICY"},
    {" rank-by ", Placing, "PART"},
    {" bind-to binding ", Placing, "PART"},
    {" npersocket ntasks-per-socket ", Placing, "K"},
    {" pernode ", Placing},
    {" bynode rr ", Placing},
    {" byslot bycore ", Placing},
    {" nodes ", Placing, "N"},
    {" cpus-per-task cpus-per-proc cpus-per-rank ", Placing, "C"},
    {" distribution m ", Placing, "ORDER"},
    {" cpu-bind cpu_bind ", Placing, "PART"},
    {" N ", Placing, "N"},
    {" c ", Placing, "N"},
    {" nodelist w ", NodeList, "LIST"},
    {" x ", PassedVariable, "NAME[=VALUE]"},
    {" export ", Exports, "ALL,NAME=VALUE,..."},
    {" mca gmca ", Parameter, "KEY VALUE"},
    {" tag-output label ", OtherLabel},
    {" genvall envall ", None},

    {" genvnone envnone ", Ignored, "", "the program gets the whole environment, as on mpiexec's own host"},
    {" genvlist envlist ", Ignored, "NAME,...",
     "the program gets the whole environment, as on mpiexec's own host"},
    {" membind topolib mem-bind ", Ignored, "VALUE", "a rank uses the memory of its own domain"},
    {" partition p account A qos time t job-name J mem mem-per-cpu constraint C reservation mpi ", Ignored,
     "VALUE", "there is no batch system, and the machine is that of --platform"},
    {" exclusive exact unbuffered u kill-on-bad-exit K ", Ignored, "",
     "the job has the simulated machine to itself"},
    {" hint ", Ignored, "VALUE", "the platform's slots say whether hardware threads are used"},
    {" launcher launcher-exec bootstrap bootstrap-exec rmk demux localhost nameserver ", Ignored, "VALUE",
     "all ranks run in this process"},
    {" enable-x disable-x pmi-port skip-launch-node disable-hostname-propagation enable-hostname-propagation "
     "enable-auto-cleanup allow-run-as-root ",
     Ignored, "", "all ranks run in this process"},
    {" iface ", Ignored, "NAME", "the network is that of --platform"},
    {" verbose v print-all-exitcodes report-bindings display-map display-allocation print-rank-map ", Ignored,
     "", "emurun has no such report"},
    {" oversubscribe ", Ignored, "", "ranks share cores only with --ranks-per-core K"},

    {" prepend-pattern ", Refused, "", "Write -l to start each line with its rank"},
    {" outfile-pattern errfile-pattern outfile errfile output-from output-filename output error ", Refused,
     "", "Redirect emurun's output, and add -l to tell the ranks apart"},
    {" rankfile rf order-nodes cpu-set cpu-list nolocal exclude ntasks-per-core threads-per-core "
     "use-hwthread-cpus overcommit ",
     Refused, "", "Place the ranks with -ppn K, --map-by or -hostfile FILE"},
    {" tune am ", Refused, "", "Write each parameter as --mca KEY VALUE"},
    {" disable-auto-cleanup dac ", Refused, "", "A rank that fails always ends the run. Leave it out"},
    {" gpus-per-proc g gres gpus gpus-per-task gpus-per-node ", Refused, "",
     "GPUs are not simulated. Leave it out"},
};

std::string first_name(const Flag& flag) {
  return format("-{}", flag.names.substr(1, flag.names.find(' ', 1) - 1));
}

const Flag* find_flag(std::string_view name) {
  if (!name.starts_with('-') || name.find(' ') != std::string_view::npos) return nullptr;
  if (name == "-np" || name == "--np" || name == "-ppn" || name == "--ppn") return nullptr;  // emurun's own
  const std::string spaced = format(" {} ", name.substr(name.starts_with("--") ? 2 : 1));
  const Flag* flag = std::ranges::find_if(
      kFlags, [&](const Flag& known) { return known.names.find(spaced) != std::string_view::npos; });
  return flag == std::end(kFlags) ? nullptr : flag;
}

std::optional<int> universe_in(const std::string& text) {
  if (text == "INFINITE") return std::nullopt;
  if (text == "SYSTEM") return 0;
  int size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc() || end != text.data() + text.size() || size < 1 || size > kMostHosts)
    throw InputError(
        format("-usize: \"{}\" is not valid. Write SYSTEM, INFINITE or a whole number from 1 to {}.", text,
               kMostHosts));
  return size;
}

// srun's short options may touch their numbers, as in -N2.
bool has_joined_number(const std::string& word) {
  return word.size() > 2 && word[0] == '-' &&
         std::string_view("nNc").find(word[1]) != std::string_view::npos &&
         word.find_first_not_of("0123456789", 2) == std::string::npos;
}

}  // namespace

// Without a value, the program gets the one that emurun has.
void MpiexecFlags::pass_variable(const std::string& value) {
  const std::string name = value.substr(0, value.find('='));
  if (name.empty() || name.find_first_of("[,") != std::string::npos)
    throw InputError(
        format("-x: \"{}\" names no variable. Write -x NAME[=VALUE]. In place of srun's -x, name the "
               "hosts to use with --nodelist.",
               value));
  if (name != value)
    own.environment.push_back(value);
  else if (std::getenv(name.c_str()) == nullptr)
    say(format("-x {} is ignored: no such variable is set.", name));
}

// As in srun, a comma within quotes belongs to the value.
void MpiexecFlags::export_variables(const std::string& list) {
  std::vector<std::string> items(1);
  char quote = 0;
  for (const char letter : list) {
    if (letter == quote || (quote == 0 && (letter == '"' || letter == '\'')))
      quote = quote == 0 ? letter : '\0';
    else if (letter == ',' && quote == 0)
      items.emplace_back();
    else
      items.back() += letter;
  }
  for (const std::string& item : items) {
    if (item.starts_with('=')) throw InputError("--export names no variable. Write --export ALL,NAME=VALUE.");
    if (item.find('=') != std::string::npos) taken_.environment.push_back(item);
  }
  if (std::ranges::count(items, "ALL") == 0)
    say("--export lacks ALL, but the program gets emurun's whole environment in any case.");
}

std::size_t MpiexecFlags::take(std::span<const std::string> words, std::vector<GivenOption>& given) {
  const bool is_joined = has_joined_number(words[0]);
  const std::size_t equals = is_joined ? 1 : words[0].find('=');
  const std::string name = words[0].substr(0, is_joined ? 2 : equals);
  const Flag* flag = find_flag(is_joined && name == "-n" ? "--ntasks" : name);
  if (!flag) return 0;
  if (flag->effect == Refused) throw InputError(format("{} is not available. {}.", name, flag->words));

  std::size_t used = 1;
  const auto lacks_value = [&] {
    return InputError(format("{0} has no value. Write {0} {1}.", name, flag->value));
  };
  std::string value;
  if (equals != std::string::npos) {
    if (flag->value.empty() && flag->effect != Ignored)
      throw InputError(format("{0} takes no value. Write {0} alone.", name));
    value = words[0].substr(equals + 1);
  } else if (!flag->value.empty() && used < words.size()) {
    const std::string& next = words[used++];
    if (!next.starts_with("--") && next != "-n" && next != "-np" && next != "-ppn" && !find_flag(next))
      value = next;
  }
  if (!flag->value.empty() && value.empty()) throw lacks_value();

  switch (flag->effect) {
    case GlobalVariable:
    case LocalVariable:
      if (value.starts_with('='))
        throw InputError(format("{0} names no variable. Write {0} NAME VALUE.", name));
      if (value.find('=') == std::string::npos) {
        if (used == words.size()) throw lacks_value();
        value += "=" + words[used++];
      }
      (flag->effect == LocalVariable ? own.environment : taken_.environment).push_back(value);
      break;
    case Folder: own.working_folder = value; break;
    case Hostfile: taken_.placement.hostfile = value.starts_with(kHostListMark) ? "./" + value : value; break;
    case NodeList:
      if (value.find('/') != std::string::npos && !of_later_program_) {
        taken_.placement.hostfile = value;
        break;
      }
      [[fallthrough]];
    case Hosts:
      (of_later_program_ ? own.hosts : taken_.placement.hostfile) = format("{}{}", kHostListMark, value);
      break;
    case Label: taken_.label_lines = true; break;
    case OtherLabel:
      taken_.label_lines = true;
      say(format("{} starts each line with [RANK], as -l does.", name));
      break;
    case Ranks: own_option = "--np=" + value; break;
    case RanksPerHost: own_option = "--ppn=" + value; break;
    case PassedVariable: pass_variable(value); break;
    case Exports: export_variables(value); break;
    case Parameter:
      if (value.find('=') == std::string::npos) {
        if (used == words.size()) throw lacks_value();
        value += "=" + words[used++];
      }
      if (const auto variable = variable_for_mca(value)) taken_.environment.push_back(*variable);
      break;
    case Configfile: configfile = value; return used;  // its words are listed in its place
    case Universe:
      taken_.universe_size = universe_in(value);
      has_universe_ = true;
      break;
    case Ignored: say(format("{} is ignored: {}.", name, flag->words)); break;
    default: break;
  }
  given.push_back({first_name(*flag), name, value});
  return used;
}

void MpiexecFlags::apply_to(Settings& settings) const {
  settings.environment.insert(settings.environment.end(), taken_.environment.begin(),
                              taken_.environment.end());
  if (!taken_.placement.hostfile.empty()) settings.placement.hostfile = taken_.placement.hostfile;
  settings.label_lines |= taken_.label_lines;
  if (has_universe_) settings.universe_size = taken_.universe_size;
}

std::vector<std::string> mpiexec_flag_names() {
  std::vector<std::string> names;
  for (const Flag& flag : kFlags)
    if (flag.effect < None && flag.effect != Ranks && flag.effect != RanksPerHost)
      names.push_back(first_name(flag));
  return names;
}

}  // namespace emu
