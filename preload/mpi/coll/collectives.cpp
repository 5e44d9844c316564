// Barrier, broadcast and reductions.
#include "libemu/mpi/coll/collectives.h"

#include "preload/mpi/binding.h"
#include "preload/mpi/coll/ops.h"

namespace emu::shim {

std::shared_ptr<const mpi::Op> op_of(MPI_Op handle) {
  // Builtin lists them in the order of their handles.
  static_assert(MPI_NO_OP - MPI_MAX == static_cast<int>(mpi::Builtin::Nothing));
  if (handle >= MPI_MAX && handle <= MPI_NO_OP)
    return {std::shared_ptr<void>(), &mpi::builtin_op(static_cast<mpi::Builtin>(handle - MPI_MAX))};
  raise(ErrorClass::Op, "{:#x} is not an operation", static_cast<unsigned>(handle));
}

namespace {

int checked_root(const mpi::Comm& comm, int root) {
  if (root < 0 || root >= comm.size)
    raise(ErrorClass::Root, "there is no root {} in a communicator of {}", root, comm.size);
  return root;
}

const mpi::Op& checked_op(MPI_Op handle, MPI_Datatype type) {
  const mpi::Op& op = *op_of(handle);
  op.check(type_of(type));
  return op;
}

void Barrier(MPI_Comm comm) {
  mpi::Collective call(comm_of(comm));
  mpi::barrier_dissemination(call);
}

void Bcast(void* data, Count count, MPI_Datatype type, int root, MPI_Comm comm) {
  mpi::Collective call(comm_of(comm));
  mpi::bcast_binomial(call, buffer_of(data, count, type), checked_root(call.comm, root));
}

void Reduce(const void* input, void* output, Count count, MPI_Datatype type, MPI_Op op, int root,
            MPI_Comm comm) {
  mpi::Collective call(comm_of(comm));
  const mpi::Buffer contribution = buffer_of(input == MPI_IN_PLACE ? output : input, count, type);
  const mpi::Buffer result = call.rank == root ? buffer_of(output, count, type) : mpi::Buffer{};
  mpi::reduce_binomial(call, contribution, result, checked_op(op, type), checked_root(call.comm, root));
}

void Allreduce(const void* input, void* output, Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  mpi::Collective call(comm_of(comm));
  const mpi::Buffer data = buffer_of(output, count, type);
  if (input != MPI_IN_PLACE) call.copy(data, buffer_of(input, count, type));
  mpi::allreduce_recursive_doubling(call, data, checked_op(op, type));
}

}  // namespace
}  // namespace emu::shim

#include "preload/mpi/collectives.exports.inc"
