#include "libemu/mpi/comm.h"

#include "libemu/base/format.h"
#include "libemu/mpi/job.h"

namespace emu::mpi {

Pool<Comm>& comm_pool = *new Pool<Comm>;

void Context::open(std::vector<Mailbox>& mailboxes) {
  mailboxes.resize(group->size());
  for (int rank = 0; rank < group->size(); ++rank) {
    mailboxes[rank].world_rank = group->world_rank(rank);
    mailboxes[rank].host = job.process(group->world_rank(rank)).host;
  }
}

Ref<Comm> make_comm(const std::shared_ptr<Context>& context, int rank) {
  Comm& comm = comm_pool.acquire();
  comm.rank = rank;
  comm.size = comm.peers = context->group->size();
  comm.world_rank = context->group->world_rank(rank);
  comm.host = context->job.process(comm.world_rank).host;
  comm.collectives_started = 0;
  comm.local = comm.remote = context;
  comm.is_first_side = false;
  comm.bindings_hints = 0;
  comm.bindings_session = 0;
  return &comm;
}

void recycle(Comm& comm) {
  comm.local = comm.remote = nullptr;
  comm.local_side = nullptr;
  comm.layout = nullptr;
  comm_pool.release(comm);
}

std::string describe(const Comm& comm) {
  if (&comm == comm.job().process(comm.world_rank).world.get()) return "MPI_COMM_WORLD";
  return format("{}communicator of {} rank{}", comm.is_inter() ? "an inter" : "a ", comm.members(),
                comm.members() == 1 ? "" : "s");
}

}  // namespace emu::mpi
