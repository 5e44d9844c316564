// The longest chain of causes that leads to each actor and each message, by call site.
//
// Chains share their past, so they form a tree. A step goes when no chain leads through it, and stretches
// with no fork are folded into sums, so the tree does not grow with the length of the run.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "libemu/base/quantities.h"
#include "libemu/base/ref.h"

namespace emu::analysis {

enum Part : int {
  Computation,
  MemoryContention,
  Overheads,
  Latency,
  Bandwidth,
  NetworkContention,
  WithinHosts,
  Other,
  PartCount,
};

struct Shares {
  std::array<Seconds, PartCount> seconds{};
  std::uint64_t messages = 0;

  Seconds total() const;
  Shares& operator+=(const Shares& other);
};

struct SiteShares {
  int site = 0;
  Shares shares;
};

// The path leaves one rank, and goes on with another or the same.
struct Hop {
  int from = 0;
  int to = 0;
  Seconds left = 0;
  Seconds reached = 0;
};

// The part of the run in which hops are kept. It is empty by default.
struct Window {
  Seconds from = kInfinity;
  Seconds until = 0;
};

struct History {
  std::vector<SiteShares> sites;
  std::vector<Hop> hops;  // oldest first, and at most kMostHops
};

constexpr std::size_t kMostHops = 250'000;

struct Step {
  Ref<Step> before;
  std::int32_t references = 0;
  int site = 0;
  Shares shares;
  std::unique_ptr<History> folded;  // what came between `before` and this; a hop is kept here too
  bool is_inner = false;
};

void recycle(Step& step);

class Path {
 public:
  // Where to add what happens next at that site.
  Shares& end_at(int site) {
    if (site != site_) close_step(site);
    return shares_;
  }

  void note(const Hop& hop);

  History history() const;
  void drop_steps() { last_ = nullptr; }

 private:
  void close_step(int next_site);

  Ref<Step> last_;
  // What follows that step. A rank often stays at one site for many messages.
  int site_ = 0;
  Shares shares_;
};

}  // namespace emu::analysis
