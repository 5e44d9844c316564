// getopt() keeps four public variables, which are swapped, and hidden ones that cannot be reached: its place
// within a group such as -abc, and the operands that it has yet to move to the end. So each rank's calls are
// recorded, and if another rank has used getopt() in between, they are replayed in silence on copies.
#include <getopt.h>

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "preload/process/state.h"

EMU_EXPORT int __posix_getopt(int count, char* const* arguments, const char* letters) noexcept;

using namespace emu::shim;

namespace {

using Parser = int (*)(int, char* const*, const char*, const option*, int*);

struct Variables {
  int index = 1;
  int report_errors = 1;
  int bad_option = '?';
  char* argument = nullptr;

  void exchange_with_libc() {
    std::swap(index, optind);
    std::swap(report_errors, opterr);
    std::swap(bad_option, optopt);
    std::swap(argument, optarg);
  }
};

struct Call {
  Parser parser;
  int index;
  std::vector<char*> arguments;
  std::string letters;
  std::vector<std::pair<std::string, option>> long_options;

  void replay() const {
    std::vector<option> table;
    table.reserve(long_options.size() + 1);
    // Flags must not be set again, yet they decide whether an abbreviation is ambiguous.
    std::map<int*, int> flags;
    for (const auto& [name, entry] : long_options)
      table.push_back({name.c_str(), entry.has_arg, entry.flag ? &flags[entry.flag] : nullptr, entry.val});
    table.push_back({});
    std::vector<char*> permuted = arguments;
    permuted.push_back(nullptr);
    optind = index;
    parser(static_cast<int>(arguments.size()), permuted.data(), letters.c_str(), table.data(), nullptr);
  }
};

struct Scan {
  void leave() { variables.exchange_with_libc(); }
  void enter() { variables.exchange_with_libc(); }

  Variables variables;
  std::optional<Call> start;  // without arguments: it only chooses how operands are ordered
  std::vector<Call> calls;
  char* const* arguments = nullptr;
  bool finished = false;
  int bad_option = 0;
};

const Scan* scan_in_libc = nullptr;

int parse(Parser parser, int count, char* const* arguments, const char* letters, const option* table,
          int* found) {
  if (!has_rank_state() || count < 1) return parser(count, arguments, letters, table, found);
  Scan& scan = swapped_state<Scan>();
  const int index = as_rank_sees(optind);
  const int report_errors = as_rank_sees(opterr);

  if (!scan.start || index == 0) scan.start = Call{parser, 0, {nullptr}, letters, {}};
  if (index == 0 || arguments != scan.arguments || (scan.finished && index == 1)) scan.calls.clear();
  if (std::exchange(scan_in_libc, &scan) != &scan) {
    opterr = 0;
    scan.start->replay();
    for (const Call& call : scan.calls) call.replay();
  }

  Call call{parser, index, {arguments, arguments + count}, letters, {}};
  for (const option* entry = table; entry && entry->name; ++entry)
    call.long_options.emplace_back(entry->name, *entry);
  scan.calls.push_back(std::move(call));
  scan.arguments = arguments;

  optind = index;
  opterr = report_errors;
  const int result = parser(count, arguments, letters, table, found);
  scan.finished = result == -1;
  if (result == '?' || result == ':') scan.bad_option = optopt;
  as_rank_sees(optopt) = optopt = scan.bad_option;
  as_rank_sees(optind) = optind;
  as_rank_sees(optarg) = optarg;
  return result;
}

int parse_short(int count, char* const* arguments, const char* letters, const option*, int*) {
  return EMU_REAL(getopt)(count, arguments, letters);
}

int parse_posix(int count, char* const* arguments, const char* letters, const option*, int*) {
  return EMU_REAL(__posix_getopt)(count, arguments, letters);
}

}  // namespace

EMU_EXPORT int getopt(int count, char* const* arguments, const char* letters) noexcept {
  return parse(parse_short, count, arguments, letters, nullptr, nullptr);
}

int __posix_getopt(int count, char* const* arguments, const char* letters) noexcept {
  return parse(parse_posix, count, arguments, letters, nullptr, nullptr);
}

EMU_EXPORT int getopt_long(int count, char* const* arguments, const char* letters, const option* table,
                           int* found) noexcept {
  return parse(EMU_REAL(getopt_long), count, arguments, letters, table, found);
}

EMU_EXPORT int getopt_long_only(int count, char* const* arguments, const char* letters, const option* table,
                                int* found) noexcept {
  return parse(EMU_REAL(getopt_long_only), count, arguments, letters, table, found);
}
