// A routine that does not run, and takes the time that the platform gives under its name.
#pragma once

#include "libemu/compute/kernel_costs.h"
#include "preload/runtime/runtime.h"

namespace emu::shim {

class ModelledKernel {
 public:
  // A kernel without a model is free, unless a prediction would be worthless without it.
  enum Need { Optional, Required };

  constexpr ModelledKernel(const char* name, Need need = Optional) : name_(name), need_(need) {}

  // Call these inside an EmulatorScope.
  bool has_cost() {
    if (!looked_up_) [[unlikely]]
      look_up();
    return model_ != nullptr;
  }

  // An empty call is free, as the real routines return from it at once.
  void charge(KernelShape shape) {
    if (!has_cost() || shape.m <= 0 || shape.n <= 0 || shape.k <= 0) return;
    const Seconds cost = model_->cost(shape);
    shim::charge(hosts_differ_ ? cost / kernel_speed() : cost);
  }

 private:
  void look_up();
  static double kernel_speed();  // of the current rank's host

  const char* name_;
  Need need_;
  bool looked_up_ = false;
  bool hosts_differ_ = false;
  const KernelModel* model_ = nullptr;
};

}  // namespace emu::shim
