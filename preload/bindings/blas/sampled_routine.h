// Samples a call of any BLAS routine. generate_routines.py describes each routine's parameters, so that one
// piece of code can find the operands of them all, and call them all with others.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>

#include "preload/bindings/blas/blas_kernel.h"
#include "preload/bindings/blas/sampled_call.h"

namespace emu::shim {

struct Signature {
  // A letter for each parameter:
  //   L S U T t D   layout, side, uplo, trans or transa, transb, diag
  //   m n k         dimensions                 w     the width of a band
  //   M P V         a matrix, a packed matrix or a vector
  //   i             the stride of the array before it
  //   a f           alpha, and another number, by value
  //   A F           the same, by reference
  const char* roles;
  // Four letters for each array: its rows, its columns, the parameter that exchanges those, and whether it is
  // written (w) or read (r). A size is m, n, k, or o for the order of the triangle. A vector has only rows.
  const char* arrays;
  const char* work;  // the sizes to whose product the work is proportional
  bool is_fortran;
  int level;
  int real_bytes, element_bytes;
};

// Arguments travel as the registers that hold them.
inline std::int64_t as_word(std::int64_t value) { return value; }
inline std::int64_t as_word(const void* value) { return reinterpret_cast<std::int64_t>(value); }
inline std::int64_t as_word(double value) { return std::bit_cast<std::int64_t>(value); }
inline std::int64_t as_word(float value) { return std::bit_cast<std::uint32_t>(value); }

// Lives on the application's side. If the call is not real, it has been charged, and must be skipped.
class SampledRoutine {
 public:
  struct Target {
    const BlasKernel& kernel;
    void* function;
    Signature signature;
    KernelSamples*& samples;  // null at first
  };

  SampledRoutine(const Target& target, KernelShape shape, std::span<const std::int64_t> arguments,
                 bool may_be_garbage);
  ~SampledRoutine();
  SampledRoutine(const SampledRoutine&) = delete;
  SampledRoutine& operator=(const SampledRoutine&) = delete;

  bool is_real() const { return is_real_; }

 private:
  bool is_real_ = true;
  std::optional<SampledCall> timed_;
  std::optional<CarelessArithmetic> arithmetic_;
};

}  // namespace emu::shim
