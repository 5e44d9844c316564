// The two long broadcasts, as schedules. They are half of the messages of a large grid.
//
// A binomial tree gives each member one piece of the panel, and the pieces then roll round the ring. Nothing
// needs the panel's contents, since every rank can draw the pivots.
#include <bit>

#include "libemu/mpi/p2p/backlog.h"
#include "libemu/mpi/p2p/schedule.h"
#include "preload/core/observer.h"
#include "preload/profiles/hpl/parts.h"
#include "preload/profiles/hpl/schedules.h"

namespace emu::shim::hpl {
namespace {

enum class Variant : char { Plain, Modified };  // the second first gives the whole panel to the next column

constexpr int kComplete = 1;  // HPL_SUCCESS

// One rank's rounds. Places count from the root, without the column that is served first.
class LongBroadcast {
 public:
  // In doubles.
  struct Piece {
    int first = 0;
    int length = -1;  // for no message

    bool exists() const { return length >= 0; }
    Bytes size() const { return length * Bytes{sizeof(double)}; }
  };
  struct Round {
    int peer;
    Piece sent, received;
  };

  LongBroadcast(const Panel& panel, Variant variant)
      : comm(communicator_along(Line::Row, panel.grid)),
        root_(panel.shape().owner_column),
        served_first_(variant == Variant::Modified),
        members_(comm.size - served_first_),
        distance_((comm.rank - root_ + comm.size) % comm.size),
        place_(std::max(distance_ - served_first_, 0)),
        length_(panel.shape().broadcast_length),
        each_(std::max(length_ / members_, 1)),
        bit_(static_cast<int>(std::bit_floor<unsigned>(members_ - 1))),
        is_to_begin_(served_first_ && distance_ <= 1) {
    if (!served_first_ || distance_ != 1) return;
    bit_ = 0;
    turn_ = members_;
  }

  mpi::Comm& comm;

  std::optional<Round> next() {
    if (std::exchange(is_to_begin_, false))
      return distance_ == 0 ? Round{(root_ + 1) % comm.size, {0, length_}, {}}
                            : Round{root_, {}, {0, length_}};
    while (const int bit = std::exchange(bit_, bit_ / 2)) {
      const int other = place_ ^ bit, upper = place_ | bit;
      if (place_ % bit != 0 || other >= members_) continue;
      return place_ & bit ? Round{rank_at(other), {}, pieces(upper, bit)}
                          : Round{rank_at(other), pieces(upper, bit), {}};
    }
    if (turn_ >= members_ - 1) return std::nullopt;
    const int way = (place_ + turn_) % 2 == 0 ? 1 : -1, reach = turn_++ / 2;
    return Round{rank_at(round_ring(way)), pieces(round_ring(-way * reach), 1),
                 pieces(round_ring(way * (reach + 1)), 1)};
  }

 private:
  static int wrapped(int index, int size) {
    return index < 0 ? index + size : index >= size ? index - size : index;
  }
  int round_ring(int steps) const { return wrapped(place_ + steps, members_); }
  int rank_at(int place) const {
    return wrapped(root_ + (place == 0 ? 0 : place + served_first_), comm.size);
  }

  // The last takes what is left over.
  Piece pieces(int first, int number) const {
    const int end = first + number >= members_ ? length_ : std::min((first + number) * each_, length_);
    return {first * each_, std::max(end - first * each_, 0)};
  }

  int root_, served_first_, members_, distance_, place_, length_, each_, bit_;
  int turn_ = 0;
  bool is_to_begin_;
};

void follow_broadcast(const Panel& panel, const LongBroadcast& rounds) {
  using Posted = mpi::Schedule::Posted;
  const auto post = [rounds = rounds, data = panel.lower,
                     tag = panel.shape().tag](mpi::Schedule& schedule) mutable {
    const std::optional<LongBroadcast::Round> round = rounds.next();
    if (!round) return Posted::LastRound;
    const auto& [peer, sent, received] = *round;
    const mpi::Address address{rounds.comm, peer, tag};
    // Synchronous sends never pause, so they need no can_send().
    mpi::Request* emission = nullptr;
    schedule.actor.last_call = received.exists() ? &mpi::kStartingCall : &mpi::kWaitingCall;
    if (sent.exists())
      emission = post_send(address, mpi::hollow_buffer(sent.size(), data + sent.first),
                           mpi::SendKind::Synchronous, !received.exists());
    schedule.actor.last_call = &mpi::kWaitingCall;
    if (received.exists())
      schedule.await(&start_receive(address, mpi::hollow_buffer(received.size(), data + received.first)));
    schedule.await(emission);
    return Posted::Round;
  };
  mpi::follow_rounds(job(), post);
}

std::uint64_t digest_of(LongBroadcast rounds) {
  std::uint64_t sum = 0;
  while (const auto round = rounds.next())
    if (round->sent.exists()) sum += digest_of_send(rounds.comm, round->peer, round->sent.size());
  return sum;
}

Trial& broadcast_trial = *new Trial;
template <Variant>
int (*original_broadcast)(Panel*, int*);

template <Variant variant>
int broadcast(Panel* panel, int* outcome) {
  {
    const EmulatorScope scope;
    if (broadcast_trial.is_passed_for(*panel)) {
      const ObservedCall observed(mpi::kWaitingCall);
      follow_broadcast(*panel, {*panel, variant});
      return *outcome = kComplete;
    }
  }
  int result = 0;
  broadcast_trial.run(
      *panel, panel->grid->size, [&] { result = original_broadcast<variant>(panel, outcome); },
      [&] {
        return digest_of({*panel, variant});
      });
  return result;
}

}  // namespace

void patch_long_broadcasts(const Binary& binary) {
  using enum Variant;
  original_broadcast<Plain> = binary.wrap("HPL_bcast_blong", {"HPL_bcast"}, broadcast<Plain>);
  original_broadcast<Modified> = binary.wrap("HPL_bcast_blonM", {"HPL_bcast"}, broadcast<Modified>);
}

}  // namespace emu::shim::hpl
