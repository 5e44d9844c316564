// Partitioned requests, which are persistent ones with a few more calls.
#include "libemu/mpi/p2p/partitioned.h"

#include "preload/bindings/mpi/objects/info.h"
#include "preload/bindings/mpi/p2p/arguments.h"
#include "preload/bindings/mpi/p2p/requests.h"
#include "preload/bindings/mpi/polls.h"

namespace emu::shim {
namespace {

using Role = mpi::Partitioned::Role;

bool sends_each_partition() {
  return platform().calls.sends_each_partition.value_or(std::string_view(program_abi().rules) == "openmpi");
}

void prepare_partitions(Role role, const void* data, int partitions, Count count, TypeHandle type, int rank,
                        int tag, CommHandle comm, InfoHandle info, RequestHandle& handle) {
  if (partitions < 0) raise(ErrorClass::Argument, "the number of partitions, {}, is negative", partitions);
  if (role == Role::Receiver && (rank == mpi::kAnySource || tag == mpi::kAnyTag))
    raise(rank == mpi::kAnySource ? ErrorClass::Rank : ErrorClass::Tag,
          "a partitioned receive takes no wildcard.\nName its source and its tag");
  info_of(info);
  const mpi::Buffer whole = buffer_of(data, mpi::checked_product(partitions, checked_count(count)), type);
  const auto end = std::make_shared<mpi::Partitioned>(role, destination(rank, tag, comm), whole, partitions,
                                                      sends_each_partition());
  handle = make_persistent_request([end]() -> mpi::Request& { return end->start(); }, comm);
  persistent_request_of(handle).partitioned = end.get();
}

// These calls name no communicator, so their errors go to that of the request.
template <typename Use>
void with_partitions(RequestHandle handle, Role role, Use use) {
  const PersistentRequest& request = persistent_request_of(handle);
  try {
    if (!request.partitioned || request.partitioned->role() != role)
      raise(ErrorClass::Request, "the request {:#x} does not come from {}", static_cast<unsigned>(handle),
            role == Role::Sender ? "MPI_Psend_init" : "MPI_Precv_init");
    if (role == Role::Sender && !request.active)
      raise(ErrorClass::Request,
            "the request is not active.\nCall MPI_Start before its partitions are marked");
    use(*request.partitioned);
  } catch (mpi::Error& error) {
    error.bindings_object = request.object;
    throw;
  }
}

void Psend_init(const void* data, int partitions, Count count, TypeHandle type, int rank, int tag,
                CommHandle comm, InfoHandle info, RequestHandle* request) {
  prepare_partitions(Role::Sender, data, partitions, count, type, rank, tag, comm, info, required(request));
}

void Precv_init(void* data, int partitions, Count count, TypeHandle type, int rank, int tag, CommHandle comm,
                InfoHandle info, RequestHandle* request) {
  prepare_partitions(Role::Receiver, data, partitions, count, type, rank, tag, comm, info, required(request));
}

void Pready_range(int first, int last, RequestHandle request) {
  with_partitions(request, Role::Sender, [&](mpi::Partitioned& send) {
    send.check(first);
    send.check(last);
    if (first > last) raise(ErrorClass::Other, "the range from {} to {} runs backwards", first, last);
    for (int partition = first; partition <= last; ++partition) send.mark_ready(partition);
  });
}

void Pready(int partition, RequestHandle request) { Pready_range(partition, partition, request); }

void Pready_list(int length, const int* partitions, RequestHandle request) {
  with_partitions(request, Role::Sender, [&](mpi::Partitioned& send) {
    for (int i = 0; i < checked_count(length); ++i) send.check((&required(partitions))[i]);
    for (int i = 0; i < length; ++i) send.mark_ready(partitions[i]);
  });
}

void Parrived(RequestHandle handle, int partition, int* flag) {
  if (handle != kRequestNull)
    with_partitions(handle, Role::Receiver,
                    [&](const mpi::Partitioned& receive) { receive.check(partition); });
  job().before_poll(platform().calls.test);
  const mpi::Request* request = request_of(handle);
  required(flag) =
      !request || request->done || persistent_request_of(handle).partitioned->has_arrived_early(partition);
  if (!*flag) after_fruitless_poll();
}

}  // namespace
}  // namespace emu::shim
