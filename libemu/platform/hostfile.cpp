#include "libemu/platform/hostfile.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/schema.h"
#include "libemu/platform/spelling.h"
#include "libemu/platform/text_file.h"

namespace emu {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kNoBreakSpace = "\u00a0";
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

class HostFinder {
 public:
  explicit HostFinder(const Platform& platform)
      : platform_(platform), hosts_(platform.hosts != 0 ? platform.hosts : kMostHosts) {
    for (HostId host = 0; const std::string& name : platform.host_names) listed_.emplace(name, host++);
  }

  HostId read(Words& words) const {
    const std::string_view name = words.next(':');
    if (const auto found = listed_.find(name); found != listed_.end()) return found->second;
    if (listed_.empty() && name.starts_with(platform_.host_prefix)) {
      const HostId host = number_in(name.substr(platform_.host_prefix.size()), hosts_);
      if (host >= 0 && platform_.host_name(host) == name) return host;
    }
    words.fail(format("the platform {} has no host \"{}\". Write a name from {} to {}{}.", platform_.name,
                      shortened(name), platform_.host_name(0), platform_.host_name(hosts_ - 1),
                      name.find_first_of(",[") == std::string_view::npos ? "" : ", one on each line"));
  }

 private:
  const Platform& platform_;
  HostId hosts_;
  std::unordered_map<std::string_view, HostId> listed_;
};

void set_count(int& count, std::string_view word, const Words& words) {
  if (count != 0) words.fail(format("the host has two counts. {}", kForms));
  count = number_in(word, kMostHosts + 1);
  if (count < 1)
    words.fail(
        format("\"{}\" is no valid count. Write a whole number from 1 to {}.", shortened(word), kMostHosts));
}

HostfileLine read_line(Words& words, const HostFinder& hosts) {
  HostfileLine line{.host = hosts.read(words)};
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

}  // namespace

std::vector<HostfileLine> read_hostfile(const std::string& path, const Platform& platform) {
  const bool is_list = path.starts_with(kHostListMark);
  std::string whole = is_list ? path.substr(kHostListMark.size()) : read_text_file(path, "hostfile");
  if (is_list) std::ranges::replace(whole, ',', '\n');
  if (whole.find('\0') != std::string::npos)
    throw InputError(format("{} is not UTF-8 text. Save it as such.", path));
  std::string_view text = whole;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const HostFinder hosts(platform);
  std::vector<HostfileLine> lines;
  for (int number = 1; !text.empty(); ++number) {
    Words words(take_line(text), path, number);
    if (words.at_end()) continue;
    if (lines.size() == kMostHosts)
      words.fail(
          format("more than {} lines name a host. Write HOST:COUNT in place of repeated names.", kMostHosts));
    lines.push_back(read_line(words, hosts));
  }
  if (lines.empty()) throw InputError(format("{} names no host. {}", path, kForms));
  return lines;
}

}  // namespace emu
