#include "preload/profiles/hpl/schedules.h"

#include <dlfcn.h>

#include "libemu/mpi/traffic.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/translated/look_ups.h"

namespace emu::shim::hpl {
namespace {

const void* library_of(const char* function) {
  Dl_info found{};
  dladdr(dlsym(RTLD_DEFAULT, function), &found);
  return found.dli_fbase;
}

}  // namespace

bool allows_schedules(const Settings& run) {
  const auto is_wrapped = [](const std::string& name) {
    return library_of(name.c_str()) != library_of(("P" + name).c_str());
  };
  const std::array calls{"MPI_Send",  "MPI_Ssend", "MPI_Issend", "MPI_Recv",
                         "MPI_Irecv", "MPI_Wait",  "MPI_Iprobe"};
  return run.compute == ComputeMode::Ignore && run.kernels == KernelMode::Model && run.trace.empty() &&
         run.record.empty() && run.advise.empty() && std::ranges::none_of(calls, is_wrapped);
}

mpi::Comm& communicator_along(Line line, GridPointer grid) {
  const auto index = static_cast<int>(line);
  return comm_of(program_abi().translation
                     ? translated::neutral_handle(reinterpret_cast<const std::intptr_t*>(grid.record)[index])
                     : reinterpret_cast<const Handle*>(grid.record)[index]);
}

std::uint64_t digest_of_send(const mpi::Comm& comm, int to, Bytes size) {
  return mpi::digest_of(comm.world_rank, comm.remote->group->world_rank(to), size);
}

Trial::Marks Trial::Marks::now() {
  const mpi::Actor& actor = current_actor();
  return {actor.digest, actor.poll_began, actor.clock_reads};
}

Trial::Verdict& Trial::verdict_for(const Panel& panel) {
  return verdicts_[{panel.matrix->order, panel.matrix->block, panel.grid->rows, panel.grid->columns,
                    panel.algorithm->broadcast}];
}

bool Trial::is_passed_for(const Panel& panel) {
  Verdict& verdict = verdict_for(panel);
  verdict.latest_row = std::max(verdict.latest_row, panel.shape().first_row);
  return panel.shape().first_row >= verdict.first_scheduled_row;
}

void Trial::agree(const Panel& panel, int ranks) {
  Verdict& verdict = verdict_for(panel);
  if (++verdict.ranks_that_agree == ranks) verdict.first_scheduled_row = verdict.latest_row + 1;
}

}  // namespace emu::shim::hpl
