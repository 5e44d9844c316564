// getopt() keeps four public variables, which are swapped, and hidden ones that cannot be reached: its place
// within a group such as -abc, and the operands that it has yet to move to the end. So each rank's calls are
// recorded, and if another rank has used getopt() in between, they are replayed in silence on copies.
#include <getopt.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "preload/libc/process/state.h"

EMU_EXPORT int __posix_getopt(int count, char* const* arguments, const char* letters) noexcept;

using namespace emu::shim;

namespace {

using Parser = int (*)(int, char* const*, const char*, const option*, int*);

struct Variables {
  int index = 1;
  int report_errors = 1;
  int bad_option = '?';
  bool in_use = false;  // until then, what the rank has set must stay where it is
  char* argument = nullptr;

  void exchange_with_libc() {
    if (!in_use) return;
    std::swap(index, optind);
    std::swap(report_errors, opterr);
    std::swap(bad_option, optopt);
    std::swap(argument, optarg);
  }
};

// What the program says its options are.
struct Syntax {
  struct LongOption {
    std::string name;
    int has_argument;
    int* flag;
    int value;

    bool operator==(const LongOption&) const = default;
  };

  Parser parser;
  std::string letters;
  std::vector<LongOption> long_options;

  bool operator==(const Syntax&) const = default;
};

// Every call of every rank gives the same one or two, and a copy for each would outweigh the rest of a rank.
std::shared_ptr<const Syntax> shared_syntax(Parser parser, const char* letters, const option* table) {
  constexpr std::size_t kRemembered = 8;
  static auto& recent = *new std::vector<std::shared_ptr<const Syntax>>;
  Syntax syntax{parser, letters, {}};
  for (; table && table->name; ++table)
    syntax.long_options.push_back({table->name, table->has_arg, table->flag, table->val});
  for (const auto& known : recent)
    if (*known == syntax) return known;
  if (recent.size() == kRemembered) recent.erase(recent.begin());
  return recent.emplace_back(std::make_shared<const Syntax>(std::move(syntax)));
}

struct Call {
  std::shared_ptr<const Syntax> syntax;
  int index;
  std::vector<char*> arguments;

  void replay() const {
    const auto& [parser, letters, long_options] = *syntax;
    std::vector<option> table;
    table.reserve(long_options.size() + 1);
    // Flags must not be set again, yet they decide whether an abbreviation is ambiguous.
    std::map<int*, int> flags;
    for (const auto& [name, has_argument, flag, value] : long_options)
      table.push_back({name.c_str(), has_argument, flag ? &flags[flag] : nullptr, value});
    table.push_back({});
    std::vector<char*> permuted = arguments;
    permuted.push_back(nullptr);
    optind = index;
    parser(static_cast<int>(arguments.size()), permuted.data(), letters.c_str(), table.data(), nullptr);
  }
};

struct Scan {
  std::optional<Call> start;  // without arguments: it only chooses how operands are ordered
  std::vector<Call> calls;
  char* const* arguments = nullptr;
  bool finished = false;
  int bad_option = 0;
};

PerRank<Scan> scans;
const Scan* scan_in_libc = nullptr;
// By rank. They are swapped at every switch for the rest of the run, so they lie together, apart from the
// scans.
Variables* variables = nullptr;

void start_swapping() {
  variables = new Variables[job().most_ranks()];
  const auto exchange = [](int rank) { variables[rank].exchange_with_libc(); };
  add_switch_hook({exchange, exchange});
}

int parse(Parser parser, int count, char* const* arguments, const char* letters, const option* table,
          int* found) {
  if (!has_rank_state() || count < 1) return parser(count, arguments, letters, table, found);
  if (!variables) start_swapping();
  variables[current_rank()].in_use = true;
  Scan& scan = *scans;
  const int index = as_rank_sees(optind);
  const int report_errors = as_rank_sees(opterr);

  if (!scan.start || index == 0) scan.start = Call{shared_syntax(parser, letters, nullptr), 0, {nullptr}};
  if (index == 0 || arguments != scan.arguments || (scan.finished && index == 1)) scan.calls.clear();
  if (std::exchange(scan_in_libc, &scan) != &scan) {
    opterr = 0;
    scan.start->replay();
    for (const Call& call : scan.calls) call.replay();
  }

  scan.calls.push_back({shared_syntax(parser, letters, table), index, {arguments, arguments + count}});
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
