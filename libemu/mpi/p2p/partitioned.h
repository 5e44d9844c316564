// Partitioned communication, as MPICH does it: the whole buffer travels as one standard message.
//
// The sender announces itself once. For each start after that, the receiver sends a clearance. The message
// leaves when all partitions are ready and the sender's library has seen the clearance. Announcements and
// clearances are envelopes, which a library sees only when it makes progress.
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
  Partitioned(Role role, const Address& address, const Buffer& whole, int partitions);
  ~Partitioned();
  Partitioned(const Partitioned&) = delete;
  Partitioned& operator=(const Partitioned&) = delete;

  Role role() const { return role_; }

  // Raises an error if there is no such partition.
  void check(int partition) const;

  Request& start();

  // For a sender that has been started.
  void mark_ready(int partition);

  static std::unordered_map<const Request*, Stall> stalls();

 private:
  struct Link;

  static std::shared_ptr<Link> link_for(Role role, const Address& address);
  Address on_link() const;
  Request& start_receiving();
  void send_when_cleared();
  Request& transmit();
  std::string why_stalled() const;

  const Role role_;
  const Ref<Comm> comm_;
  const int peer_;
  const int tag_;
  const Buffer whole_;
  const Ref<Datatype> type_;
  const int partitions_;
  std::shared_ptr<Link> link_;  // null if the peer is nobody

  // Of a sender.
  Request* request_ = nullptr;  // from the start until the message leaves
  std::vector<bool> is_ready_;
  int unready_ = 0;
  Seconds ready_at_ = 0;
};

}  // namespace emu::mpi
