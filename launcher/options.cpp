#include "launcher/options.h"

#include <wordexp.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>
#include <limits>
#include <span>
#include <utility>

#include "launcher/mpiexec_flags.h"
#include "launcher/placement_flags.h"
#include "launcher/say.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/loader/load.h"
#include "libemu/mpi/coll/rules.h"
#include "libemu/platform/schema.h"
#include "libemu/platform/shipped.h"
#include "libemu/platform/spelling.h"
#include "libemu/platform/units.h"

namespace emu {
namespace {

using Text = const std::string&;

constexpr const char* kUsage = "emurun -np N [options] program [arguments]";
constexpr const char* kDefaultsVariable = "EMURUN_OPTIONS";
constexpr const char* kDryRun = "--dry-run";
constexpr Bytes kSmallestStack = 16 << 10;

// CLI11's own conversion reads 010 as eight and lets -1 wrap around.
std::uint64_t whole_number(Text text, std::uint64_t lowest, std::uint64_t highest) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < lowest || number > highest) {
    throw InputError(
        format("\"{}\" is not valid. Write a whole number from {} to {}.", text, lowest, highest));
  }
  return number;
}

Bytes size_from(Text text, Bytes lowest) {
  const Bytes size = parse_size(text);
  if (size < lowest) throw InputError(format("\"{}\" is too small. Write at least {} B.", text, lowest));
  return size;
}

Seconds positive_time(Text text) {
  const Seconds time = parse_time(text, BareNumber::InSeconds);
  if (time <= 0) throw InputError(format("\"{}\" is not positive. Write a time above zero.", text));
  return time;
}

double fraction(Text text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view unit(end, text.data() + text.size());
  if (unit == "%") number /= 100;
  if (error != std::errc() || !(unit.empty() || unit == "%") || !(number >= 0 && number <= 0.5))
    throw InputError(format("\"{}\" is not valid. Write a fraction from 0 to 0.5, as in 0.02 or 2%.", text));
  return number;
}

std::vector<RankRange> rank_ranges(Text text) {
  std::vector<RankRange> ranges;
  for (Text range : CLI::detail::split(text, ',')) {
    const std::size_t dash = range.find('-');
    const int first = static_cast<int>(whole_number(range.substr(0, dash), 0, kMostHosts));
    const int last = dash == std::string::npos
                         ? first
                         : static_cast<int>(whole_number(range.substr(dash + 1), first, kMostHosts));
    ranges.push_back({first, last});
  }
  return ranges;
}

std::pair<Seconds, Seconds> time_window(Text text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos)
    throw InputError(format("\"{}\" has no colon. Write FROM:UNTIL, as in 2:2.5, :10ms or 30:.", text));
  const Seconds from = colon == 0 ? 0 : parse_time(text.substr(0, colon), BareNumber::InSeconds);
  const Seconds until = colon + 1 == text.size() ? kInfinity : positive_time(text.substr(colon + 1));
  if (!(from >= 0 && from < until))
    throw InputError(format("\"{}\" is empty. Write a start, from zero on, and then a later end.", text));
  return {from, until};
}

template <typename Enum>
Enum choose(Text text, std::initializer_list<std::pair<std::string_view, Enum>> choices) {
  std::vector<std::string_view> names;
  for (const auto& [name, choice] : choices) {
    if (name == text) return choice;
    names.push_back(name);
  }
  throw InputError(format("\"{}\" is not available. {}", text, suggest(text, names)));
}

// CLI11 has no long names with a single dash, so those of mpiexec have two inside.
std::string as_documented(Text name) { return name == "--np" || name == "--ppn" ? name.substr(1) : name; }
std::string as_declared(Text name) {
  return name == "-np" || name == "-ppn" || name == "-help" || name == "-version" ? "-" + name : name;
}

void declare_options(CLI::App& app, Settings& settings) {
  const auto option = [&](Text names, Text value, Text help, const std::function<void(Text)>& store) {
    const std::string name = as_documented(names.substr(names.find("--")));
    const auto store_or_explain = [=](Text text) {
      try {
        store(text);
      } catch (const InputError& error) {
        throw InputError(format("{}: {}", name, error.what()));
      }
    };
    // The last one wins, so a user can override what a script sets.
    app.add_option_function<std::string>(names, store_or_explain, help)->type_name(value)->take_last();
  };
  option("-n,--np", "N", "The number of ranks; also written -np",
         [&](Text text) { settings.ranks = static_cast<int>(whole_number(text, 1, kMostHosts)); });
  option("--platform", "NAME|FILE",
         "A shipped platform, a TOML file or SimGrid's XML (default: a generic cluster)",
         [&](Text text) { settings.platform = text; });
  option("--ppn", "K", "Ranks on each host, whatever its slots; also written -ppn", [&](Text text) {
    settings.placement.ranks_per_host = static_cast<int>(whole_number(text, 1, kMostHosts));
  });
  option("--ranks-per-core", "K", "Let K ranks share each core, so that one works while another waits",
         [&](Text text) {
           settings.placement.ranks_per_core = static_cast<int>(whole_number(text, 1, kMostHosts));
         });
  option("--hostfile", "FILE", "The hosts to use: HOST or HOST:COUNT on each line",
         [](Text) {});  // listed here, and read with mpiexec's flags
  app.add_option(
         "--set",
         [&](const CLI::results_t& assignments) {
           settings.assignments = assignments;
           return true;
         },
         "Override a value of the platform, as in network.latency=2us; may be repeated")
      ->type_name("KEY=VALUE")
      ->take_all();
  option("--network", "hybrid|fluid|loggps|packet", "The network model (default: hybrid)", [&](Text text) {
    settings.network = choose<NetworkModel>(text, {{"hybrid", NetworkModel::Hybrid},
                                                   {"fluid", NetworkModel::Fluid},
                                                   {"loggps", NetworkModel::LogGps},
                                                   {"packet", NetworkModel::Packet}});
  });
  option("--batch-sharing", "FRACTION",
         "Let resharing lag by this fraction of a transfer's time; 0 is exact (default: exact unless slow)",
         [&](Text text) { settings.batch_sharing = fraction(text); });
  app.add_option(
         "--coll",
         [&](const CLI::results_t& choices) {
           settings.collectives = choices;
           return true;
         },
         "Force an algorithm, as in alltoallv=ring:4, or pick rules=NAME|FILE; may be repeated")
      ->type_name("NAME=ALGORITHM[:K]")
      ->take_all();
  option("--profile", "auto|none|NAME|FILE", "How to speed up a known application (default: auto)",
         [&](Text text) { settings.profile = text; });
  option("--compute", "measure|ignore", "Whether the CPU time of the program's own code is charged",
         [&](Text text) {
           settings.compute = choose<ComputeMode>(
               text, {{"measure", ComputeMode::Measure}, {"ignore", ComputeMode::Ignore}});
         });
  option(
      "--kernels", "run|sample|model",
      "Run BLAS calls; run a few and predict the rest; or take their cost from the platform", [&](Text text) {
        settings.kernels = choose<KernelMode>(
            text, {{"run", KernelMode::Run}, {"sample", KernelMode::Sample}, {"model", KernelMode::Model}});
      });
  option("--sample", "across-ranks|per-rank", "Whose samples predict a rank's calls (default: across-ranks)",
         [&](Text text) {
           settings.sample_per_rank = choose<bool>(text, {{"across-ranks", false}, {"per-rank", true}});
         });
  option("--save-kernels", "FILE", "Write a platform with the costs that sampling found",
         [&](Text text) { settings.save_kernels = text; });
  option("--advise", "FILE", "List what takes the memory and the time, and write a draft profile",
         [&](Text text) { settings.advise = text; });
  option("--huge-pages", "auto|on|off", "Back folded memory with huge pages (default: auto)", [&](Text text) {
    settings.huge_pages =
        choose<HugePages>(text, {{"auto", HugePages::Auto}, {"on", HugePages::On}, {"off", HugePages::Off}});
  });
  option("--fold-above", "SIZE", "Fold allocations of this size or more; their contents become garbage",
         [&](Text text) { settings.fold_above = size_from(text, 1); });
  option("--privatize", "auto|mmap|dlopen", "How each rank gets its own global variables", [&](Text text) {
    settings.privatize = choose<Privatization>(
        text,
        {{"auto", Privatization::Auto}, {"mmap", Privatization::Mmap}, {"dlopen", Privatization::Dlopen}});
  });
  option("--stack-size", "SIZE", "The stack of each rank, as in 8MiB",
         [&](Text text) { settings.stack_size = size_from(text, kSmallestStack); });
  option("--wrapper", "each|once", "Run a wrapper script for each rank, or once for all (default: each)",
         [&](Text text) {
           settings.wraps_once = choose<bool>(text, {{"each", false}, {"once", true}});
         });
  option("--seed", "N", "The seed of the random streams (default: 0)",
         [&](Text text) { settings.seed = whole_number(text, 0, UINT64_MAX); });
  option("--stop-at", "SECONDS", "End cleanly at this simulated time",
         [&](Text text) { settings.stop_at = positive_time(text); });
  option(
      "--stop-after-steps", "N", "End cleanly once the profile has counted this many steps", [&](Text text) {
        settings.stop_after_steps = static_cast<int>(whole_number(text, 1, std::numeric_limits<int>::max()));
      });
  app.add_flag("--synchronous-sends", settings.synchronous_sends,
               "Make every send wait for its receive, to expose programs that rely on buffering");
  option("--summary", "FILE", "Write the results as JSON", [&](Text text) { settings.summary = text; });
  app.add_flag("--analyse,--analyze", settings.analyse,
               "Say what limits the run, and which changes would shorten it");
  option("--trace", "FILE", "Write a timeline: FILE.json for Perfetto and emureport, or FILE.paje",
         [&](Text text) { settings.trace = text; });
  option("--trace-ranks", "LIST", "Limit the timeline to these ranks, as in 0-63,100",
         [&](Text text) { settings.trace_ranks = rank_ranges(text); });
  option("--trace-window", "FROM:UNTIL", "Limit the timeline to this simulated time, as in 2:2.5",
         [&](Text text) { std::tie(settings.trace_from, settings.trace_until) = time_window(text); });
  option("--record", "DIR", "Record a time-independent trace, which emureplay runs on any platform",
         [&](Text text) { settings.record = text; });
  app.add_flag(kDryRun)->description("Print how this command line is read, as JSON, and run nothing");
}

[[noreturn]] void answer(Text text) {
  std::fputs(text.c_str(), stdout);
  throw CLI::Success();
}

void declare_questions(CLI::App& app) {
  const auto list = [] {
    for (const ShippedPlatform& shipped : shipped_platforms())
      std::puts(
          format("{:<20}  {}", shipped.name, load_platform(std::string(shipped.name)).description).c_str());
    throw CLI::Success();
  };
  const auto show = [](Text source) { answer(platform_text(source)); };
  app.add_flag_callback("--list-platforms", list, "List the shipped platforms and exit");
  app.add_option_function<std::string>("--show-platform", show, "Print a platform's file and exit")
      ->type_name("NAME");
  app.add_flag_callback(
      "--list-collectives", [] { answer(mpi::list_algorithms()); },
      "List the algorithms of collectives and exit");
  app.add_option_function<std::string>(
         "--show-rules", [](Text source) { answer(mpi::rules_text(source)); },
         "Print a set of rules for collectives and exit")
      ->type_name("NAME");
}

[[noreturn]] void unknown_option(const CLI::App& app, Text name) {
  std::vector<std::string> names = mpiexec_flag_names();
  for (const CLI::Option* option : app.get_options()) names.push_back(as_documented(option->get_name()));
  throw InputError(format("unknown option {}. {}", name, suggest(name, {names.begin(), names.end()})));
}

struct Words {
  std::vector<std::string> options;
  std::vector<std::string> command;
};

// CLI11 must never see the program's arguments, which may look like our options.
Words split_at_program(const CLI::App& app, std::span<const std::string> words, MpiexecFlags& flags,
                       CommandLine& line) {
  Words split;
  auto next = words.begin();
  while (next != words.end() && next->starts_with('-')) {
    if (const std::size_t taken = flags.take({next, words.end()}, line.options)) {
      if (std::optional<std::string> own = std::exchange(flags.own_option, {})) split.options.push_back(*own);
      next += static_cast<std::ptrdiff_t>(taken);
      continue;
    }
    const std::string& word = *next++;
    if (word == "--") break;
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    const CLI::Option* option = app.get_option_no_throw(as_declared(name));
    if (option == nullptr) unknown_option(app, name);
    if (name == kDryRun) {
      if (word != name) throw InputError(format("{0} takes no value. Write {0} alone.", name));
      line.is_dry_run = true;
      continue;
    }
    std::string value = equals == std::string::npos ? "" : word.substr(equals + 1);
    if (option->get_items_expected_max() == 0) {
      line.options.push_back({option->get_name(), name, value});
      split.options.push_back(as_declared(word));
      continue;
    }
    if (equals == std::string::npos && next != words.end() && !as_declared(*next).starts_with("--") &&
        *next != "-n")
      value = *next++;
    if (value.empty()) {
      throw InputError(format("{0} has no value. Write {0} {1}.", name, option->get_type_name()));
    }
    line.options.push_back({as_documented(option->get_name()), name, value});
    split.options.push_back(option->get_name() + "=" + value);
  }
  split.command.assign(next, words.end());
  return split;
}

void give_to_first_program(const Application& own, Settings& settings) {
  settings.environment.insert(settings.environment.end(), own.environment.begin(), own.environment.end());
  if (!own.working_folder.empty()) settings.working_folder = own.working_folder;
}

// The words of a -configfile go on where those of the command line end.
Words read_to_first_program(const CLI::App& app, const std::vector<std::string>& words, MpiexecFlags& flags,
                            CommandLine& line) {
  Words split = split_at_program(app, words, flags, line);
  if (flags.configfile.empty()) return split;
  const std::string path = std::exchange(flags.configfile, "");
  if (!split.command.empty())
    throw InputError(
        format("\"{}\" follows -configfile. Name all the programs in {}.", split.command.front(), path));
  const Words rest = split_at_program(app, read_configfile(path), flags, line);
  if (!flags.configfile.empty())
    throw InputError(format("{} names another -configfile. Put all the lines in one file.", path));
  split.options.insert(split.options.end(), rest.options.begin(), rest.options.end());
  split.command = rest.command;
  return split;
}

// `words` lie between two colons, or after the last.
Application read_later_program(const CLI::App& app, std::span<const std::string> words, CommandLine& line) {
  MpiexecFlags flags(true);
  CommandLine unlisted;
  const Words split = split_at_program(app, words, flags, unlisted);
  flags.apply_to(line.settings);
  Application application = flags.own;
  application.command = split.command;
  if (application.working_folder.empty()) application.working_folder = line.settings.working_folder;
  const auto refuse = [](Text name) {
    throw InputError(format("{} holds for the whole run. Write it before the first program.", name));
  };
  if (unlisted.is_dry_run) refuse(kDryRun);
  if (!flags.configfile.empty()) refuse("-configfile");
  for (const GivenOption& option : unlisted.options)
    if (is_placement_flag(option.name)) refuse(option.written);
  std::string ranks;
  for (Text option : split.options) {
    const std::string name = option.substr(0, option.find('='));
    if (name != "--np") refuse(as_documented(name));
    ranks = option.substr(name.size() + 1);
  }
  if (split.command.empty() || ranks.empty())
    throw InputError(
        "\":\" starts another program, as in mpiexec, and cannot be an argument. Write : -n N PROGRAM after "
        "it, or "
        "leave it out.");
  try {
    application.ranks = static_cast<int>(whole_number(ranks, 1, kMostHosts));
  } catch (const InputError& error) {
    line.mistake = format("-np: {}", error.what());
    if (!line.is_dry_run) throw InputError(line.mistake);
  }
  return application;
}

void read_programs(const CLI::App& app, Application first, CommandLine& line) {
  Settings& settings = line.settings;
  const std::vector<std::string>& words = line.command;
  auto colon = std::ranges::find(words, ":");
  first.command = settings.command = {words.begin(), colon};
  if (colon != words.end()) settings.applications.push_back(first);
  while (colon != words.end()) {
    const auto begin = colon + 1;
    colon = std::find(begin, words.end(), ":");
    settings.applications.push_back(read_later_program(app, {begin, colon}, line));
  }
  give_to_first_program(first, settings);
}

// The options have been read, so `ranks` is that of the first program.
void add_up_ranks(Settings& settings) {
  if (settings.applications.empty()) return;
  settings.applications.front().ranks = settings.ranks;
  std::int64_t sum = 0;
  for (const Application& application : settings.applications) sum += application.ranks;
  if (sum > kMostHosts)
    throw InputError(format("the programs have {} ranks in all. Use at most {}.", sum, kMostHosts));
  settings.ranks = static_cast<int>(sum);
}

// Build systems pass mpiexec little more than -n, so the rest may come from the environment.
std::vector<std::string> default_options(const CLI::App& app, CommandLine& line) {
  const char* variable = std::getenv(kDefaultsVariable);
  std::string text = variable ? variable : "";
  std::ranges::replace(text, '\n', ' ');
  try {
    wordexp_t words;
    if (wordexp(text.c_str(), &words, WRDE_NOCMD) != 0)
      throw InputError("it is not a list of words. Quote as in a shell, also any of | & ; < > ( ) { }.");
    const std::vector<std::string> list(words.we_wordv, words.we_wordv + words.we_wordc);
    wordfree(&words);
    MpiexecFlags flags(false);
    const Words split = split_at_program(app, list, flags, line);
    if (!flags.configfile.empty())
      throw InputError("-configfile names programs. Write it on the command line.");
    flags.apply_to(line.settings);
    give_to_first_program(flags.own, line.settings);  // the others start from these too
    if (!split.command.empty())
      throw InputError(
          format("\"{}\" is no option. Name the program on the command line.", split.command.front()));
    if (!list.empty()) say(format("{} adds {}", kDefaultsVariable, text));
    return split.options;
  } catch (const InputError& error) {
    throw InputError(format("{}: {}", kDefaultsVariable, error.what()));
  }
}

struct HelpFormatter : CLI::Formatter {
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return format("Usage: {}\n", kUsage);
  }
};

// A dry run prints nothing but its report.
void drop_questions(const CLI::App& app, std::vector<std::string>& options) {
  CLI::App questions;
  questions.set_version_flag("--version", "");
  declare_questions(questions);
  std::erase_if(options, [&](Text option) {
    return questions.get_option_no_throw(app.get_option(option.substr(0, option.find('=')))->get_name());
  });
}

void read_values(CLI::App& app, const std::vector<std::string>& options) {
  try {
    app.parse(std::vector<std::string>(options.rbegin(), options.rend()));
  } catch (const CLI::Success&) {
    throw;
  } catch (const CLI::ParseError& error) {
    throw InputError(format("{}. See emurun --help.", error.what()));
  }
}

// The hosts of a job with one program say how many ranks it has.
bool lacks_rank_count(const Settings& settings) {
  const Placement& placement = settings.placement;
  const bool has_hosts = !placement.hostfile.empty() || placement.distribution.hosts > 0;
  return settings.ranks == 0 && !(has_hosts && settings.applications.empty());
}

void check_trace_limits(const CLI::App& app, const Settings& settings) {
  for (const char* limit : {"--trace-ranks", "--trace-window"})
    if (app.count(limit) > 0 && settings.trace.empty())
      throw InputError(format("{} limits a trace, and none is asked for. Add --trace FILE.", limit));
}

}  // namespace

std::optional<CommandLine> parse_command_line(const std::vector<std::string>& words) {
  CommandLine line;
  Settings& settings = line.settings;
  CLI::App app("Runs an MPI program on a simulated cluster, and predicts its time.", "emurun");
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_version_flag("--version", "emurun " EMURUN_VERSION);
  declare_options(app, settings);
  declare_questions(app);
  app.footer(kMpiexecHelp);

  std::vector<std::string> options = default_options(app, line);
  MpiexecFlags flags(false);
  const Words split = read_to_first_program(app, words, flags, line);
  flags.apply_to(settings);
  options.insert(options.end(), split.options.begin(), split.options.end());
  line.command = split.command;
  read_programs(app, flags.own, line);
  if (line.is_dry_run) {
    drop_questions(app, options);
    try {
      read_values(app, options);
      read_placement_flags(line.options, settings);
      if (lacks_rank_count(settings)) settings.ranks = 1;
      add_up_ranks(settings);
      check_trace_limits(app, settings);
    } catch (const InputError& error) {
      line.mistake = error.what();
    }
    return line;
  }

  try {
    read_values(app, options);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  }
  if (settings.command.empty())
    throw InputError(format("no program is named. Write {}, or see emurun --help.", kUsage));
  read_placement_flags(line.options, settings);
  if (lacks_rank_count(settings))
    throw InputError(format(
        "-np must come before the program, unless a hostfile or --nodes gives the hosts. Write {}.", kUsage));
  add_up_ranks(settings);
  check_trace_limits(app, settings);
  return line;
}

}  // namespace emu
