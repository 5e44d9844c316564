#include "libemu/platform/binding.h"

#include <algorithm>
#include <span>
#include <utility>

namespace emu {
namespace {

using CorePlaces = std::span<const SlotPlace>;

// A platform may list fewer places than it has cores. Each then stands for several.
std::vector<SlotPlace> cores_in_order(const Platform& platform) {
  std::vector<SlotPlace> places = platform.slot_places;
  std::ranges::sort(places, {}, [](SlotPlace place) { return std::pair(place.socket, place.memory_domain); });
  std::vector<SlotPlace> cores(places.empty() ? 0
                                              : std::max<std::size_t>(places.size(), platform.node.cores));
  for (std::size_t core = 0; core < cores.size(); ++core)
    cores[core] = places[core * places.size() / cores.size()];
  return cores;
}

// Ranks take cores one after another, which is the same as not dividing at all.
std::vector<CorePlaces> divide_into(CorePlaces cores, HostPart part) {
  if (part == HostPart::Host || part == HostPart::Core) return {cores};
  std::vector<CorePlaces> parts;
  while (!cores.empty()) {
    const auto end = std::ranges::find_if(cores, [&](SlotPlace core) {
      return part == HostPart::Socket ? core.socket != cores[0].socket
                                      : core.memory_domain != cores[0].memory_domain;
    });
    parts.emplace_back(cores.begin(), end);
    cores = {end, cores.end()};
  }
  return parts;
}

// The places of the successive ranks of one part. Those bound to more than a core may run anywhere in it, and
// the system spreads them.
std::vector<SlotPlace> places_within(CorePlaces cores, HostPart bound_to, int cores_per_rank) {
  std::vector<SlotPlace> places;
  if (bound_to == HostPart::Core) {
    for (std::size_t core = 0; core == 0 || core + cores_per_rank <= cores.size(); core += cores_per_rank)
      places.push_back(cores[core]);
    return places;
  }
  const std::vector<CorePlaces> parts = divide_into(cores, bound_to);
  std::vector<std::vector<CorePlaces>> domains;
  domains.reserve(parts.size());
  for (const CorePlaces part : parts) domains.push_back(divide_into(part, HostPart::Domain));
  for (std::size_t rank = 0; rank < cores.size(); ++rank) {
    const std::vector<CorePlaces>& own = domains[rank % parts.size()];
    places.push_back(own[rank / parts.size() % own.size()].front());
  }
  return places;
}

HostPart mapping_of(const Platform& platform) {
  const std::vector<SlotPlace>& places = platform.slot_places;
  const bool alternates = places.size() > 2 && places[0].socket != places[1].socket &&
                          std::ranges::count(places, places[0].socket, &SlotPlace::socket) > 1;
  return alternates ? HostPart::Socket : HostPart::Core;
}

}  // namespace

int count_parts(const Platform& platform, HostPart part) {
  if (part == HostPart::Core) return platform.node.cores > 0 ? platform.node.cores : platform.slots_per_host;
  return std::max(1, static_cast<int>(divide_into(cores_in_order(platform), part).size()));
}

void apply_binding(Platform& platform, const Binding& binding) {
  if (platform.slot_places.empty() || (!binding.mapped_to && binding.cores_per_rank == 1)) return;
  const std::vector<SlotPlace> cores = cores_in_order(platform);
  const HostPart mapped_to = binding.mapped_to.value_or(mapping_of(platform));
  const bool fills = mapped_to == HostPart::Core || binding.cores_per_rank > 1;
  const HostPart bound_to = fills ? HostPart::Core : binding.bound_to.value_or(HostPart::Core);
  std::vector<std::vector<SlotPlace>> parts;
  for (const CorePlaces part : divide_into(cores, mapped_to))
    parts.push_back(places_within(part, bound_to, binding.cores_per_rank));
  // Ranks that are wider than a part cannot take the parts in turn.
  if (parts.size() * binding.cores_per_rank > cores.size())
    parts = {places_within(cores, HostPart::Core, binding.cores_per_rank)};

  const bool in_blocks = binding.ranks_per_part > 0 && !binding.alternates && mapped_to != HostPart::Core;
  const std::size_t block = in_blocks ? (binding.ranks_per_part - 1) / platform.ranks_per_core + 1 : 1;
  const std::size_t slots = in_blocks && parts.size() > 1 ? block * parts.size() : cores.size();
  platform.slot_places.clear();
  for (std::size_t slot = 0; slot < slots; ++slot) {
    const std::vector<SlotPlace>& part = parts[slot / block % parts.size()];
    platform.slot_places.push_back(part[(slot / block / parts.size() * block + slot % block) % part.size()]);
  }
}

}  // namespace emu
