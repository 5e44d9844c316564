// One rank's part in one collective call. Algorithms are plain blocking code over these messages, so they
// contend for the network like any others.
#pragma once

#include "libemu/mpi/datatype/op.h"
#include "libemu/mpi/p2p/messages.h"

namespace emu::mpi {

class Collective {
 public:
  // All members start their collectives in the same order, so counting them gives each its own tag.
  explicit Collective(Comm& comm)
      : comm(comm),
        rank(comm.rank),
        size(comm.size),
        tag(static_cast<int>(comm.collectives_started++ & INT32_MAX)) {}

  // Ranks around the ring, for a distance from 0 to `size`.
  int after(int distance) const { return rank + distance < size ? rank + distance : rank + distance - size; }
  int before(int distance) const { return rank >= distance ? rank - distance : rank - distance + size; }

  void send(const Buffer& buffer, int to);
  void receive(const Buffer& buffer, int from);
  void exchange(const Buffer& outgoing, int to, const Buffer& incoming, int from);

  // Local work, which takes no simulated time.
  void copy(const Buffer& to, const Buffer& from);
  void combine(const Op& op, const Buffer& operand, const Buffer& accumulator);

  Comm& comm;
  const int rank;
  const int size;
  const int tag;

 private:
  Address address(int peer) const { return {comm, peer, tag, Channel::Collective}; }
};

}  // namespace emu::mpi
