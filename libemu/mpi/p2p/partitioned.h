// Partitioned communication. In MPICH the whole buffer travels as one standard message.
//
// The sender announces itself once. For each start after that, the receiver sends a clearance. The message
// leaves when all partitions are ready and the sender's library has seen the clearance. Announcements and
// clearances are envelopes, which a library sees only when it makes progress.
//
// Open MPI needs such a handshake only once, so only its first round is timed that way. From then on each of
// the sender's partitions is a standard message, a piece, which leaves when it is ready.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "libemu/mpi/p2p/messages.h"

namespace emu::mpi {

// One end. It is matched for good with the other rank's, in the order in which they are made.
class Partitioned : public std::enable_shared_from_this<Partitioned> {
 public:
  enum class Role : char { Sender, Receiver };

  // What a report says of a started end whose message has not left.
  struct Stall {
    Role role;
    int tag;
    std::string reason;
  };

  // The address has no wildcard. `whole` covers all the partitions.
  Partitioned(Role role, const Address& address, const Buffer& whole, int partitions, bool prefers_pieces);
  ~Partitioned();
  Partitioned(const Partitioned&) = delete;
  Partitioned& operator=(const Partitioned&) = delete;

  Role role() const { return role_; }

  // Raises an error if there is no such partition.
  void check(int partition) const;

  Request& start();

  // For a sender that has been started.
  void mark_ready(int partition);

  // For a receiver that has been started, and is not complete.
  bool has_arrived_early(int partition) const;

  static std::unordered_map<const Request*, Stall> stalls();

 private:
  struct Link;

  static std::shared_ptr<Link> link_for(Role role, const Address& address);
  static int take_tags(int count);
  Address on_link(int piece = 0) const;
  Buffer piece(int number) const;
  Request& start_receiving();
  void send_when_cleared();
  Request& transmit();
  void choose_pieces(const Buffer& received);
  void complete_after_pieces(Request& request, const Status& status);
  std::string why_stalled() const;

  const Role role_;
  const Ref<Comm> comm_;
  const int peer_;
  const int tag_;
  const Buffer whole_;
  const Ref<Datatype> type_;
  const int partitions_;
  const bool prefers_pieces_;
  std::vector<Request*> pieces_;  // null unless it has been posted and not yet finished
  std::shared_ptr<Link> link_;    // null if the peer is nobody

  // Of a sender.
  Request* request_ = nullptr;  // from the start until the message leaves, or its pieces have
  std::vector<bool> is_ready_;
  int unready_ = 0;
  Seconds ready_at_ = 0;
};

}  // namespace emu::mpi
