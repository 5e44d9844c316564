// Flows in flat arrays, whose max-min rates are computed all at once and from scratch.
//
// That is the cheaper way when most rates have changed. Between two solutions the table can estimate the
// rate of a newcomer from the loads of its links, without touching any other flow.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "libemu/net/max_min.h"

namespace emu {

class FlowTable {
 public:
  struct Row {
    std::uint32_t first_hop = 0;
    std::uint32_t hops = 0;  // 0 once the flow is removed
    double weight = 1;
    BytesPerSecond rate = 0;
  };

  // `links` only gives the capacities.
  explicit FlowTable(const MaxMin& links) : capacities_(links) {}

  // Returns the flow's row, which is the last.
  std::uint32_t add(const Route& route, double weight);
  void remove(std::uint32_t row);
  void clear();

  BytesPerSecond rate(std::uint32_t row) const { return rows_[row].rate; }
  std::size_t flows() const { return flows_; }

  // Gives a rate to each flow from that row on: on each link, its part of what is idle, or an even share.
  void estimate_from(std::uint32_t first_row);

  // Closes the gaps of removed flows, keeping the order of the rows, and gives every flow its exact rate.
  void solve();

 private:
  struct Link {
    BytesPerSecond capacity = 0;
    BytesPerSecond idle = 0;
    double weight = 0;      // of its flows
    double new_weight = 0;  // of those that have no rate yet
    LinkId id = 0;
    std::uint32_t flows = 0;
    std::uint32_t end = 0;  // of its rows in crossings_

    // What rounding leaves of a weight is no flow.
    bool has_rising_flows() const { return new_weight > weight * 1e-12; }
    double level() const { return idle / new_weight; }
  };

  struct Candidate {
    double level;
    std::uint32_t link;

    bool operator>(const Candidate& other) const {
      return level != other.level ? level > other.level : link > other.link;
    }
  };

  std::span<std::uint32_t> hops_of(const Row& row) { return {hops_.data() + row.first_hop, row.hops}; }
  std::uint32_t place_of(LinkId link);
  void compact();
  void list_crossings();
  void file(std::uint32_t place, int open_shelf);
  std::size_t fill(const Link& link, double level);

  const MaxMin& capacities_;
  std::vector<Row> rows_;
  std::vector<std::uint32_t> hops_;  // places in links_
  std::size_t flows_ = 0;

  std::vector<Link> links_;            // those in use, and some that were
  std::vector<std::uint32_t> places_;  // by LinkId: one more than its place in links_, or 0
  std::vector<std::uint32_t> spare_places_;

  std::vector<std::uint32_t> crossings_;  // the rows on each link
  static constexpr int kShelves = 1024;
  std::array<std::vector<std::uint32_t>, kShelves> shelves_;
  int lowest_shelf_ = 0;  // the leading bits of the levels on shelf 0
  int highest_shelf_ = -1;
  std::vector<Candidate> heap_;  // the links of the open shelf
};

}  // namespace emu
