// Defines every routine of routines.def. Being preloaded, ours come before a shared BLAS; a BLAS inside the
// executable is patched to lead here. A call that is not to be modelled goes on to the real routine.
#include "preload/blas/blas.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/blas/copy.h"
#include "preload/blas/modelled_kernel.h"
#include "preload/blas/real_library.h"
#include "preload/elf/patch.h"
#include "preload/launcher/settings.h"
#include "preload/runtime/runtime.h"
#include "preload/threads/parking.h"

namespace emu::shim {
namespace {

using Ref = const void*;
using Word = std::int64_t;

constexpr std::size_t kLetter = 1;
constexpr int kCblasRowMajor = 101;
constexpr int kCblasLeft = 141;

bool modelling = false;

constinit ModelledKernel daxpy("daxpy"), dcopy("dcopy"), dscal("dscal"), dswap("dswap"), idamax("idamax");
constinit ModelledKernel dgemv("dgemv"), dger("dger"), dtrsv("dtrsv");
constinit ModelledKernel dgemm("dgemm", ModelledKernel::Required), dtrsm("dtrsm", ModelledKernel::Required);

// These take int because the upper half of a Word is undefined when the caller passed 32 bits.
KernelShape vector_shape(int n) { return {1, n, 1}; }
KernelShape matrix_shape(int m, int n) { return {m, n, 1}; }
KernelShape product_shape(int m, int n, int k) { return {m, n, k}; }
KernelShape triangular_shape(bool left, int m, int n) { return {m, n, left ? m : n}; }
bool is_left(int side) { return side == kCblasLeft; }
bool is_left(const char* side) { return *side == 'L' || *side == 'l'; }

// A library runs a row-major call as the column-major call on the transposes, which is what models describe.
KernelShape by_columns(int layout, KernelShape shape) {
  if (layout == kCblasRowMajor) std::swap(shape.m, shape.n);
  return shape;
}

void skip(ModelledKernel& kernel, KernelShape shape) {
  const EmulatorScope scope;
  kernel.charge(shape);
  static bool announced = false;
  if (!std::exchange(announced, true)) results_no_longer_real("BLAS kernels are modelled, not run");
}

void copy(ModelledKernel& kernel, int count, const double* from, int from_stride, double* to, int to_stride) {
  const EmulatorScope scope;
  copy_private_elements(count, from, from_stride, to, to_stride);
  kernel.charge(vector_shape(count));
}

[[gnu::noinline]] void enter_from_thread(const char* symbol) {
  if (modelling)
    abort_from_thread(
        kStatusFailure,
        format("rank {} calls {} from a thread other than its main one, where it cannot be modelled.\n"
               "Give each rank one thread (OMP_NUM_THREADS=1), or compute for real with "
               "--profile none --kernels run.",
               current_rank(), symbol));
  park_if_wanted();
}

struct Routine {
  const char* symbol;
  const void* replacement;
  std::atomic<void*> known_original = nullptr;

  // Looked up late, since the library may not be loaded until just before its first call.
  void* original() {
    if (!known_original) [[unlikely]]
      known_original = find_real_routine(symbol);
    return known_original;
  }
};

template <typename Result>
struct Call {
  void* function;

  template <typename... Arguments>
  Result operator()(Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
  }
};

}  // namespace

// Each has a local twin for patches to lead to: the exported name would resolve to the executable's own
// routine. NOLINTBEGIN(bugprone-macro-parentheses)
#define ROUTINE(Result, symbol, parameters, arguments, modelled)                      \
  static Result replace_##symbol parameters asm("emu_" #symbol);                      \
  static Routine routine_##symbol{#symbol, reinterpret_cast<Ref>(&replace_##symbol)}; \
  static Result replace_##symbol parameters {                                         \
    if (modelling && in_application()) return modelled;                               \
    if (on_rank_thread()) enter_from_thread(#symbol);                                 \
    return Call<Result>{routine_##symbol.original()} arguments;                       \
  }                                                                                   \
  EMU_EXPORT Result symbol parameters __attribute__((alias("emu_" #symbol)));
// NOLINTEND(bugprone-macro-parentheses)
#include "preload/blas/routines.def"
#undef ROUTINE

namespace {

Routine* const routines[] = {
#define ROUTINE(Result, symbol, ...) &routine_##symbol,
#include "preload/blas/routines.def"
#undef ROUTINE
};

// A BLAS names its routines in its error messages, which stripping leaves in place.
bool hides_a_blas(const Executable& program) {
  const auto reachable = [&](const Routine* routine) {
    return program.imports(routine->symbol) || program.function(routine->symbol);
  };
  return program.stripped() && std::none_of(std::begin(routines), std::end(routines), reachable) &&
         program.contains_text("DGEMM ");
}

void patch_static_blas(const Executable& program) {
  if (hides_a_blas(program)) throw InputError("it is stripped of its symbols");
  for (Routine* routine : routines) {
    const std::vector<Function> pieces = program.pieces(routine->symbol);
    if (pieces.empty()) continue;
    const std::optional<Function> function = program.function(routine->symbol);
    if (!function || !function->global)
      throw InputError(
          format("{} is a local function, which its callers may have inlined", pieces.front().name));
    routine->known_original = wrap(*function, routine->replacement);
  }
}

}  // namespace

void install_blas() {
  keep_blas_on_one_core();
  if (settings().kernels != KernelMode::Model) return;
  const Executable program;
  try {
    patch_static_blas(program);
  } catch (const InputError& cause) {
    throw InputError(
        format("cannot model the BLAS that is linked into {}: {}.\n"
               "Link with a shared BLAS, or build without stripping and link-time optimisation.",
               program.path(), cause.what()));
  }
  modelling = true;
}

}  // namespace emu::shim
