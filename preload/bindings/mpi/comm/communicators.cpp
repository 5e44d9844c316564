// Making communicators and asking about them.
#include <unistd.h>

#include "libemu/mpi/constructors/communicators.h"
#include "libemu/mpi/dynamic/connections.h"
#include "preload/bindings/mpi/comm/arguments.h"
#include "preload/bindings/mpi/comm/groups.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/annotations.h"
#include "preload/bindings/mpi/objects/attributes.h"
#include "preload/bindings/mpi/objects/info.h"
#include "preload/bindings/mpi/objects/session_records.h"
#include "preload/bindings/mpi/p2p/buffered.h"
#include "preload/bindings/mpi/p2p/requests.h"

namespace emu::shim {
namespace {

// The hints that a program can read back, one bit each. They change nothing else.
constexpr std::array kHints{"mpi_assert_no_any_tag", "mpi_assert_no_any_source", "mpi_assert_exact_length",
                            "mpi_assert_allow_overtaking"};

void set_hints(mpi::Comm& comm, const Info& info) {
  for (std::size_t bit = 0; bit < kHints.size(); ++bit) {
    const std::string* value = info.find(kHints[bit]);
    if (value && *value == "true") comm.bindings_hints |= 1U << bit;
    if (value && *value == "false") comm.bindings_hints &= ~(1U << bit);
  }
}

mpi::Comm& intercomm_of(CommHandle handle) {
  mpi::Comm& comm = comm_of(handle);
  if (!comm.is_inter()) raise(ErrorClass::Comm, "this call needs an intercommunicator");
  return comm;
}

int checked_tag(int tag) {
  if (tag < 0 || tag > INT32_MAX - 1) raise(ErrorClass::Tag, "the tag {} is out of range", tag);
  return tag;
}

std::string_view checked_string_tag(const char* tag) {
  const std::string_view text = &required(tag);
  if (text.size() > program_abi().limits.string_tag)
    raise(ErrorClass::Argument, "the string tag has more than {} characters",
          program_abi().limits.string_tag);
  return text;
}

void Comm_rank(CommHandle comm, int* rank) { required(rank) = comm_of(comm).rank; }

void Comm_size(CommHandle comm, int* size) { required(size) = comm_of(comm).size; }

void Comm_group(CommHandle comm, GroupHandle* group) {
  required(group) = to_handle(comm_of(comm).local->group, comm_of(comm).bindings_session);
}

void Comm_test_inter(CommHandle comm, int* flag) { required(flag) = comm_of(comm).is_inter(); }

void Comm_remote_size(CommHandle comm, int* size) { required(size) = intercomm_of(comm).peers; }

void Comm_remote_group(CommHandle comm, GroupHandle* group) {
  required(group) = to_handle(intercomm_of(comm).remote->group, comm_of(comm).bindings_session);
}

void Comm_compare(CommHandle first_handle, CommHandle second_handle, int* result) {
  static_assert(kIdentical < kCongruent && kCongruent < kSimilar && kSimilar < kUnequal);
  const mpi::Comm& first = comm_of(first_handle);
  const mpi::Comm& second = comm_of(second_handle);
  required(result) = std::max({&first == &second ? kIdentical : kCongruent,
                               compare(*first.local->group, *second.local->group),
                               compare(*first.remote->group, *second.remote->group)});
}

void Comm_set_info(CommHandle comm, InfoHandle info) { set_hints(comm_of(comm), info_of(info)); }

void Comm_get_info(CommHandle comm, InfoHandle* result) {
  const unsigned hints = comm_of(comm).bindings_hints;
  Info info;
  for (std::size_t bit = 0; bit < kHints.size(); ++bit)
    info.set(kHints[bit], (hints >> bit & 1) != 0 ? "true" : "false");
  required(result) = to_handle(std::move(info));
}

void Comm_free(CommHandle* handle) {
  if (required(handle) == kCommWorld || *handle == kCommSelf)
    raise(ErrorClass::Comm, "a predefined communicator cannot be freed");
  mpi::Comm& comm = comm_of(*handle);
  forget_annotations(*handle);
  forget_buffer(*handle);
  Ref<mpi::Comm>::adopt(&comm);
  *handle = kCommNull;
}

void Comm_disconnect(CommHandle* handle) {
  mpi::disconnect(comm_of(required(handle)));
  Comm_free(handle);
}

// If an attribute's callback fails, the copy is dropped and `result` is left null.
void hand_over_copy(CommHandle original, const Ref<mpi::Comm>& copy, const Info& hints, CommHandle& result) {
  set_hints(*copy, hints);
  result = kCommNull;
  const CommHandle handle = make_handle(HandleKind::Comm, copy->pool_index);
  copy_attributes(original, handle);
  result = child_handle(original, copy);
}

void Comm_dup_with_info(CommHandle comm, InfoHandle info, CommHandle* result) {
  const Info hints = info_of(info);
  required(result);
  hand_over_copy(comm, mpi::duplicate(comm_of(comm)), hints, *result);
}

void Comm_dup(CommHandle comm, CommHandle* result) { Comm_dup_with_info(comm, kInfoNull, result); }

void Comm_idup_with_info(CommHandle comm, InfoHandle info, CommHandle* result, RequestHandle* request) {
  const Info hints = info_of(info);
  required(result);
  required(request);
  Ref<mpi::Comm> copy;
  *request = to_handle(mpi::start_duplicate(comm_of(comm), copy), comm);
  hand_over_copy(comm, copy, hints, *result);
}

void Comm_idup(CommHandle comm, CommHandle* result, RequestHandle* request) {
  Comm_idup_with_info(comm, kInfoNull, result, request);
}

void Comm_create(CommHandle comm, GroupHandle group, CommHandle* result) {
  required(result) = child_handle(comm, mpi::create(comm_of(comm), group_of(group)));
}

// The tag tells apart the calls of concurrent threads, and there are none.
void Comm_create_group(CommHandle comm, GroupHandle group, int tag, CommHandle* result) {
  checked_tag(tag);
  required(result) = child_handle(comm, mpi::create_among(intracomm_of(comm), group_of(group), tag));
}

CommHandle handle_from_group(Ref<mpi::Comm> comm, GroupHandle group, const Info& hints) {
  if (!comm) return kCommNull;
  comm->bindings_session = session_behind(group);
  set_hints(*comm, hints);
  return to_handle(std::move(comm));
}

int Comm_create_from_group(GroupHandle group, const char* name, InfoHandle info, ErrhandlerHandle handler,
                           CommHandle* result) {
  return construct_with_handler(HandleKind::Comm, handler, result, [&] {
    const Info hints = info_of(info);
    return handle_from_group(mpi::create_from_group(job(), group_of(group), checked_string_tag(name)), group,
                             hints);
  });
}

void Comm_split(CommHandle comm, int color, int key, CommHandle* result) {
  if (color < 0 && color != kUndefined) raise(ErrorClass::Argument, "the colour {} is negative", color);
  required(result) =
      child_handle(comm, mpi::split(comm_of(comm), color == kUndefined ? mpi::kNoColor : color, key));
}

// The simulated machine has nothing smaller than a host, and one file system.
int color_by_type(const mpi::Comm& comm, int type, const Info& info) {
  constexpr std::array kNamesOfHost{"mpi_shared_memory", "machine", "hwloc://Machine"};
  const auto host = static_cast<int>(comm.host);
  if (const std::string* name = info.find("mpi_pset_name"); name && type == kSplitResourceGuided) {
    const mpi::SharedGroup members = comm.bindings_session != 0 ? find_process_set(*name) : nullptr;
    return members ? members->world_rank(0) : kUndefined;
  }
  if (type == kSplitResourceGuided)
    type = info.find("mpi_hw_resource_type") ? kSplitHardwareGuided : kSplitNeighborhood;
  switch (type) {
    case kSplitShared: return host;
    case kSplitHardwareGuided: {
      const std::string* resource = info.find("mpi_hw_resource_type");
      return resource && std::ranges::count(kNamesOfHost, *resource) > 0 ? host : kUndefined;
    }
    case kSplitNeighborhood: {
      const std::string* folder = info.find("nbhd_common_dirname");
      return folder && access(folder->c_str(), F_OK) == 0 ? 0 : kUndefined;
    }
    case kSplitHardwareUnguided:
    case kUndefined: return kUndefined;
    default: raise(ErrorClass::Argument, "{} is not a type of split", type);
  }
}

void Comm_split_type(CommHandle comm, int type, int key, InfoHandle info, CommHandle* result) {
  Comm_split(comm, color_by_type(comm_of(comm), type, info_of(info)), key, result);
  if (*result != kCommNull) Comm_set_info(*result, info);
}

void Intercomm_create(CommHandle local, int leader, CommHandle peer, int remote_leader, int tag,
                      CommHandle* result) {
  mpi::Comm& comm = intracomm_of(local);
  mpi::Bridge bridge;
  if (comm.rank == checked_rank(leader, comm.size)) {
    mpi::Comm& between = comm_of(peer);
    bridge = {&between, checked_rank(remote_leader, between.peers), checked_tag(tag)};
    if (!between.is_inter() && remote_leader == between.rank)
      raise(ErrorClass::Rank, "the two leaders are the same process");
  }
  required(result) = child_handle(local, mpi::create_intercomm(comm, leader, bridge));
}

int Intercomm_create_from_groups(GroupHandle local, int leader, GroupHandle remote, int remote_leader,
                                 const char* name, InfoHandle info, ErrhandlerHandle handler,
                                 CommHandle* result) {
  return construct_with_handler(HandleKind::Comm, handler, result, [&] {
    if (local == kGroupEmpty || remote == kGroupEmpty) return kCommNull;
    const Info hints = info_of(info);
    const mpi::SharedGroup ours = group_of(local);
    const int rank = ours->rank_of(current_rank());
    if (rank < 0) raise(ErrorClass::Group, "the calling rank is not in the local group");
    int other = mpi::kNobody;
    if (rank == checked_rank(leader, ours->size())) {
      const mpi::SharedGroup theirs = group_of(remote);
      other = theirs->world_rank(checked_rank(remote_leader, theirs->size()));
      if (ours->rank_of(other) >= 0) raise(ErrorClass::Group, "the remote leader is in the local group");
    }
    return handle_from_group(mpi::create_from_groups(job(), ours, leader, other, checked_string_tag(name)),
                             local, hints);
  });
}

void Intercomm_merge(CommHandle intercomm, int high, CommHandle* result) {
  required(result) = child_handle(intercomm, mpi::merge(intercomm_of(intercomm), high != 0));
}

}  // namespace
}  // namespace emu::shim
