#include "libemu/mpi/p2p/request_set.h"

#include <bit>

namespace emu::mpi {
namespace {

constexpr int kPlacesPerWord = 64;

struct Membership {
  RequestSet* set;
  int place;
};

// By index in the pool: a request has no room for it.
std::vector<Membership>& memberships = *new std::vector<Membership>;

std::uint64_t bit_of(int place) { return std::uint64_t{1} << place % kPlacesPerWord; }

}  // namespace

void RequestSet::resize(int size) {
  for (int place = size; place < this->size(); ++place) take_out(place);
  members_.resize(size);
  done_.resize((size + kPlacesPerWord - 1) / kPlacesPerWord);
}

void RequestSet::take_out(int place) {
  Request* request = std::exchange(members_[place], nullptr);
  if (!request) return;
  request->is_in_set = false;
  std::uint64_t& word = done_[place / kPlacesPerWord];
  pending_ -= (word & bit_of(place)) == 0;
  word &= ~bit_of(place);
}

void RequestSet::mark_done(int place) {
  std::uint64_t& word = done_[place / kPlacesPerWord];
  pending_ -= (word & bit_of(place)) == 0;
  word |= bit_of(place);
}

void RequestSet::put(int place, Request* request) {
  take_out(place);
  if (!request) return;
  if (request->is_in_set) leave_set(*request);
  if (request->pool_index >= memberships.size()) memberships.resize(2 * request->pool_index + 1);
  memberships[request->pool_index] = {this, place};
  members_[place] = request;
  request->is_in_set = true;
  ++pending_;
  if (request->done) mark_done(place);
}

int RequestSet::next_done(int from) const {
  std::uint64_t wanted = -bit_of(from);
  for (int word = from / kPlacesPerWord; word < std::ssize(done_); ++word, wanted = -1)
    if (const std::uint64_t bits = done_[word] & wanted)
      return word * kPlacesPerWord + std::countr_zero(bits);
  return kNone;
}

void RequestSet::wait_for_any(Job& job) {
  // Which ones are done depends on the time of asking.
  job.make_progress();
  waiter_ = job.engine.current();
  while (next_done() == kNone) job.await();
  waiter_ = nullptr;
}

void leave_set(Request& request) {
  const auto [set, place] = memberships[request.pool_index];
  set->take_out(place);
  set->vacated.push_back(place);
}

Fiber* note_done_in_set(Request& request) {
  const auto [set, place] = memberships[request.pool_index];
  set->mark_done(place);
  return waiter_of(request);
}

Fiber* waiter_of(const Request& request) {
  return request.waiter || !request.is_in_set ? request.waiter : memberships[request.pool_index].set->waiter_;
}

}  // namespace emu::mpi
