// Making communicators and asking about them.
#include <unistd.h>

#include "libemu/mpi/constructors/communicators.h"
#include "preload/bindings/mpi/binding.h"
#include "preload/bindings/mpi/comm/arguments.h"
#include "preload/bindings/mpi/comm/groups.h"
#include "preload/bindings/mpi/objects/info.h"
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

mpi::Comm& intercomm_of(MPI_Comm handle) {
  mpi::Comm& comm = comm_of(handle);
  if (!comm.is_inter()) raise(ErrorClass::Comm, "this call needs an intercommunicator");
  return comm;
}

int checked_tag(int tag) {
  if (tag < 0 || tag > INT32_MAX - 1) raise(ErrorClass::Tag, "the tag {} is out of range", tag);
  return tag;
}

void Comm_rank(MPI_Comm comm, int* rank) { required(rank) = comm_of(comm).rank; }

void Comm_size(MPI_Comm comm, int* size) { required(size) = comm_of(comm).size; }

void Comm_group(MPI_Comm comm, MPI_Group* group) { required(group) = to_handle(comm_of(comm).local->group); }

void Comm_test_inter(MPI_Comm comm, int* flag) { required(flag) = comm_of(comm).is_inter(); }

void Comm_remote_size(MPI_Comm comm, int* size) { required(size) = intercomm_of(comm).peers; }

void Comm_remote_group(MPI_Comm comm, MPI_Group* group) {
  required(group) = to_handle(intercomm_of(comm).remote->group);
}

void Comm_get_parent(MPI_Comm* parent) { required(parent) = MPI_COMM_NULL; }

void Comm_compare(MPI_Comm first_handle, MPI_Comm second_handle, int* result) {
  static_assert(MPI_IDENT < MPI_CONGRUENT && MPI_CONGRUENT < MPI_SIMILAR && MPI_SIMILAR < MPI_UNEQUAL);
  const mpi::Comm& first = comm_of(first_handle);
  const mpi::Comm& second = comm_of(second_handle);
  required(result) = std::max({&first == &second ? MPI_IDENT : MPI_CONGRUENT,
                               compare(*first.local->group, *second.local->group),
                               compare(*first.remote->group, *second.remote->group)});
}

void Comm_set_info(MPI_Comm comm, MPI_Info info) { set_hints(comm_of(comm), info_of(info)); }

void Comm_get_info(MPI_Comm comm, MPI_Info* result) {
  const unsigned hints = comm_of(comm).bindings_hints;
  Info info;
  for (std::size_t bit = 0; bit < kHints.size(); ++bit)
    info.set(kHints[bit], (hints >> bit & 1) != 0 ? "true" : "false");
  required(result) = to_handle(std::move(info));
}

void Comm_free(MPI_Comm* handle) {
  if (required(handle) == MPI_COMM_WORLD || *handle == MPI_COMM_SELF)
    raise(ErrorClass::Comm, "a predefined communicator cannot be freed");
  mpi::Comm& comm = comm_of(*handle);
  forget_annotations(*handle);
  Ref<mpi::Comm>::adopt(&comm);
  *handle = MPI_COMM_NULL;
}

void Comm_disconnect(MPI_Comm* handle) { Comm_free(handle); }

// If an attribute's callback fails, the copy is dropped and `result` is left null.
void hand_over_copy(MPI_Comm original, const Ref<mpi::Comm>& copy, const Info& hints, MPI_Comm& result) {
  set_hints(*copy, hints);
  result = MPI_COMM_NULL;
  const MPI_Comm handle = make_handle(HandleKind::Comm, copy->pool_index);
  copy_attributes(original, handle);
  result = child_handle(original, copy);
}

void Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm* result) {
  const Info hints = info_of(info);
  required(result);
  hand_over_copy(comm, mpi::duplicate(comm_of(comm)), hints, *result);
}

void Comm_dup(MPI_Comm comm, MPI_Comm* result) { Comm_dup_with_info(comm, MPI_INFO_NULL, result); }

void Comm_idup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm* result, MPI_Request* request) {
  const Info hints = info_of(info);
  required(result);
  required(request);
  Ref<mpi::Comm> copy;
  *request = to_handle(mpi::start_duplicate(comm_of(comm), copy), comm);
  hand_over_copy(comm, copy, hints, *result);
}

void Comm_idup(MPI_Comm comm, MPI_Comm* result, MPI_Request* request) {
  Comm_idup_with_info(comm, MPI_INFO_NULL, result, request);
}

void Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* result) {
  required(result) = child_handle(comm, mpi::create(comm_of(comm), group_of(group)));
}

// The tag tells apart the calls of concurrent threads, and there are none.
void Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* result) {
  checked_tag(tag);
  required(result) = child_handle(comm, mpi::create_among(intracomm_of(comm), group_of(group)));
}

void Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* result) {
  if (color < 0 && color != MPI_UNDEFINED) raise(ErrorClass::Argument, "the colour {} is negative", color);
  required(result) =
      child_handle(comm, mpi::split(comm_of(comm), color == MPI_UNDEFINED ? mpi::kNoColor : color, key));
}

// The simulated machine has nothing smaller than a host, and one file system.
int color_by_type(const mpi::Comm& comm, int type, const Info& info) {
  const auto host = static_cast<int>(comm.host);
  // MPICH 4.0 calls 4 a neighbourhood. Later versions call it MPI_COMM_TYPE_RESOURCE_GUIDED, and 5 a
  // neighbourhood.
  if (type == 4 || type == 5)
    type = type == 4 && info.find("mpi_hw_resource_type") ? MPI_COMM_TYPE_HW_GUIDED
                                                          : MPIX_COMM_TYPE_NEIGHBORHOOD;
  switch (type) {
    case MPI_COMM_TYPE_SHARED: return host;
    case MPI_COMM_TYPE_HW_GUIDED: {
      const std::string* resource = info.find("mpi_hw_resource_type");
      return resource && (*resource == "mpi_shared_memory" || *resource == "machine") ? host : MPI_UNDEFINED;
    }
    case MPIX_COMM_TYPE_NEIGHBORHOOD: {
      const std::string* folder = info.find("nbhd_common_dirname");
      return folder && access(folder->c_str(), F_OK) == 0 ? 0 : MPI_UNDEFINED;
    }
    case MPI_COMM_TYPE_HW_UNGUIDED:
    case MPI_UNDEFINED: return MPI_UNDEFINED;
    default: raise(ErrorClass::Argument, "{} is not a type of split", type);
  }
}

void Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* result) {
  Comm_split(comm, color_by_type(comm_of(comm), type, info_of(info)), key, result);
  if (*result != MPI_COMM_NULL) Comm_set_info(*result, info);
}

void Intercomm_create(MPI_Comm local, int leader, MPI_Comm peer, int remote_leader, int tag,
                      MPI_Comm* result) {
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

void Intercomm_merge(MPI_Comm intercomm, int high, MPI_Comm* result) {
  required(result) = child_handle(intercomm, mpi::merge(intercomm_of(intercomm), high != 0));
}

}  // namespace
}  // namespace emu::shim

#include "preload/bindings/mpi/communicators.exports.inc"
