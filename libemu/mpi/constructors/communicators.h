// Making communicators. The constructors are collective, and send the messages that a real library's would.
// They return null to a rank that is left out.
#pragma once

#include <string_view>

#include "libemu/mpi/comm.h"

namespace emu::mpi {

inline constexpr int kNoColor = -1;

Ref<Comm> split(Comm& comm, int color, int key);
Ref<Comm> duplicate(Comm& comm);

// `copy` is set at once, but may not be used before the request is done.
Request& start_duplicate(Comm& comm, Ref<Comm>& copy);

// In an intracommunicator, ranks may give different groups if those are disjoint.
Ref<Comm> create(Comm& comm, const SharedGroup& group);

// Collective over the members of `group` alone.
Ref<Comm> create_among(Comm& comm, const SharedGroup& group, int tag);

// The same with no parent. The members find each other by the group and the name.
Ref<Comm> create_from_group(Job& job, const SharedGroup& group, std::string_view name);

// How the leader of one group reaches that of the other.
struct Bridge {
  Comm* comm = nullptr;
  int remote_leader = 0;
  int tag = 0;
};

// `bridge` matters on the leader alone.
Ref<Comm> create_intercomm(Comm& comm, int leader, const Bridge& bridge);

// The running rank is in `group`. `remote_leader` is a world rank outside it, and matters on the leader
// alone.
Ref<Comm> create_from_groups(Job& job, const SharedGroup& group, int leader, int remote_leader,
                             std::string_view name);

Ref<Comm> merge(Comm& intercomm, bool high);

}  // namespace emu::mpi
