#include "libemu/platform/slurm_topology.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <unordered_map>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/host_ranges.h"
#include "libemu/platform/spelling.h"

namespace emu {
namespace slurm {
namespace {

// Routing keeps two bytes for each pair of switches.
constexpr std::size_t kMostSwitches = 1 << 14;
constexpr std::size_t kMostListedCables = 1 << 22;
constexpr int kMostSwitchLevels = 32;
constexpr std::string_view kBlanks = " \t\v\f";
constexpr std::string_view kLineForms =
    "Write SwitchName=s0 Nodes=node[0-15] for a leaf, and SwitchName=top Switches=s[0-3] above it.";

// With its continuations, and without comments.
struct Line {
  std::string place;
  std::string text;

  [[noreturn]] void fail(std::string_view cause_and_remedy) const {
    throw InputError(format("{}: {}", place, cause_and_remedy));
  }
};

void skip_any(std::string_view& text, std::string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

// Lines that are pasted from a web page have no-break spaces.
std::string with_plain_blanks(std::string_view text) {
  std::string plain;
  for (const char letter : text) {
    if (letter == '\xa0' && plain.ends_with('\xc2'))
      plain.back() = ' ';
    else
      plain += letter;
  }
  return plain;
}

std::vector<Line> split_lines(std::string_view text, const std::string& file) {
  if (text.find('\0') != std::string_view::npos)
    throw InputError(format("{} is not UTF-8 text. Save it as such.", file));
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<Line> lines;
  bool continues = false;
  for (int number = 1; !text.empty(); ++number) {
    std::string_view whole = take_until(text, "\r\n");
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    std::string part = with_plain_blanks(take_until(whole, "#"));
    part.erase(part.find_last_not_of(kBlanks) + 1);
    if (!continues && part.empty()) continue;
    if (!continues) lines.push_back({format("{}:{}", file, number)});
    if (lines.size() > kMostSwitches)
      lines.back().fail(
          format("there are more than {} switches. List only those that you need.", kMostSwitches));
    continues = part.ends_with('\\');
    if (continues) part.pop_back();
    lines.back().text += part;
  }
  return lines;
}

// A list goes on after the blanks that follow a comma, as on an indented continuation line.
std::string take_value(std::string_view& rest, const Line& line) {
  if (rest.starts_with('"')) {
    rest.remove_prefix(1);
    std::string value(take_until(rest, "\""));
    if (rest.empty()) line.fail("a quote is not closed. Close it, or remove it.");
    rest.remove_prefix(1);
    std::ranges::replace_if(
        value, [](char letter) { return kBlanks.find(letter) != kBlanks.npos; }, ',');
    return value;
  }
  std::string value(take_until(rest, kBlanks));
  while (value.ends_with(',') && !rest.empty()) {
    skip_any(rest, kBlanks);
    std::string_view after = rest;
    const std::string_view word = take_until(after, kBlanks);
    if (word.find('=') != std::string_view::npos) break;
    value += word;
    rest = after;
  }
  return value;
}

bool same_letters(std::string_view one, std::string_view other) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(one, other, {}, lower, lower);
}

void refuse_other_formats(std::string_view key, const Line& line) {
  for (const std::string_view other : {"BlockName", "BlockSizes", "RingName"})
    if (same_letters(key, other))
      line.fail(
          format("{} belongs to another of Slurm's plugins, such as topology/block, which says how jobs are "
                 "placed but not how hosts are wired. Give a file for topology/tree, or describe the "
                 "network with network.topology.",
                 other));
  if (same_letters(key, "Include"))
    line.fail(
        "other files are not included. Put their lines here, or save the output of scontrol show topology.");
  if (key.starts_with('-'))
    line.fail(format("this looks like topology.yaml, which is not read. {}", kLineForms));
}

using Parameters = std::map<std::string_view, std::string>;

Parameters read_parameters(const Line& line) {
  const std::vector<std::string_view> keys{"SwitchName", "Nodes", "Switches", "LinkSpeed", "Level"};
  Parameters parameters;
  std::string_view rest = line.text;
  for (skip_any(rest, kBlanks); !rest.empty(); skip_any(rest, kBlanks)) {
    const std::string_view written = take_until(rest, " \t\v\f=");
    refuse_other_formats(written, line);
    skip_any(rest, kBlanks);
    if (!rest.starts_with('='))
      line.fail(format("\"{}\" is not KEY=VALUE. {}", shortened(written), kLineForms));
    const auto key =
        std::ranges::find_if(keys, [&](std::string_view known) { return same_letters(known, written); });
    if (key == keys.end())
      line.fail(format("{}: unknown key. {}", shortened(written), suggest(written, keys)));
    rest.remove_prefix(1);
    skip_any(rest, kBlanks);
    const std::string value = take_value(rest, line);
    if (value.empty() || value.find('=') != std::string::npos)
      line.fail(format("{} has no value, or no blank after it. {}", *key, kLineForms));
    if (!parameters.try_emplace(*key, value).second)
      line.fail(format("{} is given twice. Give each switch one line, with commas in its list.", *key));
  }
  return parameters;
}

struct ListedSwitch {
  Line line;
  std::string name;
  bool is_leaf = false;
  std::vector<std::string> children;
  std::vector<int> below;  // positions in the file
  int level = 0;           // from 1, once it is known
};

std::vector<std::string> read_children(const std::string& list, std::size_t most, const Line& line) {
  std::vector<std::string> names;
  try {
    names = expand_host_list(list, most);
  } catch (const InputError& error) {
    line.fail(error.what());
  }
  if (names.empty()) line.fail(format("the list is empty. {}", kLineForms));
  // Otherwise a list with other separators or quotes would be one host.
  const auto is_usual = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_.:+/@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  for (const std::string& name : names)
    if (!std::ranges::all_of(name, is_usual))
      line.fail(format("\"{}\" is not a name. Write a list as in gpu[08-10,12],login.", shortened(name)));
  return names;
}

class TopologyReader {
 public:
  void add(Line line) {
    const Parameters parameters = read_parameters(line);
    if (parameters.empty()) return;
    if (!parameters.contains("SwitchName")) line.fail(format("the line has no SwitchName. {}", kLineForms));
    const std::string& name = parameters.at("SwitchName");
    const bool is_leaf = !parameters.contains("Switches");
    // scontrol, which adds Level, also lists all the hosts that lie below a higher switch.
    if (is_leaf != parameters.contains("Nodes") && (is_leaf || !parameters.contains("Level")))
      line.fail(format("the switch {} needs either Nodes or Switches. {}", shortened(name), kLineForms));
    if (const auto [known, is_new] = positions_.try_emplace(name, listed_.size()); !is_new)
      line.fail(format("the switch {} is also at {}. Rename one, or join their lists.", shortened(name),
                       listed_[known->second].line.place));
    if (parameters.contains("LinkSpeed")) speeds_.insert(parameters.at("LinkSpeed"));
    std::vector<std::string> children =
        read_children(parameters.at(is_leaf ? "Nodes" : "Switches"), kMostListedCables, line);
    if ((cables_ += children.size()) > kMostListedCables)
      line.fail(format("there are more than {} cables. List only those that you need.", kMostListedCables));
    listed_.push_back({std::move(line), name, is_leaf, std::move(children)});
  }

  SlurmTopology finish() {
    for (ListedSwitch& listed : listed_) find_children(listed);
    std::vector<int> order;
    for (int position = 0; position < std::ssize(listed_); ++position) {
      find_level(listed_[position], 1);
      order.push_back(position);
    }
    std::ranges::stable_sort(order, {}, [&](int position) { return listed_[position].level; });
    return wire(order);
  }

 private:
  void find_children(ListedSwitch& listed) const {
    if (listed.is_leaf) return;
    for (const std::string& child : listed.children) {
      const auto found = positions_.find(child);
      if (found == positions_.end())
        listed.line.fail(
            format("no line has SwitchName={}. Add one, or take it out of Switches.", shortened(child)));
      listed.below.push_back(found->second);
    }
  }

  int find_level(ListedSwitch& listed, int depth) {
    constexpr int kBeingFound = -1;
    if (listed.level == kBeingFound)
      listed.line.fail(
          format("the switch {} lies below itself. List each cable once, on the line of its upper switch.",
                 shortened(listed.name)));
    if (listed.level == 0 && depth <= kMostSwitchLevels) {
      listed.level = kBeingFound;
      int highest = 0;
      for (const int child : listed.below) highest = std::max(highest, find_level(listed_[child], depth + 1));
      listed.level = highest + 1;
    }
    if (std::max(depth, listed.level) > kMostSwitchLevels)
      listed.line.fail(format("the switches form more than {} levels. Use fewer.", kMostSwitchLevels));
    return listed.level;
  }

  // `order` has the positions in the file, from the leaves up.
  SlurmTopology wire(const std::vector<int>& order) const {
    // To Slurm, a child that is listed twice is there once.
    const auto add_parent = [](SwitchesSpec::Parents& parents, int parent) {
      if (parents.empty() || parents.back() != parent) parents.push_back(parent);
    };
    SlurmTopology topology{.has_unequal_speeds = speeds_.size() > 1};
    SwitchesSpec& spec = topology.switches;
    spec.above_switch.resize(order.size());
    std::vector<int> numbers(order.size());
    std::unordered_map<std::string_view, std::size_t> hosts;
    std::vector<SwitchesSpec::Parents> above_host;
    for (int number = 0; number < std::ssize(order); ++number) {
      const ListedSwitch& listed = listed_[order[number]];
      numbers[order[number]] = number;
      spec.names.push_back(listed.name);
      for (const int child : listed.below) add_parent(spec.above_switch[numbers[child]], number);
      if (!listed.is_leaf) continue;
      for (const std::string& name : listed.children) {
        const auto [host, is_new] = hosts.try_emplace(name, hosts.size());
        if (is_new) topology.hosts.push_back(name);
        above_host.resize(hosts.size());
        add_parent(above_host[host->second], number);
      }
    }
    std::map<SwitchesSpec::Parents, int> attachments;
    for (const SwitchesSpec::Parents& leaves : above_host) {
      const auto [attachment, is_new] = attachments.try_emplace(leaves, attachments.size());
      if (is_new) spec.attachments.push_back(leaves);
      spec.attachment_of_host.push_back(attachment->second);
    }
    return topology;
  }

  std::vector<ListedSwitch> listed_;
  std::unordered_map<std::string, int> positions_;
  std::set<std::string> speeds_;
  std::size_t cables_ = 0;
};

}  // namespace
}  // namespace slurm

SlurmTopology parse_slurm_topology(std::string_view text, const std::string& file) {
  slurm::TopologyReader reader;
  for (slurm::Line& line : slurm::split_lines(text, file)) reader.add(std::move(line));
  SlurmTopology topology = reader.finish();
  if (topology.hosts.empty()) throw InputError(format("{} lists no switch. {}", file, slurm::kLineForms));
  return topology;
}

}  // namespace emu
