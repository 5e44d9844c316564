// The collectives. Each is described once, by a function that converts the arguments that matter on the
// running rank, and leaves the others unread: they may be anything.
#include "libemu/mpi/layout.h"
#include "preload/bindings/mpi/coll/forms.h"
#include "preload/bindings/mpi/coll/ops.h"
#include "preload/bindings/mpi/handles.h"

namespace emu::shim {
namespace {

using mpi::Blocks;

const void* not_in_place(const void* address) {
  if (address == in_place())
    raise(ErrorClass::Buffer, "MPI_IN_PLACE is not allowed for this buffer on this rank");
  return address;
}

Blocks one_block(const void* address, Count count, TypeHandle type) {
  return Blocks(buffer_of(count > 0 ? not_in_place(address) : address, count, type));
}

Blocks equal_blocks(int number, const void* address, Count count, TypeHandle type) {
  return {one_block(address, number * checked_count(count), type).whole(), count};
}

// Looks each one up now, so that a mistake is found before any message leaves.
Blocks checked_blocks(int number, bool arrays_missing, std::function<mpi::Buffer(int)> look_up) {
  if (number > 0 && arrays_missing)
    raise(ErrorClass::Argument, "an array of counts, displacements or datatypes is null");
  for (int i = 0; i < number; ++i) look_up(i);
  return {number, std::move(look_up)};
}

Blocks unequal_blocks(int number, const void* address, Counts counts, Counts displacements, TypeHandle type) {
  const Bytes extent = type_of(type).extent();
  return checked_blocks(number, counts.missing() || displacements.missing(), [=](int i) {
    if (counts[i] == 0) return mpi::hollow_buffer(0);
    return buffer_of(mpi::displace(not_in_place(address), displacements[i] * extent), counts[i], type);
  });
}

Blocks typed_blocks(int number, const void* address, Counts counts, Counts offsets, AnyHandleArray types) {
  return checked_blocks(number, counts.missing() || offsets.missing() || types.missing(), [=](int i) {
    if (counts[i] == 0) return mpi::hollow_buffer(0);
    return buffer_of(mpi::displace(not_in_place(address), offsets[i]), counts[i], types[i]);
  });
}

// Programs often receive packed data into whatever room they have, and libraries bear it.
Bytes amount_in(const Blocks& blocks) {
  static const mpi::Datatype& packed = type_of(types::kPacked);
  const mpi::Buffer block = blocks[0];
  return block.type->uniform == &packed ? mpi::Terms::kUnsaid : block.size();
}

// These two are for blocks whose size must be the same on all ranks.
void send_equal(Plan& plan, Blocks blocks) {
  plan.terms.sent = amount_in(blocks);
  plan.outgoing = std::move(blocks);
}

void receive_equal(Plan& plan, Blocks blocks) {
  plan.terms.expected = amount_in(blocks);
  plan.incoming = std::move(blocks);
}

// The two groups of an intercommunicator may send different amounts.
void allow_unequal_groups(Plan& plan) {
  if (plan.comm->is_inter()) plan.terms.sent = plan.terms.expected = mpi::Terms::kUnsaid;
}

// `address` is the argument that may be MPI_IN_PLACE.
Plan rootless(mpi::CollectiveOperation* operation, CommHandle comm, const void* address) {
  Plan plan(operation, comm);
  plan.in_place = address == in_place() && !plan.comm->is_inter();
  return plan;
}

bool is_root(const Plan& plan) {
  return plan.root == (plan.comm->is_inter() ? mpi::kRootHere : plan.comm->rank);
}

// Whether the rank sends to the root or receives from it, through a buffer for that purpose.
bool has_own_block(const Plan& plan) { return plan.root >= 0 && !plan.in_place; }

Plan rooted(mpi::CollectiveOperation* operation, CommHandle comm, int root, const void* address) {
  Plan plan = rootless(operation, comm, address);
  const bool in_roots_group = plan.comm->is_inter() && (root == mpi::kRootHere || root == mpi::kNobody);
  if (!in_roots_group && (root < 0 || root >= plan.comm->peers))
    raise(ErrorClass::Root, "there is no root {} in a communicator of {}", root, plan.comm->peers);
  plan.root = plan.terms.root = root;
  plan.in_place = plan.in_place && is_root(plan);
  return plan;
}

Plan barrier(CommHandle comm) { return {mpi::barrier, comm}; }

Plan bcast(void* data, Count count, TypeHandle type, int root, CommHandle comm) {
  Plan plan = rooted(mpi::bcast, comm, root, nullptr);
  if (root != mpi::kNobody) receive_equal(plan, one_block(data, count, type));
  if (is_root(plan)) std::swap(plan.terms.sent, plan.terms.expected);
  return plan;
}

Plan gather(const void* input, Count input_count, TypeHandle input_type, void* output, Count output_count,
            TypeHandle output_type, int root, CommHandle comm) {
  Plan plan = rooted(mpi::gather, comm, root, input);
  if (has_own_block(plan)) send_equal(plan, one_block(input, input_count, input_type));
  if (is_root(plan)) receive_equal(plan, equal_blocks(plan.comm->peers, output, output_count, output_type));
  return plan;
}

Plan gatherv(const void* input, Count input_count, TypeHandle input_type, void* output, Counts counts,
             Counts displacements, TypeHandle output_type, int root, CommHandle comm) {
  Plan plan = rooted(mpi::gatherv, comm, root, input);
  if (has_own_block(plan)) plan.outgoing = one_block(input, input_count, input_type);
  if (is_root(plan))
    plan.incoming = unequal_blocks(plan.comm->peers, output, counts, displacements, output_type);
  return plan;
}

Plan scatter(const void* input, Count input_count, TypeHandle input_type, void* output, Count output_count,
             TypeHandle output_type, int root, CommHandle comm) {
  Plan plan = rooted(mpi::scatter, comm, root, output);
  if (is_root(plan)) send_equal(plan, equal_blocks(plan.comm->peers, input, input_count, input_type));
  if (has_own_block(plan)) receive_equal(plan, one_block(output, output_count, output_type));
  return plan;
}

Plan scatterv(const void* input, Counts counts, Counts displacements, TypeHandle input_type, void* output,
              Count output_count, TypeHandle output_type, int root, CommHandle comm) {
  Plan plan = rooted(mpi::scatterv, comm, root, output);
  if (is_root(plan))
    plan.outgoing = unequal_blocks(plan.comm->peers, input, counts, displacements, input_type);
  if (has_own_block(plan)) plan.incoming = one_block(output, output_count, output_type);
  return plan;
}

Plan allgather(const void* input, Count input_count, TypeHandle input_type, void* output, Count output_count,
               TypeHandle output_type, CommHandle comm) {
  Plan plan = rootless(mpi::allgather, comm, input);
  if (!plan.in_place) send_equal(plan, one_block(input, input_count, input_type));
  receive_equal(plan, equal_blocks(plan.comm->peers, output, output_count, output_type));
  allow_unequal_groups(plan);
  return plan;
}

Plan allgatherv(const void* input, Count input_count, TypeHandle input_type, void* output, Counts counts,
                Counts displacements, TypeHandle output_type, CommHandle comm) {
  Plan plan = rootless(mpi::allgatherv, comm, input);
  if (!plan.in_place) plan.outgoing = one_block(input, input_count, input_type);
  plan.incoming = unequal_blocks(plan.comm->peers, output, counts, displacements, output_type);
  return plan;
}

Plan alltoall(const void* input, Count input_count, TypeHandle input_type, void* output, Count output_count,
              TypeHandle output_type, CommHandle comm) {
  Plan plan = rootless(mpi::alltoall, comm, input);
  if (!plan.in_place) send_equal(plan, equal_blocks(plan.comm->peers, input, input_count, input_type));
  receive_equal(plan, equal_blocks(plan.comm->peers, output, output_count, output_type));
  allow_unequal_groups(plan);
  return plan;
}

Plan alltoallv(const void* input, Counts input_counts, Counts input_displacements, TypeHandle input_type,
               void* output, Counts output_counts, Counts output_displacements, TypeHandle output_type,
               CommHandle comm) {
  Plan plan = rootless(mpi::alltoallv, comm, input);
  const int peers = plan.comm->peers;
  if (!plan.in_place)
    plan.outgoing = unequal_blocks(peers, input, input_counts, input_displacements, input_type);
  plan.incoming = unequal_blocks(peers, output, output_counts, output_displacements, output_type);
  return plan;
}

Plan alltoallw(const void* input, Counts input_counts, Counts input_offsets, AnyHandleArray input_types,
               void* output, Counts output_counts, Counts output_offsets, AnyHandleArray output_types,
               CommHandle comm) {
  Plan plan = rootless(mpi::alltoallw, comm, input);
  const int peers = plan.comm->peers;
  if (!plan.in_place) plan.outgoing = typed_blocks(peers, input, input_counts, input_offsets, input_types);
  plan.incoming = typed_blocks(peers, output, output_counts, output_offsets, output_types);
  return plan;
}

void set_result(Plan& plan, const void* input, void* output, Count count, TypeHandle type) {
  if (count > 0 && input == output && output != nullptr && !plan.comm->is_inter())
    raise(ErrorClass::Buffer, "the send and receive buffers are the same; use MPI_IN_PLACE");
  plan.incoming = one_block(output, count, type);
}

Plan reduce(const void* input, void* output, Count count, TypeHandle type, OpHandle op, int root,
            CommHandle comm) {
  Plan plan = rooted(mpi::reduce, comm, root, input);
  plan.op = root >= 0 ? reduction_of(op, type) : op_of(kOpNothing);
  if (root >= 0) plan.terms.operation = name_of_operation(op);
  if (root >= 0) send_equal(plan, one_block(plan.in_place ? output : input, count, type));
  if (is_root(plan)) set_result(plan, input, output, count, type);
  if (root == mpi::kRootHere) plan.terms.expected = amount_in(plan.incoming);
  return plan;
}

Plan reduction(mpi::CollectiveOperation* operation, const void* input, void* output, Count count,
               TypeHandle type, OpHandle op, CommHandle comm) {
  Plan plan = rootless(operation, comm, input);
  plan.op = reduction_of(op, type);
  plan.terms.operation = name_of_operation(op);
  send_equal(plan, one_block(plan.in_place ? output : input, count, type));
  return plan;
}

Plan allreduce(const void* input, void* output, Count count, TypeHandle type, OpHandle op, CommHandle comm) {
  Plan plan = reduction(mpi::allreduce, input, output, count, type, op, comm);
  set_result(plan, input, output, count, type);
  return plan;
}

void refuse_intercommunicator(CommHandle comm) {
  if (comm_of(comm).is_inter()) raise(ErrorClass::Comm, "a scan is not defined on an intercommunicator");
}

Plan scan(const void* input, void* output, Count count, TypeHandle type, OpHandle op, CommHandle comm) {
  refuse_intercommunicator(comm);
  Plan plan = reduction(mpi::scan, input, output, count, type, op, comm);
  set_result(plan, input, output, count, type);
  return plan;
}

Plan exscan(const void* input, void* output, Count count, TypeHandle type, OpHandle op, CommHandle comm) {
  refuse_intercommunicator(comm);
  Plan plan = reduction(mpi::exscan, input, output, count, type, op, comm);
  if (plan.comm->rank != 0) set_result(plan, input, output, count, type);
  return plan;
}

Plan shared_reduction(mpi::CollectiveOperation* operation, const void* input, void* output,
                      mpi::Shares shares, TypeHandle type, OpHandle op, CommHandle comm) {
  const mpi::Comm& members = comm_of(comm);
  Plan plan = reduction(operation, input, output, shares.start(members.size), type, op, comm);
  set_result(plan, input, output, shares.start(members.rank + 1) - shares.start(members.rank), type);
  plan.shares = std::move(shares);
  allow_unequal_groups(plan);
  return plan;
}

Plan reduce_scatter_block(const void* input, void* output, Count count, TypeHandle type, OpHandle op,
                          CommHandle comm) {
  return shared_reduction(mpi::reduce_scatter_block, input, output, {checked_count(count), {}}, type, op,
                          comm);
}

Plan reduce_scatter(const void* input, void* output, Counts counts, TypeHandle type, OpHandle op,
                    CommHandle comm) {
  const int size = comm_of(comm).size;
  if (counts.missing()) raise(ErrorClass::Argument, "the array of counts is null");
  std::vector<Count> starts(size + 1);
  for (int rank = 0; rank < size; ++rank) starts[rank + 1] = starts[rank] + checked_count(counts[rank]);
  return shared_reduction(mpi::reduce_scatter, input, output, {0, std::move(starts)}, type, op, comm);
}

struct Degrees {
  int in;
  int out;
};

Degrees degrees_in(const Plan& plan) {
  const mpi::Neighbours neighbours = mpi::neighbours_of(*plan.comm);
  return {static_cast<int>(neighbours.sources.size()), static_cast<int>(neighbours.destinations.size())};
}

Plan neighbor_allgather(const void* input, Count input_count, TypeHandle input_type, void* output,
                        Count output_count, TypeHandle output_type, CommHandle comm) {
  Plan plan(mpi::exchange_with_neighbours, comm);
  const Degrees degrees = degrees_in(plan);
  if (degrees.out > 0) plan.outgoing = one_block(input, input_count, input_type);
  plan.incoming = equal_blocks(degrees.in, output, output_count, output_type);
  return plan;
}

Plan neighbor_allgatherv(const void* input, Count input_count, TypeHandle input_type, void* output,
                         Counts counts, Counts displacements, TypeHandle output_type, CommHandle comm) {
  Plan plan(mpi::exchange_with_neighbours, comm);
  const Degrees degrees = degrees_in(plan);
  if (degrees.out > 0) plan.outgoing = one_block(input, input_count, input_type);
  plan.incoming = unequal_blocks(degrees.in, output, counts, displacements, output_type);
  return plan;
}

Plan neighbor_alltoall(const void* input, Count input_count, TypeHandle input_type, void* output,
                       Count output_count, TypeHandle output_type, CommHandle comm) {
  Plan plan(mpi::exchange_with_neighbours, comm);
  const Degrees degrees = degrees_in(plan);
  plan.outgoing = equal_blocks(degrees.out, input, input_count, input_type);
  plan.incoming = equal_blocks(degrees.in, output, output_count, output_type);
  return plan;
}

Plan neighbor_alltoallv(const void* input, Counts input_counts, Counts input_displacements,
                        TypeHandle input_type, void* output, Counts output_counts,
                        Counts output_displacements, TypeHandle output_type, CommHandle comm) {
  Plan plan(mpi::exchange_with_neighbours, comm);
  const Degrees degrees = degrees_in(plan);
  plan.outgoing = unequal_blocks(degrees.out, input, input_counts, input_displacements, input_type);
  plan.incoming = unequal_blocks(degrees.in, output, output_counts, output_displacements, output_type);
  return plan;
}

Plan neighbor_alltoallw(const void* input, Counts input_counts, Counts input_offsets,
                        AnyHandleArray input_types, void* output, Counts output_counts, Counts output_offsets,
                        AnyHandleArray output_types, CommHandle comm) {
  Plan plan(mpi::exchange_with_neighbours, comm);
  const Degrees degrees = degrees_in(plan);
  plan.outgoing = typed_blocks(degrees.out, input, input_counts, input_offsets, input_types);
  plan.incoming = typed_blocks(degrees.in, output, output_counts, output_offsets, output_types);
  return plan;
}

void Barrier(auto... all) { Forms(barrier).run(all...); }
void Bcast(auto... all) { Forms(bcast).run(all...); }
void Gather(auto... all) { Forms(gather).run(all...); }
void Gatherv(auto... all) { Forms(gatherv).run(all...); }
void Scatter(auto... all) { Forms(scatter).run(all...); }
void Scatterv(auto... all) { Forms(scatterv).run(all...); }
void Allgather(auto... all) { Forms(allgather).run(all...); }
void Allgatherv(auto... all) { Forms(allgatherv).run(all...); }
void Alltoall(auto... all) { Forms(alltoall).run(all...); }
void Alltoallv(auto... all) { Forms(alltoallv).run(all...); }
void Alltoallw(auto... all) { Forms(alltoallw).run(all...); }
void Reduce(auto... all) { Forms(reduce).run(all...); }
void Allreduce(auto... all) { Forms(allreduce).run(all...); }
void Scan(auto... all) { Forms(scan).run(all...); }
void Exscan(auto... all) { Forms(exscan).run(all...); }
void Reduce_scatter_block(auto... all) { Forms(reduce_scatter_block).run(all...); }
void Reduce_scatter(auto... all) { Forms(reduce_scatter).run(all...); }
void Neighbor_allgather(auto... all) { Forms(neighbor_allgather).run(all...); }
void Neighbor_allgatherv(auto... all) { Forms(neighbor_allgatherv).run(all...); }
void Neighbor_alltoall(auto... all) { Forms(neighbor_alltoall).run(all...); }
void Neighbor_alltoallv(auto... all) { Forms(neighbor_alltoallv).run(all...); }
void Neighbor_alltoallw(auto... all) { Forms(neighbor_alltoallw).run(all...); }

void Ibarrier(auto... all) { Forms(barrier).start(all...); }
void Ibcast(auto... all) { Forms(bcast).start(all...); }
void Igather(auto... all) { Forms(gather).start(all...); }
void Igatherv(auto... all) { Forms(gatherv).start(all...); }
void Iscatter(auto... all) { Forms(scatter).start(all...); }
void Iscatterv(auto... all) { Forms(scatterv).start(all...); }
void Iallgather(auto... all) { Forms(allgather).start(all...); }
void Iallgatherv(auto... all) { Forms(allgatherv).start(all...); }
void Ialltoall(auto... all) { Forms(alltoall).start(all...); }
void Ialltoallv(auto... all) { Forms(alltoallv).start(all...); }
void Ialltoallw(auto... all) { Forms(alltoallw).start(all...); }
void Ireduce(auto... all) { Forms(reduce).start(all...); }
void Iallreduce(auto... all) { Forms(allreduce).start(all...); }
void Iscan(auto... all) { Forms(scan).start(all...); }
void Iexscan(auto... all) { Forms(exscan).start(all...); }
void Ireduce_scatter_block(auto... all) { Forms(reduce_scatter_block).start(all...); }
void Ireduce_scatter(auto... all) { Forms(reduce_scatter).start(all...); }
void Ineighbor_allgather(auto... all) { Forms(neighbor_allgather).start(all...); }
void Ineighbor_allgatherv(auto... all) { Forms(neighbor_allgatherv).start(all...); }
void Ineighbor_alltoall(auto... all) { Forms(neighbor_alltoall).start(all...); }
void Ineighbor_alltoallv(auto... all) { Forms(neighbor_alltoallv).start(all...); }
void Ineighbor_alltoallw(auto... all) { Forms(neighbor_alltoallw).start(all...); }

void Barrier_init(auto... all) { Forms(barrier).prepare(all...); }
void Bcast_init(auto... all) { Forms(bcast).prepare(all...); }
void Gather_init(auto... all) { Forms(gather).prepare(all...); }
void Gatherv_init(auto... all) { Forms(gatherv).prepare(all...); }
void Scatter_init(auto... all) { Forms(scatter).prepare(all...); }
void Scatterv_init(auto... all) { Forms(scatterv).prepare(all...); }
void Allgather_init(auto... all) { Forms(allgather).prepare(all...); }
void Allgatherv_init(auto... all) { Forms(allgatherv).prepare(all...); }
void Alltoall_init(auto... all) { Forms(alltoall).prepare(all...); }
void Alltoallv_init(auto... all) { Forms(alltoallv).prepare(all...); }
void Alltoallw_init(auto... all) { Forms(alltoallw).prepare(all...); }
void Reduce_init(auto... all) { Forms(reduce).prepare(all...); }
void Allreduce_init(auto... all) { Forms(allreduce).prepare(all...); }
void Scan_init(auto... all) { Forms(scan).prepare(all...); }
void Exscan_init(auto... all) { Forms(exscan).prepare(all...); }
void Reduce_scatter_block_init(auto... all) { Forms(reduce_scatter_block).prepare(all...); }
void Reduce_scatter_init(auto... all) { Forms(reduce_scatter).prepare(all...); }
void Neighbor_allgather_init(auto... all) { Forms(neighbor_allgather).prepare(all...); }
void Neighbor_allgatherv_init(auto... all) { Forms(neighbor_allgatherv).prepare(all...); }
void Neighbor_alltoall_init(auto... all) { Forms(neighbor_alltoall).prepare(all...); }
void Neighbor_alltoallv_init(auto... all) { Forms(neighbor_alltoallv).prepare(all...); }
void Neighbor_alltoallw_init(auto... all) { Forms(neighbor_alltoallw).prepare(all...); }

}  // namespace
}  // namespace emu::shim
