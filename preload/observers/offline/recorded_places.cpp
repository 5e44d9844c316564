#include "preload/observers/offline/recorded_places.h"

#include <fstream>
#include <unordered_set>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/whole_file.h"
#include "preload/observers/sites/call_places.h"
#include "replay/names.h"

namespace emu::shim {
namespace {

auto& seen_places = *new std::unordered_set<const CodeLocation*>;
auto& places_in_order = *new std::vector<const CodeLocation*>;

std::string spelled(const std::string& name) {
  static std::string& word = *new std::string;
  spell_name(name.c_str(), [](const char* piece) { word += piece; });
  return std::exchange(word, {});
}

}  // namespace

emu_place record_place_of_call(const void* return_address) {
  emu_place found{};
  with_place_of_call(return_address, [&](const CodeLocation& place) {
    if (seen_places.insert(&place).second) places_in_order.push_back(&place);
    found = {place.file.c_str(), place.offset};
  });
  return found;
}

void add_recorded_sources(const std::string& path) {
  std::ifstream actions(path);
  std::string line;
  if (places_in_order.empty() || !std::getline(actions, line)) return;
  WholeFile file(path);
  file.write(line + '\n');
  SourceLines lines("the recording");
  for (const CodeLocation* place : places_in_order) {
    const SourceLine source = lines.find(*place);
    file.write(format("source{} {}{}{} {}\n", spelled(place->file), place->offset, spelled(place->function),
                      spelled(source.file), source.line));
  }
  while (std::getline(actions, line)) file.write(line + '\n');
  if (actions.bad()) throw InputError(format("cannot read {} back.\nRecord into another folder.", path));
  file.publish();
}

}  // namespace emu::shim
