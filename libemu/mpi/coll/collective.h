// One rank's part in one collective call. Algorithms are plain blocking code over these messages, so they
// contend for the network like any others.
#pragma once

#include <vector>

#include "libemu/mpi/datatype/op.h"
#include "libemu/mpi/p2p/messages.h"

namespace emu::mpi {

class Collective {
 public:
  // All members start their collectives in the same order, so counting them gives each its own tag.
  explicit Collective(Comm& comm)
      : Collective(comm, static_cast<int>(comm.collectives_started++ & INT32_MAX)) {}
  Collective(Comm& comm, int tag) : comm(comm), rank(comm.rank), size(comm.size), tag(tag) {}

  // The part of a call on an intercommunicator that stays within the rank's group. Its tag is negative, so
  // that it cannot meet a call that was started on the local side itself.
  Collective local_side() const { return {*comm.local_side, INT32_MIN + tag % INT32_MAX}; }

  // Ranks around the ring, for a distance from 0 to `size`.
  int after(int distance) const { return rank + distance < size ? rank + distance : rank + distance - size; }
  int before(int distance) const { return rank >= distance ? rank - distance : rank - distance + size; }

  void send(const Buffer& buffer, int to);
  void receive(const Buffer& buffer, int from);
  void exchange(const Buffer& outgoing, int to, const Buffer& incoming, int from);

  // Local work. A copy takes no simulated time, and an operation only what it charges itself.
  void copy(const Buffer& to, const Buffer& from);
  void combine(const Op& op, const Buffer& operand, const Buffer& accumulator);

  Comm& comm;
  const int rank;
  const int size;
  const int tag;

 private:
  friend class Batch;
  Address address(int peer) const { return {comm, peer, tag, Channel::Collective}; }
};

// Messages of a collective that are in flight together.
class Batch {
 public:
  explicit Batch(Collective& call) : call_(call) {}

  void send(const Buffer& buffer, int to);
  void receive(const Buffer& buffer, int from);

  // Waits for them all, and leaves the batch empty.
  void finish();

 private:
  Collective& call_;
  std::vector<Request*> requests_;
};

}  // namespace emu::mpi
