#include "libemu/analysis/path.h"

#include <algorithm>
#include <numeric>

#include "libemu/base/pool.h"

namespace emu::analysis {
namespace {

// Few enough to stay in the caches.
constexpr std::int64_t kStepsBetweenFoldings = 4096;

Pool<Step>& steps = *new Pool<Step>;
std::int64_t living_steps = 0;
std::int64_t steps_at_next_folding = kStepsBetweenFoldings;

// Adds steps up, from the oldest on.
class Sum {
 public:
  void add(int site, const Shares& shares) {
    if (site >= std::ssize(places_)) places_.resize(site + 1, kNowhere);
    if (places_[site] == kNowhere) {
      places_[site] = static_cast<int>(history_.sites.size());
      history_.sites.push_back({site, {}});
    }
    history_.sites[places_[site]].shares += shares;
  }

  void add(History history) {
    for (const auto& [site, shares] : history.sites) add(site, shares);
    std::vector<Hop>& hops = history_.hops;
    if (hops.empty()) return hops.swap(history.hops);
    history.hops.resize(std::min(history.hops.size(), kMostHops - hops.size()));
    hops.insert(hops.end(), history.hops.begin(), history.hops.end());
  }

  History take() {
    for (const SiteShares& entry : history_.sites) places_[entry.site] = kNowhere;
    return std::exchange(history_, {});
  }

 private:
  static constexpr int kNowhere = -1;

  History history_;
  std::vector<int> places_;  // by site
};

void fold_into(Step& last, Sum& sum, std::vector<Step*>& chain) {
  chain.clear();
  for (Step* step = last.before.get(); step && step->is_inner; step = step->before.get())
    chain.push_back(step);
  if (chain.empty()) return;
  for (auto step = chain.rbegin(); step != chain.rend(); ++step) {
    if ((*step)->folded) sum.add(std::move(*(*step)->folded));
    sum.add((*step)->site, (*step)->shares);
  }
  if (last.folded) sum.add(std::move(*last.folded));
  last.folded = std::make_unique<History>(sum.take());
  last.before = chain.back()->before;
}

[[gnu::noinline]] void fold_steps() {
  // An inner step is held by the next one alone.
  steps.for_each([](Step& step) {
    if (step.before && step.before->references == 1) step.before->is_inner = true;
  });
  Sum sum;
  std::vector<Step*> chain;
  steps.for_each([&](Step& step) {
    if (step.references > 0 && !step.is_inner) fold_into(step, sum, chain);
  });
  steps_at_next_folding = 3 * living_steps + kStepsBetweenFoldings;
}

}  // namespace

Seconds Shares::total() const { return std::accumulate(seconds.begin(), seconds.end(), 0.0); }

Shares& Shares::operator+=(const Shares& other) {
  for (int part = 0; part < PartCount; ++part) seconds[part] += other.seconds[part];
  messages += other.messages;
  return *this;
}

// A loop, since a chain is too long for the stack.
void recycle(Step& step) {
  for (Step* next = &step; next;) {
    Step* before = next->before.leak();
    next->folded = nullptr;
    steps.release(*next);
    --living_steps;
    next = before && --before->references == 0 ? before : nullptr;
  }
}

void Path::close_step(int next_site) {
  if (++living_steps > steps_at_next_folding) [[unlikely]]
    fold_steps();
  Step& step = steps.acquire();
  step.before = std::move(last_);
  step.site = std::exchange(site_, next_site);
  step.shares = std::exchange(shares_, {});
  step.is_inner = false;
  last_ = &step;
}

void Path::note(const Hop& hop) {
  close_step(site_);
  last_->folded = std::make_unique<History>(History{.hops = {hop}});
}

History Path::history() const {
  std::vector<const Step*> chain;
  for (const Step* step = last_.get(); step; step = step->before.get()) chain.push_back(step);
  Sum sum;
  for (auto step = chain.rbegin(); step != chain.rend(); ++step) {
    if ((*step)->folded) sum.add(*(*step)->folded);
    sum.add((*step)->site, (*step)->shares);
  }
  sum.add(site_, shares_);
  return sum.take();
}

}  // namespace emu::analysis
