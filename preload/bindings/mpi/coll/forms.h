// The blocking, non-blocking and persistent forms of a collective, from one description of it.
#pragma once

#include "libemu/mpi/coll/agenda.h"
#include "libemu/mpi/coll/selection.h"
#include "libemu/mpi/p2p/background.h"
#include "preload/bindings/mpi/p2p/requests.h"
#include "preload/core/run.h"

namespace emu::shim {

// A collective call whose arguments have been checked and converted.
struct Plan : mpi::CollectiveArguments {
  Plan(mpi::CollectiveOperation* operation, CommHandle handle)
      : operation(operation), handle(handle), comm(&comm_of(handle)) {}

  void run() const {
    mpi::Collective call(*comm);
    operation(call, *this);
  }

  // Returns a function that starts the call in the background. The tag is taken now, because the ranks may
  // start their persistent collectives in different orders.
  std::function<mpi::Request&()> starter() && {
    outgoing.retain();
    incoming.retain();
    const int tag = mpi::Collective(*comm).tag;
    return [plan = std::make_shared<const Plan>(std::move(*this)), tag]() -> mpi::Request& {
      return mpi::run_in_background(plan->comm->job(), [plan, tag] {
        mpi::Collective call(*plan->comm, tag);
        plan->operation(call, *plan);
        return mpi::Status{};
      });
    };
  }

  mpi::CollectiveOperation* operation;
  CommHandle handle;
  Ref<mpi::Comm> comm;
  mpi::Terms terms;
};

template <typename... Parameters>
class Forms {
 public:
  explicit Forms(Plan (*describe)(Parameters...)) : describe_(describe) {}

  void run(Parameters... arguments) const { announced(mpi::Form::Blocking, arguments...).run(); }

  void start(Parameters... arguments, RequestHandle* request) const {
    RequestHandle& result = required(request);
    Plan plan = announced(mpi::Form::NonBlocking, arguments...);
    const CommHandle handle = plan.handle;
    result = to_handle(std::move(plan).starter()(), handle);
  }

  void prepare(Parameters... arguments, InfoHandle /*hints*/, RequestHandle* request) const {
    RequestHandle& result = required(request);
    Plan plan = announced(mpi::Form::Persistent, arguments...);
    const CommHandle handle = plan.handle;
    result = make_persistent_request(std::move(plan).starter(), handle);
  }

 private:
  Plan announced(mpi::Form form, Parameters... arguments) const {
    Plan plan = describe_(arguments...);
    mpi::announce(*plan.comm, describe_, form, plan.terms);
    return plan;
  }

  Plan (*describe_)(Parameters...);
};

}  // namespace emu::shim
