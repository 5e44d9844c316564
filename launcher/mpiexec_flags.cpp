// A flag is honoured with Hydra's meaning, ignored with a notice where that cannot change a prediction, or
// refused with a remedy. CLI11 cannot read these: like Hydra we take one dash or two, and -env takes one
// value or two.
#include "launcher/mpiexec_flags.h"

#include <algorithm>
#include <charconv>
#include <utility>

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
    {" wdir ", Folder, "DIR"},
    {" hostfile f machinefile ", Hostfile, "FILE"},
    {" hosts host hostlist machine machines machinelist ", Hosts, "HOST[:COUNT],..."},
    {" prepend-rank l ", Label},
    {" configfile app ", Configfile, "FILE"},
    {" usize ", Universe, "N"},
    {" genvall envall ", None},

    {" genvnone envnone ", Ignored, "", "the program gets the whole environment, as on mpiexec's own host"},
    {" genvlist envlist ", Ignored, "NAME,...",
     "the program gets the whole environment, as on mpiexec's own host"},
    {" bind-to binding membind topolib ", Ignored, "VALUE",
     "simulated cores are all alike, and ranks stay on their host"},
    {" launcher launcher-exec bootstrap bootstrap-exec rmk demux localhost nameserver ", Ignored, "VALUE",
     "all ranks run in this process"},
    {" enable-x disable-x pmi-port skip-launch-node disable-hostname-propagation enable-hostname-propagation "
     "enable-auto-cleanup allow-run-as-root ",
     Ignored, "", "all ranks run in this process"},
    {" iface ", Ignored, "NAME", "the network is that of --platform"},
    {" verbose v print-all-exitcodes report-bindings ", Ignored, "", "emurun has no such report"},
    {" oversubscribe ", Ignored, "", "ranks share cores only with --ranks-per-core K"},

    {" x ", Refused, "", "Write -genv NAME VALUE. The variables that emurun has are passed on in any case"},
    {" N npernode perhost ", Refused, "", "Write -ppn K"},
    {" H ", Refused, "", "Write -hosts LIST"},
    {" wd ", Refused, "", "Write -wdir DIR"},
    {" tag-output prepend-pattern ", Refused, "", "Write -l to start each line with its rank"},
    {" outfile-pattern errfile-pattern outfile errfile output-from output-filename ", Refused, "",
     "Redirect emurun's output, and add -l to tell the ranks apart"},
    {" map-by rank-by rankfile order-nodes ", Refused, "", "Place the ranks with -ppn K or -hostfile FILE"},
    {" mca ", Refused, "", "Describe the network with --platform, and choose collectives with --coll"},
    {" disable-auto-cleanup dac ", Refused, "", "A rank that fails always ends the run. Leave it out"},
    {" gpus-per-proc g ", Refused, "", "GPUs are not simulated. Leave it out"},
};

std::string first_name(const Flag& flag) {
  return format("-{}", flag.names.substr(1, flag.names.find(' ', 1) - 1));
}

const Flag* find_flag(std::string_view name) {
  if (!name.starts_with('-') || name.find(' ') != std::string_view::npos) return nullptr;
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

}  // namespace

std::size_t MpiexecFlags::take(std::span<const std::string> words, std::vector<GivenOption>& given) {
  const std::size_t equals = words[0].find('=');
  const std::string name = words[0].substr(0, equals);
  const Flag* flag = find_flag(name);
  if (!flag) return 0;
  if (flag->effect == Refused) throw InputError(format("{} is not available. {}.", name, flag->words));

  std::size_t used = 1;
  const auto lacks_value = [&] {
    return InputError(format("{0} has no value. Write {0} {1}.", name, flag->value));
  };
  std::string value;
  if (equals != std::string::npos) {
    if (flag->value.empty()) throw InputError(format("{0} takes no value. Write {0} alone.", name));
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
    case Hosts:
      (of_later_program_ ? own.hosts : taken_.placement.hostfile) = format("{}{}", kHostListMark, value);
      break;
    case Label: taken_.label_lines = true; break;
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
    if (flag.effect < None) names.push_back(first_name(flag));
  return names;
}

}  // namespace emu
