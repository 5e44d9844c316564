#include "libemu/net/flow_table.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace emu {
namespace {

// Ties get the very same level, so that like flows end in one instant.
constexpr double kTieMargin = 1 + 1e-9;
constexpr std::uint32_t kPrefetchDistance = 8;

// The exponent and five more bits, so 32 steps for each doubling.
int leading_bits(double level) { return static_cast<int>(std::bit_cast<std::int64_t>(level) >> 47); }

}  // namespace

std::uint32_t FlowTable::place_of(LinkId link) {
  if (link >= places_.size()) places_.resize(capacities_.link_count());
  if (places_[link] != 0) return places_[link] - 1;
  if (spare_places_.empty()) {
    spare_places_.push_back(links_.size());
    links_.emplace_back();
  }
  const std::uint32_t place = spare_places_.back();
  spare_places_.pop_back();
  places_[link] = place + 1;
  links_[place] = {.capacity = capacities_.capacity(link), .idle = capacities_.capacity(link), .id = link};
  return place;
}

std::uint32_t FlowTable::add(const Route& route, double weight) {
  rows_.push_back(
      {static_cast<std::uint32_t>(hops_.size()), static_cast<std::uint32_t>(route.hops().size()), weight});
  for (const Hop& hop : route.hops()) {
    hops_.push_back(place_of(hop.link));
    Link& link = links_[hops_.back()];
    ++link.flows;
    link.weight += weight;
    link.new_weight += weight;
  }
  ++flows_;
  return rows_.size() - 1;
}

void FlowTable::remove(std::uint32_t row) {
  Row& flow = rows_[row];
  for (const std::uint32_t place : hops_of(flow)) {
    Link& link = links_[place];
    link.weight -= flow.weight;
    link.idle += flow.rate;
    if (--link.flows > 0) continue;
    places_[link.id] = 0;
    spare_places_.push_back(place);
  }
  flow.hops = 0;
  --flows_;
}

void FlowTable::clear() {
  for (const Link& link : links_) places_[link.id] = 0;
  links_.clear();
  spare_places_.clear();
  rows_.clear();
  hops_.clear();
  flows_ = 0;
}

void FlowTable::estimate_from(std::uint32_t first_row) {
  const std::span<Row> newcomers = std::span(rows_).subspan(first_row);
  for (Row& flow : newcomers) {
    double level = kInfinity;
    for (const std::uint32_t place : hops_of(flow)) {
      const Link& link = links_[place];
      level = std::min(level, std::max(link.idle / link.new_weight, link.capacity / link.weight));
    }
    flow.rate = level * flow.weight;
  }
  for (const Row& flow : newcomers) {
    for (const std::uint32_t place : hops_of(flow)) {
      links_[place].idle -= flow.rate;
      links_[place].new_weight = 0;
    }
  }
}

void FlowTable::compact() {
  std::size_t kept_rows = 0;
  std::uint32_t kept_hops = 0;
  for (const Row flow : rows_) {
    if (flow.hops == 0) continue;
    rows_[kept_rows++] = {kept_hops, flow.hops, flow.weight};
    for (const std::uint32_t place : hops_of(flow)) hops_[kept_hops++] = place;
  }
  rows_.resize(kept_rows);
  hops_.resize(kept_hops);
}

void FlowTable::list_crossings() {
  std::uint32_t listed = 0;
  for (Link& link : links_) {
    link.end = listed;
    listed += link.flows;
    link.idle = link.capacity;
    link.weight = 0;
  }
  crossings_.resize(listed);
  for (std::uint32_t row = 0; row < rows_.size(); ++row) {
    for (const std::uint32_t place : hops_of(rows_[row])) {
      crossings_[links_[place].end++] = row;
      links_[place].weight += rows_[row].weight;
    }
  }
}

// All levels rise together. The link that fills first stops its flows, which leaves more for the others.
//
// Most links never fill, as their flows stop elsewhere. So they wait unsorted on shelves of like levels, and
// only those of the lowest shelf that still have rising flows are put in order.
void FlowTable::solve() {
  compact();
  list_crossings();
  double lowest = kInfinity;
  for (Link& link : links_) {
    link.new_weight = link.weight;
    if (link.flows > 0) lowest = std::min(lowest, link.capacity / link.weight);
  }
  lowest_shelf_ = leading_bits(lowest);
  for (std::uint32_t place = 0; place < links_.size(); ++place)
    if (links_[place].flows > 0) file(place, -1);

  double present = 0;
  std::size_t rising = flows_;
  for (int shelf = 0; shelf <= highest_shelf_; ++shelf) {
    if (rising > 0)
      for (const std::uint32_t place : shelves_[shelf]) file(place, shelf);
    shelves_[shelf].clear();
    while (!heap_.empty()) {
      std::ranges::pop_heap(heap_, std::greater());
      const Candidate candidate = heap_.back();
      heap_.pop_back();
      const Link& link = links_[candidate.link];
      if (!link.has_rising_flows()) continue;
      if (link.level() > candidate.level * kTieMargin) {
        file(candidate.link, shelf);
        continue;
      }
      if (link.level() > present * kTieMargin) present = link.level();
      rising -= fill(link, present);
    }
  }
  highest_shelf_ = -1;
  for (Link& link : links_) link.new_weight = 0;
}

[[gnu::always_inline]] inline void FlowTable::file(std::uint32_t place, int open_shelf) {
  const Link& link = links_[place];
  if (!link.has_rising_flows()) return;
  const double level = link.level();
  const int shelf = std::clamp(leading_bits(level) - lowest_shelf_, 0, kShelves - 1);
  if (shelf > open_shelf) {
    shelves_[shelf].push_back(place);
    highest_shelf_ = std::max(highest_shelf_, shelf);
  } else {
    heap_.push_back({level, place});
    std::ranges::push_heap(heap_, std::greater());
  }
}

std::size_t FlowTable::fill(const Link& link, double level) {
  std::size_t stopped = 0;
  for (std::uint32_t i = link.end - link.flows; i < link.end; ++i) {
    if (i + kPrefetchDistance < link.end) prefetch(&rows_[crossings_[i + kPrefetchDistance]]);
    if (i + kPrefetchDistance / 2 < link.end)
      prefetch(&hops_[rows_[crossings_[i + kPrefetchDistance / 2]].first_hop]);
    Row& flow = rows_[crossings_[i]];
    if (flow.rate != 0) continue;
    flow.rate = level * flow.weight;
    ++stopped;
    for (const std::uint32_t place : hops_of(flow)) {
      links_[place].idle -= flow.rate;
      links_[place].new_weight -= flow.weight;
    }
  }
  return stopped;
}

}  // namespace emu
