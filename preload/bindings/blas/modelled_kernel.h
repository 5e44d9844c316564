// A routine that does not run, and takes the time that the platform gives under its name, if any.
#pragma once

#include "libemu/compute/kernel_costs.h"
#include "libemu/mpi/p2p/backlog.h"
#include "preload/core/observer.h"
#include "preload/core/run.h"

namespace emu::shim {

class ModelledKernel {
 public:
  constexpr ModelledKernel(const char* name, KernelOperands operands = {})
      : name_(name), operands_(operands) {}

  // Takes these rules, which must outlive it, in place of the platform's.
  void use(const KernelModel& model);

  // If so, a call need not even enter the emulator.
  bool is_free() const { return looked_up_ && !model_ && !detail::scopes_have_duties; }

  // Call these inside an EmulatorScope.
  bool has_cost() {
    if (!looked_up_) [[unlikely]]
      look_up();
    return model_ != nullptr;
  }

  // An empty call is free, as the real routines return from it at once.
  void charge(KernelShape shape) {
    if (!has_cost() || shape.m <= 0 || shape.n <= 0 || shape.k <= 0) return;
    const ObservedKernel observed(name_);
    const Work work = ranks_differ_ ? work_for_rank(shape) : Work{model_->cost(shape), 0, threads_};
    job().backlog ? job().backlog->add(work) : shim::charge(work);
  }

  // Of a call on the running rank. Operands that fit its caches are taken to be there.
  double traffic(KernelShape shape) const;

 private:
  friend void reconsider_kernels();

  void look_up();
  Work work_for_rank(KernelShape shape) const;

  const char* name_;
  KernelOperands operands_;
  bool looked_up_ = false;
  bool ranks_differ_ = false;
  double threads_ = 1;  // unless ranks differ; only the energy depends on it
  const KernelModel* model_ = nullptr;
  const KernelModel* by_place_ = nullptr;  // if some rules are for certain hosts or sockets
};

// Ranks have been spawned, or have left their host.
void reconsider_kernels();

}  // namespace emu::shim
