// One rank's part in one collective call. Algorithms are plain blocking code over these messages, so they
// contend for the network like any others.
#pragma once

#include <bit>
#include <span>

#include "libemu/mpi/coll/blocks.h"
#include "libemu/mpi/datatype/op.h"
#include "libemu/mpi/p2p/messages.h"
#include "libemu/mpi/p2p/schedule.h"

namespace emu::mpi {

class Collective {
 public:
  // All members start their collectives in the same order, so counting them gives each its own tag.
  explicit Collective(Comm& comm)
      : Collective(comm, static_cast<int>(comm.collectives_started++ & INT32_MAX)) {}
  Collective(Comm& comm, int tag)
      : comm(comm), rank(comm.rank), size(comm.size), peers(comm.peers), tag(tag) {}

  // The part of a call on an intercommunicator that stays within the rank's group. Its tag is negative, so
  // that it cannot meet a call that was started on the local side itself.
  Collective local_side() const { return {*comm.local_side, INT32_MIN + tag % INT32_MAX}; }

  // The part of a call that involves only `members`, which are numbered anew: the running rank is at `place`.
  Collective among(std::span<const int> members, int place) const { return {*this, members, place}; }
  bool is_part() const { return members_ != nullptr; }

  // Ranks around the ring, for a distance from 0 to `size`.
  int after(int distance) const { return rank + distance < size ? rank + distance : rank + distance - size; }
  int before(int distance) const { return rank >= distance ? rank - distance : rank - distance + size; }

  void send(const Buffer& buffer, int to, SendKind kind = SendKind::Standard);
  void receive(const Buffer& buffer, int from);
  void exchange(const Buffer& outgoing, int to, const Buffer& incoming, int from);

  Request& start_send(const Buffer& buffer, int to) { return mpi::start_send(address(to), buffer); }
  Request& start_receive(const Buffer& buffer, int from) { return mpi::start_receive(address(from), buffer); }

  // Local work, which takes the rank's time.
  void copy(const Buffer& to, const Buffer& from);
  void handle_blocks(int number);
  void combine(const Op& op, const Buffer& operand, const Buffer& accumulator);

  // Whether work on that buffer can be left to the engine: it stays within the caches, and so waits for
  // nobody.
  bool is_light(const Buffer& buffer) const;
  bool is_light(const Buffer& buffer, const Op& op) const { return op.predefined() && is_light(buffer); }
  // Likewise for sending or receiving it.
  bool travels_light(const Buffer& buffer) const { return buffer.type->dense || is_light(buffer); }
  // Blocks that are not regular are looked up in the program's arrays, which may be among its variables.
  bool travels_light(const Blocks& blocks) const { return blocks.regular() && travels_light(blocks.whole()); }

  Comm& comm;
  const int rank;
  const int size;
  const int peers;
  const int tag;
  std::uint32_t working_set = 0;  // as in an Address

 private:
  friend class Batch;

  Collective(const Collective& whole, std::span<const int> members, int place)
      : comm(whole.comm),
        rank(place),
        size(static_cast<int>(members.size())),
        peers(size),
        tag(whole.tag),
        working_set(whole.working_set),
        members_(members.data()) {}

  Address address(int peer) const {
    return {comm, members_ && peer != kNobody ? members_[peer] : peer, tag, Channel::Collective, working_set};
  }

  const int* members_ = nullptr;
};

[[noreturn]] void raise_too_long(Truncation message, Bytes room);

inline void check_length(const Status& status) {
  if (status.error != ErrorClass::None) raise_too_long(truncation_in(status), status.size);
}

// Messages of a collective that are in flight together.
class Batch : public Schedule {
 public:
  explicit Batch(const Collective& call) : Schedule(call.comm.job()), call(call) {}

  void send(const Buffer& buffer, int to) {
    await(post_send(call.address(to), buffer, SendKind::Standard, false));
  }
  void send_alone(const Buffer& buffer, int to) { await(post_send(call.address(to), buffer)); }
  void receive(const Buffer& buffer, int from) { await(&call.start_receive(buffer, from)); }
  void exchange(const Buffer& outgoing, int to, const Buffer& incoming, int from);

  // Waits for them all, and leaves the batch empty.
  void finish() { check_length(follow()); }

  Collective call;
};

inline int doublings_to(int size) { return std::bit_width(static_cast<unsigned>(size - 1)); }

struct Rounds {
  int count;
  bool is_light;  // as in Collective; otherwise the rank is woken for each
  int most_sends = 1;
};

// One batch after another, as a schedule. `post(batch, round)` fills each, and holds by value what it needs.
void in_rounds(const Collective& call, Rounds rounds, auto post) {
  if (rounds.count <= 0) return;
  check_length(follow_rounds<Batch>(call, [rounds, round = 0, post = std::move(post)](Batch& batch) mutable {
    if (rounds.is_light ? !batch.can_send(rounds.most_sends) : batch.is_in_engine())
      return Schedule::Posted::NeedsRank;
    post(batch, round);
    return ++round < rounds.count ? Schedule::Posted::Round : Schedule::Posted::LastRound;
  }));
}

}  // namespace emu::mpi
