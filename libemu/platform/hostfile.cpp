#include "libemu/platform/hostfile.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/host_ranges.h"
#include "libemu/platform/schema.h"
#include "libemu/platform/spelling.h"
#include "libemu/platform/text_file.h"

namespace emu {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kNoBreakSpace = "\u00a0";
constexpr std::size_t kLongestHostName = 253;
constexpr std::string_view kForms = "Write one HOST, HOST:COUNT or HOST slots=COUNT on each line.";

// Negative unless the text is a number below `bound`.
int number_in(std::string_view text, int bound) {
  int number = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  return end == text.data() + text.size() && number < bound ? number : -1;
}

// What is left to read of one line, without its comment.
class Words {
 public:
  Words(std::string_view line, const std::string& path, int number)
      : rest_(line.substr(0, line.find('#'))), path_(path), number_(number) {}

  bool at_end() {
    for (std::size_t width = 0; (width = blank_at(0)) != 0;) rest_.remove_prefix(width);
    return rest_.empty();
  }

  bool take(char sign) {
    if (at_end() || rest_.front() != sign) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // Up to a blank or to `stop`.
  std::string_view next(char stop = ' ') {
    if (at_end()) return {};
    std::size_t length = 0;
    while (length < rest_.size() && rest_[length] != stop && blank_at(length) == 0) ++length;
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return word;
  }

  [[noreturn]] void fail(std::string_view cause_and_remedy) const {
    if (path_.starts_with(kHostListMark))
      throw InputError(format("-hosts, item {}: {}", number_, cause_and_remedy));
    throw InputError(format("{}:{}: {}", path_, number_, cause_and_remedy));
  }

 private:
  std::size_t blank_at(std::size_t at) const {
    if (at == rest_.size()) return 0;
    if (rest_[at] == ' ' || (rest_[at] >= '\t' && rest_[at] <= '\r')) return 1;
    return rest_.substr(at).starts_with(kNoBreakSpace) ? kNoBreakSpace.size() : 0;
  }

  std::string_view rest_;
  const std::string& path_;
  int number_;
};

std::string in_lower_case(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

// A number alone is rather a count that has lost its host.
bool is_host_name(std::string_view name) {
  const auto is_alphanumeric = [](unsigned char letter) { return letter < 128 && std::isalnum(letter) != 0; };
  return name.size() <= kLongestHostName && name.find_first_not_of("0123456789") != std::string_view::npos &&
         is_alphanumeric(name.front()) && std::ranges::all_of(name, [&](char letter) {
           return is_alphanumeric(letter) || letter == '-' || letter == '.' || letter == '_';
         });
}

class HostFinder {
 public:
  explicit HostFinder(const Platform& platform)
      : platform_(platform), hosts_(platform.hosts != 0 ? platform.hosts : kMostHosts) {
    for (HostId host = 0; const std::string& name : platform.host_names) listed_.emplace(name, host++);
    if (!listed_.empty()) listed_.emplace("localhost", 0);  // where a launcher runs
    for (const auto& [host, name] : platform.given_names) given_.emplace(in_lower_case(name), host);
  }

  HostId hosts() const { return hosts_; }

  // One that is of the platform's form but beyond its hosts is a mistake, and not another machine's name.
  bool is_foreign(std::string_view name) const {
    return listed_.empty() && number_of(name) < 0 && is_host_name(name);
  }

  HostId find(std::string_view name, const Words& words) const {
    if (const auto found = listed_.find(name); found != listed_.end()) return found->second;
    if (const HostId host = number_of(name); listed_.empty() && host >= 0 && host < hosts_) return host;
    if (const auto found = given_.find(in_lower_case(name)); found != given_.end()) return found->second;
    const auto own_name = [&](HostId host) {
      return listed_.empty() ? platform_.host_prefix + std::to_string(host) : platform_.host_names[host];
    };
    words.fail(format("the platform {} has no host \"{}\". Write a name from {} to {}{}.", platform_.name,
                      shortened(name), own_name(0), own_name(hosts_ - 1),
                      listed_.empty() && number_of(name) < 0
                          ? ", or a real host's name of letters, digits, dots and dashes"
                          : ""));
  }

 private:
  // Negative unless the name is the prefix and a number. As in a name server, case does not count.
  HostId number_of(std::string_view name) const {
    const std::size_t length = platform_.host_prefix.size();
    if (in_lower_case(name.substr(0, length)) != in_lower_case(platform_.host_prefix)) return -1;
    const HostId host = number_in(name.substr(length), INT32_MAX);
    return std::to_string(host) == name.substr(length) ? host : -1;
  }

  const Platform& platform_;
  HostId hosts_;
  std::unordered_map<std::string_view, HostId> listed_;
  std::unordered_map<std::string, HostId> given_;
};

void set_count(int& count, std::string_view word, const Words& words) {
  if (count != 0) words.fail(format("the host has two counts. {}", kForms));
  count = number_in(word, kMostHosts + 1);
  if (count < 1)
    words.fail(
        format("\"{}\" is no valid count. Write a whole number from 1 to {}.", shortened(word), kMostHosts));
}

HostfileLine read_counts(Words& words) {
  HostfileLine line;
  if (words.take(':')) set_count(line.slots, words.next(), words);
  while (!words.at_end()) {
    const std::string_view word = words.next('=');
    if (!words.take('=')) {
      if (word.find_first_not_of("0123456789") != std::string_view::npos)
        words.fail(format("\"{}\" follows the host. {}", shortened(word), kForms));
      set_count(line.slots, word, words);
    } else if (word == "slots") {
      set_count(line.slots, words.next(), words);
    } else if (word == "max_slots" || word == "max-slots") {
      set_count(line.most_slots, words.next(), words);
    } else {
      words.fail(format("{}: unknown key. {}", shortened(word), suggest(word, {"slots", "max_slots"})));
    }
  }
  line.is_counted = line.slots != 0 || line.most_slots != 0;
  if (line.slots == 0) line.slots = std::max(line.most_slots, 1);
  if (line.most_slots != 0 && line.slots > line.most_slots)
    words.fail(format("{} slots exceed max_slots={}. Change one or the other.", line.slots, line.most_slots));
  return line;
}

std::string_view take_line(std::string_view& text) {
  const auto* end = std::ranges::find_if(text, [](char letter) { return letter == '\n' || letter == '\r'; });
  const std::string_view line(text.begin(), end);
  text.remove_prefix(line.size());
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  return line;
}

std::string text_of_hostfile(const std::string& path) {
  if (!path.starts_with(kHostListMark)) return read_text_file(path, "hostfile");
  std::string text;
  for (const std::string_view item : split_host_list(std::string_view(path).substr(kHostListMark.size())))
    text.append(item).push_back('\n');
  return text;
}

std::vector<std::string> read_names_of_line(Words& words) {
  std::string_view list = words.next(':');
  list.remove_prefix(list.find('@') + 1);  // who logs in there
  std::vector<std::string> names;
  try {
    names = expand_host_list(list, kMostHosts);
  } catch (const InputError& error) {
    words.fail(error.what());
  }
  if (names.empty()) words.fail(format("the line names no host. {}", kForms));
  return names;
}

// `visit` gets a line without its host.
void for_each_host(const std::string& path,
                   const std::function<void(const std::string&, HostfileLine, const Words&)>& visit) {
  const std::string whole = text_of_hostfile(path);
  if (whole.find('\0') != std::string::npos)
    throw InputError(format("{} is not UTF-8 text. Save it as such.", path));
  std::string_view text = whole;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::size_t count = 0;
  for (int number = 1; !text.empty(); ++number) {
    Words words(take_line(text), path, number);
    if (words.at_end()) continue;
    const std::vector<std::string> names = read_names_of_line(words);
    if ((count += names.size()) > kMostHosts)
      words.fail(
          format("more than {} lines name a host. Write HOST:COUNT in place of repeated names.", kMostHosts));
    const HostfileLine line = read_counts(words);
    for (const std::string& name : names) visit(name, line, words);
  }
  if (count == 0) throw InputError(format("{} names no host. {}", path, kForms));
}

}  // namespace

void adopt_host_names(std::span<const std::string> paths, Platform& platform) {
  const HostFinder finder(platform);
  std::unordered_set<HostId> named;
  std::unordered_set<std::string> seen;
  std::vector<std::string> foreign;
  for (const std::string& path : paths)
    for_each_host(path, [&](const std::string& name, HostfileLine, const Words& words) {
      if (!finder.is_foreign(name))
        named.insert(finder.find(name, words));
      else if (seen.insert(in_lower_case(name)).second)
        foreign.push_back(name);
      if (std::ssize(named) + std::ssize(foreign) > finder.hosts())
        words.fail(
            format("{} is one host more than the {} of the platform {}. Name fewer, or use a larger one.",
                   name, finder.hosts(), platform.name));
    });
  if (foreign.empty()) return;
  // Such names say nothing of where the hosts are, so these lie as far apart as those of any job.
  const auto all = static_cast<HostId>(named.size() + foreign.size());
  const HostId spacing = std::clamp<HostId>(finder.hosts() / all, 1, platform.host_spacing);
  HostId host = 0;
  for (const std::string& name : foreign) {
    while (named.contains(host)) host += spacing;
    if (!named.empty() && name == foreign.front())
      platform.notices.push_back(
          format("the hosts mix the platform's names with others: {} stands for {}. Check its spelling.",
                 name, platform.host_name(host)));
    platform.given_names[host] = name;
    host += spacing;
  }
}

std::vector<HostfileLine> read_hostfile(const std::string& path, const Platform& platform) {
  const HostFinder finder(platform);
  std::vector<HostfileLine> lines;
  for_each_host(path, [&](const std::string& name, HostfileLine line, const Words& words) {
    line.host = finder.find(name, words);
    lines.push_back(line);
  });
  return lines;
}

}  // namespace emu
