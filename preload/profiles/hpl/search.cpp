// The search for pivots, as a backlog.
//
// It is nearly all of the messages of a small grid. The profile draws the pivots, so a rank needs no message
// to learn them: HPL's code runs through a panel without a stop, and leaves its kernels and exchanges behind.
#include <bit>
#include <optional>

#include "libemu/mpi/p2p/backlog.h"
#include "preload/bindings/blas/blas.h"
#include "preload/bindings/blas/blas_kernel.h"
#include "preload/core/observer.h"
#include "preload/profiles/hpl/parts.h"
#include "preload/profiles/hpl/schedules.h"

namespace emu::shim::hpl {
namespace {

constexpr int kSearchTag = 1001;
constexpr Bytes kNothing = mpi::Backlog::kNothing;

// One rank's part in each search of a panel. Places count from the grid row that holds the panel's top row.
//
// Candidates meet in a hypercube, and those of the places beyond it through a twin within it. The top row
// spreads from place 0 on the same messages, and by a binomial tree among the places beyond.
class Search {
 public:
  explicit Search(const Panel& panel);

  mpi::Comm& comm;

  std::uint64_t digest() const;
  void add_to(mpi::Backlog& backlog, int winning_grid_row, bool has_rows, const double* work) const;

 private:
  struct Step {
    int peer;
    Bytes sent, received;
    Bytes sent_from = 0, received_at = 0;  // in HPL's workspace
    // The peer's candidate is the best of the places that agree with `other` in the bits of `mask`. HPL
    // copies one that wins.
    int other = -1, mask = 0;
  };

  void add(int other, Step step) {
    step.peer = (other + top_) % comm.size;
    steps_.push_back(step);
  }
  void spread_top_row(int first, int places);

  int top_, place_;
  Bytes row_, candidate_, both_;
  std::vector<Step> steps_;
};

Search::Search(const Panel& panel)
    : comm(communicator_along(Line::Column, panel.grid)),
      top_(panel.shape().owner_row),
      place_((comm.rank - top_ + comm.size) % comm.size),
      row_(panel.shape().width * Bytes{sizeof(double)}),
      candidate_(sizeof(Candidate) + row_),
      both_(candidate_ + row_) {
  const auto cube = static_cast<int>(std::bit_floor<unsigned>(comm.size));
  const int twin = place_ ^ cube;
  if (place_ >= cube) {
    add(twin, {.sent = candidate_, .received = twin == 0 ? row_ : kNothing, .received_at = candidate_});
    spread_top_row(cube, comm.size - cube);
    add(twin, {.sent = kNothing, .received = candidate_});
    return;
  }
  if (twin < comm.size)
    add(twin, {0, place_ == 0 ? row_ : kNothing, candidate_, candidate_, both_, twin, -1});
  for (int bit = 1; bit < cube; bit *= 2) {
    const int other = place_ ^ bit;
    add(other, {0, place_ < bit ? both_ : candidate_, other < bit ? both_ : candidate_, 0, both_, other,
                (cube - 1) & -bit});
  }
  if (twin < comm.size) add(twin, {.sent = candidate_, .received = kNothing});
}

void Search::spread_top_row(int first, int places) {
  const int own = place_ - first;
  for (auto bit = static_cast<int>(std::bit_floor<unsigned>(places - 1)); bit > 0; bit /= 2) {
    if (own % bit != 0 || (own ^ bit) >= places) continue;
    add(first + (own ^ bit),
        {0, own & bit ? kNothing : row_, own & bit ? row_ : kNothing, candidate_, candidate_});
  }
}

std::uint64_t Search::digest() const {
  std::uint64_t sum = 0;
  for (const Step& step : steps_)
    if (step.sent != kNothing) sum += digest_of_send(comm, step.peer, step.sent);
  return sum;
}

BlasKernel* dcopy = nullptr;

void charge_copy(Bytes size) {
  if (!dcopy->is_free()) dcopy->charge({1, size / Bytes{sizeof(double)}});
}

void Search::add_to(mpi::Backlog& backlog, int winning_grid_row, bool has_rows, const double* work) const {
  const int winner = winning_grid_row - top_ + (winning_grid_row < top_ ? comm.size : 0);
  if (has_rows) charge_copy(row_);
  if (has_rows && place_ == 0) charge_copy(row_);
  for (const Step& step : steps_) {
    backlog.add(mpi::Backlog::Exchange{step.peer, step.sent, step.received,
                                       mpi::displace(work, step.sent_from),
                                       mpi::displace(work, step.received_at)});
    if (step.other >= 0 && ((winner ^ step.other) & step.mask) == 0)
      charge_copy(step.received);
    else if (step.received == both_)
      charge_copy(row_);
  }
}

// It lives on the stack of a rank that is factorising a panel.
struct Deferral final : mpi::Backlog {
  explicit Deferral(const Search& search) : Backlog(search.comm, kSearchTag), search(search) {}
  const Search& search;
};

Trial& search_trial = *new Trial;
void (*original_pdmxswp)(const Panel*, int, int, int, Candidate*);

void pdmxswp(const Panel* panel, int rows, int skipped_rows, int column, Candidate* best) {
  const auto* deferral = static_cast<Deferral*>(job().backlog);
  if (!deferral) return original_pdmxswp(panel, rows, skipped_rows, column, best);
  const EmulatorScope scope;
  const int pivot = draw_pivot(panel->shape().first_row + column, panel->matrix->order);
  const int owner = BlockCyclic{panel->shape().block, panel->grid->rows}.owner(pivot);
  *best = {1, 0, static_cast<double>(pivot), static_cast<double>(owner)};
  panel->pivots[column] = pivot;
  deferral->search.add_to(*job().backlog, owner, rows > 0, &best->value);
}

}  // namespace

void factorise(Panel* panel, void (*original)(Panel*)) {
  if (!original_pdmxswp) return original(panel);
  std::optional<EmulatorScope> scope(std::in_place);
  const Search search(*panel);
  if (!search_trial.is_passed_for(*panel)) {
    scope.reset();
    return search_trial.run(
        *panel, panel->grid->rows, [&] { original(panel); },
        [&] { return search.digest() * panel->shape().width; });
  }
  const ObservedCall observed(mpi::kWaitingCall);
  Deferral deferral(search);
  deferral.begin();
  {
    const ApplicationScope hpl;
    original(panel);
  }
  deferral.end();
}

void patch_search(const Binary& binary) {
  dcopy = &blas_kernel("dcopy");
  original_pdmxswp = binary.wrap(
      "HPL_pdmxswp",
      {"HPL_pdpancrN", "HPL_pdpancrT", "HPL_pdpanllN", "HPL_pdpanllT", "HPL_pdpanrlN", "HPL_pdpanrlT"},
      pdmxswp);
}

}  // namespace emu::shim::hpl
