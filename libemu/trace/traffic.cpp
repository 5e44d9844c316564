#include "libemu/trace/traffic.h"

#include <algorithm>

#include "libemu/mpi/p2p/request.h"
#include "libemu/net/carrier.h"

namespace emu::trace {
namespace {

constexpr int kLongestSide = 256;
// A delay below this share of the clock is rounding.
constexpr double kRounding = 1e-13;

}  // namespace

TrafficRecorder::TrafficRecorder(const Engine& engine, Timeline& timeline, RankTimes& times)
    : engine_(engine), timeline_(timeline), times_(times) {
  const auto ranks = static_cast<int>(timeline.shown.size());
  matrix_.ranks_per_cell = (ranks + kLongestSide - 1) / kLongestSide;
  matrix_.side = (ranks + matrix_.ranks_per_cell - 1) / matrix_.ranks_per_cell;
  matrix_.cells.resize(matrix_.side * matrix_.side);
}

void TrafficRecorder::widen_matrix() {
  const auto ranks = static_cast<int>(timeline_.shown.size());
  int merged = 1;  // old cells along the side of a new one
  while (matrix_.ranks_per_cell * merged * kLongestSide < ranks) merged *= 2;
  Matrix wider{.ranks_per_cell = matrix_.ranks_per_cell * merged};
  wider.side = (ranks + wider.ranks_per_cell - 1) / wider.ranks_per_cell;
  wider.cells.resize(static_cast<std::size_t>(wider.side) * wider.side);
  for (int old = 0; old < std::ssize(matrix_.cells); ++old) {
    Matrix::Cell& cell = wider.cells[old / matrix_.side / merged * wider.side + old % matrix_.side / merged];
    cell.messages += matrix_.cells[old].messages;
    cell.bytes += matrix_.cells[old].bytes;
  }
  matrix_ = std::move(wider);
}

void TrafficRecorder::departed(const Transfer& transfer, int from, int to, Bytes size, Seconds start) {
  Flight& flight = flights_[&transfer];
  flight.crossings.clear();
  flight = {true, from, to, size, start, engine_.now(), 0, 0, std::move(flight.crossings)};
  Matrix::Cell& cell =
      matrix_.cells[from / matrix_.ranks_per_cell * matrix_.side + to / matrix_.ranks_per_cell];
  ++cell.messages;
  cell.bytes += size;
}

TrafficRecorder::Flight& TrafficRecorder::flight_of(const Transfer& transfer) {
  const auto stand_in = stand_ins_.find(&transfer);
  return stand_in != stand_ins_.end() ? *stand_in->second : flights_.at(&transfer);
}

void TrafficRecorder::throttled(const Transfer& transfer, const Transfer& stand_in, Seconds until) {
  Flight& flight = flight_of(transfer);
  flight.arrival_if_alone = std::max(flight.arrival_if_alone, until);
  stand_ins_[&stand_in] = &flight;
}

void TrafficRecorder::routed(const Shipment& shipment, const Route& route, Seconds latency,
                             const Paths& paths) {
  paths_ = &paths;
  Flight& flight = flight_of(*shipment.transfer);
  ++flight.routes;
  const Seconds alone =
      shipment.end_of_latency(latency, flight.known_at) + shipment.bytes / paths.narrowest(route);
  flight.arrival_if_alone = std::max(flight.arrival_if_alone, alone);
  // A ceiling is no link of the machine.
  for (const Hop& hop : route.hops().first(route.hops().size() - paths.is_private(route))) {
    if (hop.link >= links_.size()) links_.resize(hop.link + 1);
    Link& link = links_[hop.link];
    const Seconds work = shipment.bytes / paths.capacity(hop.link);
    flight.crossings.push_back({hop.link, work, link.done});
    link.given += work;
  }
}

const TrafficRecorder::Flight& TrafficRecorder::land(const Transfer& transfer) {
  Flight& flight = flights_.at(&transfer);
  const Seconds now = engine_.now();
  flight.travelling = false;
  timeline_.add_message(flight.from, flight.to, flight.size, flight.start, now);
  ++contention_.messages;
  contention_.transfer += now - flight.start;

  if (const Seconds delay = now - flight.arrival_if_alone;
      !flight.crossings.empty() && delay > kRounding * now) {
    ++contention_.delayed_messages;
    contention_.delay += delay;
    const auto work_meanwhile = [&](const Crossing& at) { return links_[at.link].given - at.done_before; };
    links_[std::ranges::max(flight.crossings, {}, work_meanwhile).link].delay += delay;
  }
  for (const Crossing& crossing : flight.crossings) {
    links_[crossing.link].bytes += flight.size / flight.routes;
    links_[crossing.link].done += crossing.work;
  }
  return flight;
}

void TrafficRecorder::arrived(const Transfer& transfer, const mpi::Request* send,
                              const mpi::Request* receive) {
  const Flight& flight = land(transfer);
  for (const mpi::Request* request : {send, receive})
    if (request) times_.on_wire(request->owner, flight.start, engine_.now(), request);
}

void TrafficRecorder::arrived_one_sided(const Transfer& transfer) {
  const Flight& flight = land(transfer);
  for (const int rank : {flight.from, flight.to}) times_.on_wire(rank, flight.start, engine_.now(), nullptr);
}

void TrafficRecorder::cut_off(Seconds time) {
  std::vector<std::pair<int, Seconds>> ends;
  for (const auto& [transfer, flight] : flights_)
    if (flight.travelling && flight.start < time)
      for (const int rank : {flight.from, flight.to}) ends.emplace_back(rank, flight.start);
  // The table's order depends on addresses.
  std::ranges::sort(ends);
  for (const auto& [rank, start] : ends) times_.on_wire(rank, start, time, nullptr);
}

std::vector<BusyLink> TrafficRecorder::busiest_links(std::size_t most, const Platform& platform) const {
  std::vector<LinkId> used;
  for (LinkId link = 0; link < links_.size(); ++link)
    if (links_[link].done > 0) used.push_back(link);
  std::ranges::stable_sort(used, std::greater(), [&](LinkId link) { return links_[link].done; });
  // A link that is congested in short bursts can cause most of the delay and be idle on the whole.
  const auto others = used.begin() + static_cast<std::ptrdiff_t>(std::min(most, used.size()));
  std::ranges::stable_sort(others, used.end(), std::greater(),
                           [&](LinkId link) { return links_[link].delay; });
  used.erase(std::find_if(others, used.end(), [&](LinkId link) { return links_[link].delay == 0; }),
             used.end());
  used.resize(std::min(2 * most, used.size()));
  std::vector<BusyLink> busiest;
  busiest.reserve(used.size());
  for (const LinkId link : used)
    busiest.push_back(
        {paths_->name_of(link, platform), links_[link].bytes, links_[link].done, links_[link].delay});
  return busiest;
}

}  // namespace emu::trace
