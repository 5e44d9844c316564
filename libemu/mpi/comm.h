// Communicators. What the members have in common exists once, in a Context; each member has a small Comm.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "libemu/base/pool.h"
#include "libemu/base/ref.h"
#include "libemu/mpi/group.h"
#include "libemu/mpi/mailbox.h"

namespace emu::mpi {

class Agenda;
class Job;

// Messages inside collectives and partitioned ones travel apart, where the program's wildcards cannot catch
// them.
enum class Channel : char { User, Collective, Partitioned };

class Context : public std::enable_shared_from_this<Context> {
 public:
  Context(Job& job, std::shared_ptr<const Group> group) : job(job), group(std::move(group)) {}

  Mailbox& mailbox(Channel channel, int rank) {
    std::vector<Mailbox>& mailboxes = mailboxes_[static_cast<int>(channel)];
    if (mailboxes.empty()) [[unlikely]]
      open(mailboxes);
    return mailboxes[rank];
  }

  // Gives all `attendees` of one collective call the same T, made for the first to come. Sharing a table
  // this way, and sending hollow messages for the timing, avoids a copy of it for each rank.
  template <typename T>
  std::shared_ptr<T> meet(std::int64_t key, int attendees, int tag = 0) {
    Meeting& meeting = meetings_[{key, tag}];
    if (!meeting.shared) meeting = {std::make_shared<T>(), attendees};
    auto shared = std::static_pointer_cast<T>(meeting.shared);
    if (--meeting.awaited == 0) meetings_.erase({key, tag});
    return shared;
  }

  Job& job;
  const std::shared_ptr<const Group> group;
  std::shared_ptr<Agenda> agenda;  // of the collective calls that some members have made, and others not yet

 private:
  struct Meeting {
    std::shared_ptr<void> shared;
    int awaited = 0;
  };

  void open(std::vector<Mailbox>& mailboxes);

  std::array<std::vector<Mailbox>, 3> mailboxes_;
  std::map<std::pair<std::int64_t, int>, Meeting> meetings_;
};

struct Comm;
struct Layout;
void recycle(Comm& comm);

struct alignas(64) Comm {
  std::int32_t references = 0;
  std::uint32_t pool_index = 0;
  int rank = 0;
  int size = 0;
  int peers = 0;  // how many ranks it can address: `size`, or that of the remote group
  int world_rank = 0;
  HostId host = 0;
  std::uint32_t collectives_started = 0;
  std::shared_ptr<Context> local;
  std::shared_ptr<Context> remote;  // the same as `local`, but in an intercommunicator

  Ref<Comm> local_side;        // of an intercommunicator: an intracommunicator over its local group
  bool is_first_side = false;  // true on exactly one side of an intercommunicator
  std::uint8_t bindings_hints = 0;
  int bindings_session = 0;
  std::shared_ptr<const Layout> layout;  // its virtual topology, if it has one

  Job& job() const { return local->job; }
  bool is_inter() const { return local != remote; }
  int members() const { return size + (is_inter() ? peers : 0); }
};

Ref<Comm> make_comm(const std::shared_ptr<Context>& context, int rank);

extern Pool<Comm>& comm_pool;

// Null unless this is the index of a live communicator.
inline Comm* find_comm(std::uint32_t index) {
  Comm* comm = comm_pool.find(index);
  return comm && comm->references > 0 ? comm : nullptr;
}

// "MPI_COMM_WORLD", or "a communicator of 4 ranks".
std::string describe(const Comm& comm);

}  // namespace emu::mpi
