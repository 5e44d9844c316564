// Turns what was seen into a listing and a draft profile. A rule that is likely to be safe is in force; one
// that is not is written as a comment, with the reason.
#include "preload/observers/advice/advice.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "launcher/summary.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/whole_file.h"
#include "libemu/platform/document.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"
#include "preload/image/loaded_objects.h"
#include "preload/observers/advice/memory_use.h"
#include "preload/observers/advice/mpi_callers.h"
#include "preload/observers/advice/rule_names.h"
#include "preload/observers/advice/time_use.h"

namespace emu::shim {
namespace advice {
namespace {

constexpr std::size_t kRowsListed = 10;
constexpr Bytes kSmallestFolded = 4096;
// Of the memory or the time. Anything less gets no rule.
constexpr double kNotableShare = 0.002;
constexpr double kShareWorthSkipping = 0.02;
constexpr std::size_t kEnoughSamples = 50;

// The draft is TOML, so its parser is the judge.
bool is_utf8(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < 0x80; }, ' ');
  try {
    parse_toml("#" + text, "");
    return true;
  } catch (const InputError&) {
    return false;
  }
}

// A name may hold any byte, and must neither end a comment nor drive a terminal.
std::string printable(std::string_view text) {
  const bool keep_high_bytes = is_utf8(std::string(text));
  std::string result;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = byte >= 0x80 ? keep_high_bytes : byte >= ' ' && byte != 0x7f;
    result += plain ? std::string(1, letter) : format("\\x{:02x}", byte);
  }
  return result;
}

std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text)
    result += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  return result + '"';
}

bool fits_in_a_rule(std::string_view name) { return !name.empty() && printable(name) == name; }

class Draft {
 public:
  void comment(std::string_view line) { text_ += "# " + printable(line) + "\n"; }
  void line(std::string_view line, bool in_force = true) {
    text_ += format("{}{}\n", in_force ? "" : "# ", line);
  }
  void gap() { text_ += "\n"; }
  void rule(std::string_view kind, std::string_view function, bool in_force) {
    line(format("[[{}]]", kind), in_force);
    line("function = " + toml_string(function), in_force);
    rules_ += in_force;
  }

  const std::string& text() const { return text_; }
  int rules() const { return rules_; }

 private:
  std::string text_;
  int rules_ = 0;
};

template <typename Amount>
double share(Amount part, Amount whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

const char* describe(Contents contents) {
  switch (contents) {
    case Contents::Zeros: return "zeros";
    case Contents::FloatingPoint: return "floating point";
    case Contents::Integers: return "integers";
    case Contents::Mixed: return "mixed";
    case Contents::Unknown: break;
  }
  return "unknown";
}

const char* describe(Prospect prospect) {
  switch (prospect) {
    case Prospect::Repeated: return "can be sampled";
    case Prospect::SeenOnce: return "may run once";
    case Prospect::CallsMpi: return "calls MPI";
    case Prospect::Unpatchable: return "not patchable";
    case Prospect::Blas: return "BLAS";
    case Prospect::Unnamed: break;
  }
  return "has no symbol";
}

// Its names are long, and a rule on std::vector's code would also take vectors that this run did not have.
bool is_standard_library(const CodeLocation& place) {
  return std::ranges::any_of(std::array{"_ZSt", "_ZNSt", "_ZNKSt", "_ZN9__gnu_cxx"},
                             [&](const char* prefix) { return place.symbol.starts_with(prefix); });
}

std::string describe(const CallSite& site) {
  CallSite shorter = site;
  std::erase_if(shorter.frames, [](const CodeLocation* frame) { return is_standard_library(*frame); });
  return (shorter.frames.empty() ? site : shorter).describe();
}

std::string describe(const FunctionUse& use) {
  if (!use.place->object) return use.place->describe();
  if (use.prospect == Prospect::Blas || use.prospect == Prospect::Unnamed) return "in " + use.place->file;
  return format("{} ({})", use.place->function, use.place->file);
}

Bytes bytes_of_variables() {
  std::size_t bytes = 0;
  for (const LoadedObject& object : loaded_objects())
    if (object.is_private)
      for (const std::span<std::byte> variables : object.variables()) bytes += variables.size();
  return static_cast<Bytes>(bytes);
}

std::vector<std::string> listing(const MemoryUse& memory, const TimeUse& time) {
  std::vector<std::string> lines;
  lines.push_back(format("memory: {} allocated at the peak, over all ranks", describe_size(memory.peak)));
  if (!memory.sites.empty()) lines.emplace_back("      peak  share   largest  contents        allocated by");
  for (const SiteUse& use : std::span(memory.sites).first(std::min(memory.sites.size(), kRowsListed)))
    lines.push_back(format("  {:>8} {:>5.1f}%  {:>8}  {:<14}  {}", describe_size(use.peak),
                           100 * share(use.peak, memory.peak), describe_size(use.largest),
                           describe(use.contents), describe(*use.site)));
  if (const Bytes each = bytes_of_variables(); each > (1 << 20) && each * rank_count() > memory.peak / 10)
    lines.push_back(format("  Global variables take up to {} more in each rank, and cannot be folded.",
                           describe_size(each)));

  lines.push_back(format("time: {} of CPU in the program's own code, from {} samples",
                         describe_duration(time.total), time.samples));
  if (!time.functions.empty()) lines.emplace_back("      time  share  verdict         function");
  for (const FunctionUse& use : std::span(time.functions).first(std::min(time.functions.size(), kRowsListed)))
    lines.push_back(format("  {:>8} {:>5.1f}%  {:<14}  {}", describe_duration(use.time),
                           100 * share(use.time, time.total), describe(use.prospect), describe(use)));
  if (time.samples < kEnoughSamples)
    lines.emplace_back("  These are few samples. A longer run gives better advice.");
  return lines;
}

// A rule folds more than one site: all that its function allocates, or with `direct` all that it allocates
// itself.
struct Reach {
  const CodeLocation* function = nullptr;
  bool direct = false;

  bool covers(const SiteUse& use) const {
    const std::span frames(use.site->frames);
    return std::ranges::any_of(direct ? frames.first(1) : frames, [&](const CodeLocation* frame) {
      return frame->object == function->object && frame->symbol == function->symbol;
    });
  }
};

// The largest allocation of another kind that the rule would cover too.
const SiteUse* bystander(const Reach& reach, const SiteUse& wanted, const MemoryUse& memory) {
  const SiteUse* largest = nullptr;
  for (const SiteUse& other : memory.sites)
    if (other.contents != wanted.contents && reach.covers(other) &&
        (!largest || other.largest > largest->largest))
      largest = &other;
  return largest;
}

// The innermost function that singles the site out. That is a caller, if one wrapper allocates everything.
Reach choose_reach(const SiteUse& use, const MemoryUse& memory) {
  Reach best;
  Bytes least_harm = 0;
  for (const CodeLocation* frame : use.site->frames) {
    if (is_standard_library(*frame) || !fits_in_a_rule(name_for_fold(*frame))) continue;
    const Reach reach{frame, frame == use.site->frames.front()};
    const SiteUse* other = bystander(reach, use, memory);
    if (!other) return reach;
    if (!best.function || other->largest < least_harm) best = reach, least_harm = other->largest;
  }
  return best;
}

void draft_fold(Draft& draft, const SiteUse& use, const Reach& reach, const MemoryUse& memory) {
  const SiteUse* other = bystander(reach, use, memory);
  const Bytes above = std::max<Bytes>(kSmallestFolded, std::bit_floor<std::uint64_t>(use.largest / 2));
  const bool is_numbers = use.contents == Contents::FloatingPoint;
  const bool in_force = is_numbers && (!other || other->largest < kSmallestFolded);
  if (use.contents == Contents::Zeros || use.contents == Contents::Unknown)
    draft.comment("Left real, since nothing shows what it is for. If it holds only numbers, fold it:");
  else if (!is_numbers)
    draft.comment("Left real, since indices, sizes and pointers steer a program. If these do not, fold it:");
  else if (!in_force)
    draft.comment("Left real, since only its size sets it apart. Choose `above`, then fold it:");
  if (other && is_numbers) {
    draft.comment(format("Beware: the rule also covers {} ({}), from {}.", describe_size(other->largest),
                         describe(other->contents), describe(*other->site)));
    draft.comment("`above` must exceed the size of that in the full run.");
  }
  draft.rule("fold", reach.function->symbol, in_force);
  if (reach.direct) draft.line("direct = true", in_force);
  if (other && is_numbers) draft.line(format("above = \"{} KiB\"", above / 1024), in_force);
}

void draft_folds(Draft& draft, const MemoryUse& memory) {
  std::vector<std::pair<Reach, Contents>> drafted;
  for (const SiteUse& use : memory.sites) {
    if (share(use.peak, memory.peak) < kNotableShare || use.largest < kSmallestFolded) continue;
    if (std::ranges::any_of(
            drafted, [&](auto& rule) { return rule.second == use.contents && rule.first.covers(use); }))
      continue;
    const Reach reach = choose_reach(use, memory);
    Bytes covered = 0;
    for (const SiteUse& other : memory.sites)
      if (&other == &use || (reach.function && other.contents == use.contents && reach.covers(other)))
        covered += other.peak;
    draft.gap();
    draft.comment(format("{} ({}), {}from {}.", describe_size(covered), describe(use.contents),
                         covered > use.peak ? "partly " : "", describe(*use.site)));
    if (reach.function) {
      draft_fold(draft, use, reach, memory);
      drafted.emplace_back(reach, use.contents);
    } else {
      draft.comment("No rule can name these functions. Keep the program's symbols, or try --fold-above.");
    }
  }
}

void draft_function(Draft& draft, const FunctionUse& use) {
  switch (use.prospect) {
    case Prospect::Blas:
      return draft.comment("The default above samples BLAS. LAPACK's own code still runs.");
    case Prospect::CallsMpi:
      return draft.comment(
          "It calls MPI, so it must run. Move its loops to a function that is not inlined, or use emu.h.");
    case Prospect::Unnamed: return draft.comment("No rule can name this code. Keep the program's symbols.");
    case Prospect::Unpatchable:
      return draft.comment(
          "No rule can reach it. Make it a global function with a name of its own, or use emu.h.");
    case Prospect::SeenOnce:
      draft.comment(
          "No rank was seen to call it twice. Unless it sets up what the program needs, sample it:");
      break;
    case Prospect::Repeated:
      draft.comment(
          "If its calls differ in size, add `arguments` and `work`; if its result is used, `returns`.");
      break;
  }
  if (fits_in_a_rule(use.name_in_rule))
    draft.rule("sample", use.name_in_rule, use.prospect == Prospect::Repeated);
  else
    draft.comment("A rule cannot spell its name. Rename it.");
}

Draft write_draft(const MemoryUse& memory, const TimeUse& time) {
  const auto is_notable = [&](const FunctionUse& use) {
    return share(use.time, time.total) >= kShareWorthSkipping;
  };
  std::string command;
  for (const std::string& word : settings().command) command += " " + word;

  Draft draft;
  draft.comment(format("A draft profile, from {} ranks of:{}", settings().ranks, command));
  if (run_was_interrupted())
    draft.comment("That run was interrupted, so what it had not reached is missing.");
  draft.comment("Its rules are guesses. Test them with emucheck before you trust a prediction.");
  if (settings().profile != "none")
    draft.comment(
        format("That run had the profile {}, whose rules are not repeated here.", settings().profile));
  draft.line("format = 1");
  if (std::ranges::any_of(time.functions,
                          [&](auto& use) { return use.prospect == Prospect::Blas && is_notable(use); }))
    draft.line("\n[defaults]\nkernels = \"sample\"");
  draft_folds(draft, memory);
  for (const FunctionUse& use : time.functions) {
    if (!is_notable(use)) continue;
    draft.gap();
    draft.comment(format("{:.0f}% of the time: {}.", 100 * share(use.time, time.total), describe(use)));
    draft_function(draft, use);
  }
  return draft;
}

void advise() {
  const TimeUse time = time_use();
  const MemoryUse memory = memory_use();
  for (const std::string& line : listing(memory, time)) notice(printable(line));
  const Draft draft = write_draft(memory, time);
  write_whole_file(settings().advise, draft.text());
  notice(format("wrote {}, with {} rule{} in force. Read it, then test it with emucheck.",
                printable(settings().advise), draft.rules(), draft.rules() == 1 ? "" : "s"));
}

}  // namespace
}  // namespace advice

void start_advising() {
  advice::watch_memory();
  advice::watch_mpi_calls();
  advice::watch_time();
  at_end_of_run(advice::advise);
}

}  // namespace emu::shim
