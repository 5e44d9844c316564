#include "preload/observers/sites/replayed_sites.h"

#include <cxxabi.h>

#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

#include "preload/core/run.h"

namespace emu::shim {
namespace {

struct RecordedPlace {
  CodeLocation code;
  std::string source_file;
  int line = 0;
};

struct RecordedSite {
  std::string call;
  const CodeLocation* place;
  // Under the recorded name. One MPI_Startall is played as several functions, and must stay one site.
  std::map<mpi::Call::Kind, mpi::Call> calls;
};

struct ReplayedSites {
  std::vector<int> current;  // by rank
  std::map<std::pair<std::string, std::uint64_t>, RecordedPlace> places;
  std::map<std::pair<std::string, const CodeLocation*>, int> numbers;
  std::deque<RecordedSite> sites;
  std::unordered_map<const mpi::Call*, RecordedSite> placeless;
  // The player calls MPI_Init before it can read where the program did, so these are filled in afterwards.
  CodeLocation place_of_init;
  std::string name_of_init = "MPI_Init";

  RecordedPlace& at(emu_place place) {
    RecordedPlace& found = places[{place.object, place.offset}];
    found.code.file = place.object;
    found.code.offset = place.offset;
    return found;
  }

  // The player uses the large-count forms, whatever the program did.
  RecordedSite& unknown_site_of(const mpi::Call& played) {
    const auto [entry, is_new] = placeless.try_emplace(&played);
    if (!is_new) return entry->second;
    std::string_view name = played.name;
    if (name.ends_with("_c")) name.remove_suffix(2);
    return entry->second = {std::string(name), name == "MPI_Init" ? &place_of_init : &at({"", 0}).code};
  }
};

ReplayedSites* replayed = nullptr;

std::string readable(const char* function) {
  if (!std::string_view(function).starts_with("_Z")) return function;
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(function, nullptr, nullptr, nullptr),
                                                    std::free);
  return name ? name.get() : function;
}

}  // namespace

void start_replaying_sites(int ranks) {
  replayed = new ReplayedSites{.current = std::vector<int>(ranks, EMU_NO_SITE)};
}

bool replays_sites() { return replayed != nullptr; }

int number_replayed_site(const char* call, emu_place place) {
  const CodeLocation* code = &replayed->at(place).code;
  const auto [known, is_new] = replayed->numbers.try_emplace({call, code}, replayed->sites.size());
  if (std::string_view(call).starts_with("MPI_Init")) {
    replayed->place_of_init = *code;
    replayed->name_of_init = call;
  }
  if (is_new) replayed->sites.push_back({call, code});
  return known->second;
}

void go_to_replayed_site(int number) { replayed->current[current_rank()] = number; }

// Under a real MPI each rank names its places, and some hosts may know more than others.
void name_replayed_place(emu_place place, emu_source source) {
  RecordedPlace& known = replayed->at(place);
  if (*source.function) known.code.function = readable(source.function);
  if (!*source.file) return;
  known.source_file = source.file;
  known.line = source.line;
}

PlacedCall replayed_call(const mpi::Call& played) {
  const int number = replayed->current[current_rank()];
  RecordedSite& site = number == EMU_NO_SITE ? replayed->unknown_site_of(played) : replayed->sites[number];
  const bool is_recorded =
      played.kind != mpi::Call::Kind::Local || (number != EMU_NO_SITE && site.call == played.name);
  if (!is_recorded) return {&played, nullptr};
  const mpi::Call renamed{site.call.c_str(), played.kind, played.traits};
  return {&site.calls.try_emplace(played.kind, renamed).first->second, site.place};
}

trace::NamedSite name_replayed_site(std::string_view call, const CodeLocation& place) {
  const RecordedPlace& known = replayed->at({place.file.c_str(), place.offset});
  if (&place == &replayed->place_of_init) call = replayed->name_of_init;
  return {std::string(call), known.code.function, known.source_file, known.line, place.file, place.offset};
}

}  // namespace emu::shim
