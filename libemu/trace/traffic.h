// Follows messages across the network: who sent what to whom, over which links, and how late it came.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "libemu/mpi/observer.h"
#include "libemu/net/route.h"
#include "libemu/trace/rank_times.h"

namespace emu {
class Engine;
struct Platform;
}  // namespace emu

namespace emu::trace {

struct Matrix {
  struct Cell {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  int ranks_per_cell = 1;
  int side = 0;
  std::vector<Cell> cells;  // row after row
};

struct Contention {
  std::uint64_t messages = 0;
  std::uint64_t delayed_messages = 0;
  Seconds delay = 0;
  Seconds transfer = 0;
};

struct BusyLink {
  std::string name;
  std::uint64_t bytes = 0;
  Seconds busy = 0;  // at its full rate
  Seconds delay = 0;
};

class TrafficRecorder final : public mpi::MessageObserver {
 public:
  TrafficRecorder(const Engine& engine, Timeline& timeline, RankTimes& times);

  void departed(const Transfer& transfer, int from, int to, Bytes size, Seconds start) override;
  void throttled(const Transfer& transfer, const Transfer& stand_in, Seconds until) override;
  void routed(const Shipment& shipment, const Route& route, Seconds latency, const Paths& paths) override;
  void arrived(const Transfer& transfer, const mpi::Request* send, const mpi::Request* receive) override;
  void arrived_one_sided(const Transfer& transfer) override;

  // The timeline has got more ranks.
  void widen_matrix();

  // For a run that is cut short: both ends of what is still on the wire are taken to wait for it.
  void cut_off(Seconds time);

  const Matrix& matrix() const { return matrix_; }
  const Contention& contention() const { return contention_; }
  std::vector<BusyLink> busiest_links(std::size_t most, const Platform& platform) const;

 private:
  struct Link {
    std::uint64_t bytes = 0;
    Seconds given = 0;  // work, at its full rate
    Seconds done = 0;
    Seconds delay = 0;
  };

  struct Crossing {
    LinkId link;
    Seconds work;
    Seconds done_before;
  };

  // Transfers are recycled, and these with them.
  struct Flight {
    bool travelling = false;
    int from = 0;
    int to = 0;
    Bytes size = 0;
    Seconds start = 0;
    Seconds known_at = 0;
    Seconds arrival_if_alone = 0;  // only if it has crossings
    int routes = 0;                // that take equal parts of it
    std::vector<Crossing> crossings;
  };

  Flight& flight_of(const Transfer& transfer);
  const Flight& land(const Transfer& transfer);

  const Engine& engine_;
  Timeline& timeline_;
  RankTimes& times_;
  const Paths* paths_ = nullptr;
  Matrix matrix_;
  Contention contention_;
  std::vector<Link> links_;
  std::unordered_map<const Transfer*, Flight> flights_;
  std::unordered_map<const Transfer*, Flight*> stand_ins_;
};

}  // namespace emu::trace
