#include "preload/image/stacks/backtrace.h"

#include <algorithm>
#include <vector>

#include "libemu/base/format.h"
#include "preload/image/loaded_objects.h"
#include "preload/image/stacks/call_sites.h"
#include "preload/image/stacks/source_lines.h"

namespace emu::shim {
namespace {

using Frames = std::span<const void* const>;

constexpr std::size_t kLongestName = 64;
constexpr std::size_t kLongestRecursion = 16;  // frames in one turn
constexpr std::size_t kFewestTurns = 3;
constexpr std::size_t kInnermostShown = 16;
constexpr std::size_t kOutermostShown = 6;

std::string shortened(std::string name) {
  constexpr std::string_view kNoise = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(kNoise)) != std::string::npos;) name.erase(at, kNoise.size());
  // GNU Fortran's spelling of a module's procedure.
  if (const std::size_t at = name.find("_MOD_"); name.starts_with("__") && at != std::string::npos)
    name = name.substr(2, at - 2) + "::" + name.substr(at + 5);
  return name.size() <= kLongestName ? name : name.substr(0, kLongestName) + "...";
}

std::string without_lines(const CodeLocation& place, const void* address) {
  if (!place.object) return format("unknown code at {}", address);
  std::string in_file = format("{}+{:#x}", place.file, place.offset);
  if (place.function.empty()) return in_file;
  const std::uintptr_t entry = reinterpret_cast<std::uintptr_t>(place.entry) - place.object->base;
  return format("{}+{:#x} ({})", shortened(place.function), place.offset - entry, in_file);
}

// As read() in a fortified build, or fstat() before glibc 2.33. libstdc++ has a folder `bits` too.
bool is_wrapper_of_libc(const SourceLine& call) {
  const auto is_under = [&](const char* folder) { return call.file.find(folder) != std::string::npos; };
  const std::string_view folder = std::string_view(call.file).substr(0, call.file.rfind('/'));
  return !call.inlined.empty() && is_under("/usr/include/") && !is_under("/c++/") &&
         (folder.ends_with("/bits") || folder.ends_with("/sys") || folder.ends_with("/usr/include"));
}

// More than one if functions were inlined there.
std::vector<Description> describe_frame(const void* address) {
  static SourceLines& lines = *new SourceLines("the report");
  const CodeLocation& place = locate(address);
  std::vector<Description> calls;
  for (const SourceLine& call : lines.find_with_callers(place)) {
    if (is_wrapper_of_libc(call)) continue;
    const std::string& function = call.inlined.empty() ? place.function : call.inlined;
    calls.push_back(
        {format("{} ({}:{})", shortened(function), call.file.substr(call.file.rfind('/') + 1), call.line)});
  }
  if (calls.empty()) calls.push_back({without_lines(place, address), place.object != nullptr});
  return calls;
}

// For frames that are not the program's: the function that it called to get there.
std::string describe_library_call(Frames frames) {
  for (const void* frame : frames)
    if (const std::string& symbol = locate(frame).symbol;
        symbol.starts_with("MPI_") || symbol.starts_with("PMPI_"))
      return symbol.substr(symbol.find('M'));
  const CodeLocation& outermost = locate(frames.back());
  return outermost.function.empty() ? without_lines(outermost, frames.back())
                                    : format("{} ({})", shortened(outermost.function), outermost.file);
}

struct Recursion {
  std::size_t length = 1;
  std::size_t turns = 1;
};

Recursion recursion_at_start(Frames frames) {
  Recursion best;
  for (std::size_t length = 1; length <= kLongestRecursion && length < frames.size(); ++length) {
    const auto repeated = std::ranges::mismatch(frames, frames.subspan(length)).in1 - frames.begin();
    const std::size_t turns = 1 + repeated / length;
    if (turns >= kFewestTurns && turns * length > best.turns * best.length + length) best = {length, turns};
  }
  return best;
}

// One frame of the program, or all those of a call to a library.
struct Entry {
  Frames frames;
  Recursion ends;  // if it is the last of a turn
};

std::vector<Entry> collapse(Frames frames) {
  std::vector<Entry> entries;
  while (!frames.empty()) {
    const Recursion recursion = is_in_program(frames[0]) ? recursion_at_start(frames) : Recursion{};
    const std::size_t first = entries.size();
    std::size_t used = 0;
    while (used < recursion.length) {
      const Frames rest = frames.subspan(used);
      const std::size_t count =
          std::max<std::size_t>(1, std::ranges::find_if(rest, is_in_program) - rest.begin());
      entries.push_back({rest.first(count)});
      used += count;
    }
    entries.back().ends = {entries.size() - first, recursion.turns};
    frames = frames.subspan(std::max(used, recursion.length * recursion.turns));
  }
  // What called main() is ours.
  if (entries.size() > 1 && !is_in_program(entries.back().frames[0])) entries.pop_back();
  return entries;
}

}  // namespace

bool is_in_program(const void* address) {
  const CodeLocation& place = locate(address);
  return !place.in_runtime && !place.file.starts_with("libemu-") && !place.function.starts_with("MPI::");
}

const void* where_stopped(const mpi::Actor& actor) {
  const CallStack& calls = call_stack_of(actor.context, actor.stack);
  const auto own = std::ranges::find_if(calls, is_in_program);
  return own == calls.end() ? nullptr : *own;
}

Description describe_place(const void* address) { return describe_frame(address).front(); }

Description describe_backtrace(Frames frames) {
  const std::vector<Entry> entries = collapse(frames);
  Description all;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (i == kInnermostShown && entries.size() > i + kOutermostShown + 1) {
      i = entries.size() - kOutermostShown;
      const auto hidden = entries[i].frames.data() - entries[kInnermostShown].frames.data();
      all.text += format("  ... {} more frames\n", hidden);
    }
    const Entry& entry = entries[i];
    if (!is_in_program(entry.frames[0])) {
      all.text += "  in " + describe_library_call(entry.frames) + "\n";
    } else {
      for (const Description& call : describe_frame(entry.frames[0])) {
        all.text += "  in " + call.text + "\n";
        all.lacks_lines |= call.lacks_lines;
      }
    }
    if (const auto [length, turns] = entry.ends; turns > 1)
      all.text += format("  ... {} {} times in all\n",
                         length == 1 ? "that frame," : format("those {} frames,", length), turns);
  }
  return all;
}

}  // namespace emu::shim
