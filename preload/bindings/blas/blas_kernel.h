// Decides whether a BLAS kernel is skipped, and where its cost comes from. The user hears of every kernel
// that is called without a rule of its own.
#pragma once

#include <span>

#include "preload/bindings/blas/modelled_kernel.h"

namespace emu::shim {

class Executable;

class BlasKernel {
 public:
  // The ratios are of its time to that of `in_double`, and of dgemm, for one shape. 0 if there is none.
  constexpr BlasKernel(const char* name, const char* in_double, double over_double, double over_dgemm,
                       KernelOperands operands)
      : name_(name),
        in_double_(in_double),
        over_double_(over_double),
        over_dgemm_(over_dgemm),
        cost_(name, operands) {}

  const char* name() const { return name_; }
  double traffic(KernelShape shape) const { return cost_.traffic(shape); }

  // Looks at the platform. Until then the kernel runs for real, unremarked.
  void choose_treatment();
  bool is_skipped() const { return skipped_; }
  bool is_always_skipped() const;
  // Such a kernel counts as skipped, and charge() adds nothing to what its SampledRoutine has charged.
  bool is_sampled() const { return sampled_; }

  bool is_free() const { return !awaits_first_call_ && cost_.is_free(); }

  // Call this inside an EmulatorScope.
  void charge(KernelShape shape) {
    if (awaits_first_call()) [[unlikely]]
      first_call();
    cost_.charge(shape);
  }

  bool awaits_first_call() const { return awaits_first_call_; }
  // Call this inside an EmulatorScope.
  void first_call();

 private:
  const char* name_;
  const char* in_double_;
  double over_double_;
  double over_dgemm_;
  bool skipped_ = false;
  bool sampled_ = false;
  bool awaits_first_call_ = false;
  const char* source_ = nullptr;  // the kernel whose rules it takes, which may be itself
  ModelledKernel cost_;
};

// `routines` is a list of names, and `cause` completes "..., as".
void mention_real_routines(std::string_view routines, std::string_view cause);

// Gives a notice for each of the platform's kernels that nothing would ever be charged for.
void mention_unknown_kernels(std::span<BlasKernel* const> kernels, const Executable& program);

}  // namespace emu::shim
