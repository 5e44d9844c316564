// Defines every routine of routines.txt. Being preloaded, ours come before a shared BLAS; a BLAS inside the
// executable is patched to lead here. A call that is not to be modelled goes on to the real routine.
#include "preload/bindings/blas/blas.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <utility>

#include "launcher/settings.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/bindings/blas/blas_kernel.h"
#include "preload/bindings/blas/copy.h"
#include "preload/bindings/blas/real_library.h"
#include "preload/bindings/blas/routine.h"
#include "preload/bindings/blas/sampled_routine.h"
#include "preload/bindings/blas/saved_kernels.h"
#include "preload/core/adopted_threads.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/core/observer.h"
#include "preload/core/run.h"
#include "preload/image/patching/patch.h"
#include "preload/image/privatization/loader_calls.h"
#include "preload/libc/threads/parking.h"
#include "preload/libc/threads/threads.h"

namespace emu::shim {
namespace {

// An argument that is passed by reference, and that we mostly hand on.
using Ref = void*;
// A CBLAS integer or enumeration, kept at full width for libraries with 64-bit integers.
using Word = std::int64_t;

// Returned in the same registers as C's and Fortran's complex numbers.
template <typename Real>
struct Complex {
  Real real, imaginary;
};

// The hidden lengths of Fortran strings are not among our parameters: C callers omit them, and the compiler
// would reuse their places on the caller's stack. BLAS reads one letter of each string, so we pass on this.
constexpr std::size_t kLetter = 1;
constexpr int kCblasRowMajor = 101;
constexpr int kCblasLeft = 141;

bool is_left(int side) { return side == kCblasLeft; }
bool is_left(const char* side) { return *side == 'L' || *side == 'l'; }

// A library runs a row-major call as the column-major call on the transposes, which is what models describe.
KernelShape by_columns(int layout, KernelShape shape) {
  if (layout == kCblasRowMajor) std::swap(shape.m, shape.n);
  return shape;
}

template <typename Result>
struct Call {
  void* function;

  template <typename... Arguments>
  Result operator()(Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
  }
};

// These stay out of line, as hundreds of wrappers call them.
[[gnu::noinline]] void* prepare_real_call(Routine& routine) {
  if (on_rank_thread()) {
    park_if_wanted();
  } else if (in_application() && routine.kernel->awaits_first_call()) {
    const EmulatorScope scope;
    routine.kernel->first_call();
  }
  return routine.original();
}

// Shows a real call in the trace, which cuts the measured burst in three. Not so among other threads: a burst
// lasts as long as its slowest thread, and the pieces would add up to more.
class ObservedRealKernel {
 public:
  explicit ObservedRealKernel(const BlasKernel& kernel)
      : shown_(rank_observer->shows_kernels && in_application() && detail::measuring && !rank_has_threads()) {
    if (!shown_) return;
    const EmulatorScope scope;
    rank_observer->kernel_began(kernel.name());
  }
  ObservedRealKernel(const ObservedRealKernel&) = delete;
  ObservedRealKernel& operator=(const ObservedRealKernel&) = delete;
  ~ObservedRealKernel() {
    if (!shown_) return;
    const EmulatorScope scope;
    rank_observer->ended();
  }

 private:
  bool shown_;
};

template <typename Result>
struct ObservedRealCall {
  Routine& routine;

  template <typename... Arguments>
  [[gnu::noinline]] Result operator()(Arguments... arguments) const {
    const Call<Result> call{prepare_real_call(routine)};
    const ObservedRealKernel observed(*routine.kernel);
    return call(arguments...);
  }
};

bool has_skipped = false;

[[gnu::noinline]] void skip(BlasKernel& kernel, const KernelShape& shape) {
  if (has_skipped && kernel.is_free()) return;
  const EmulatorScope scope;
  kernel.charge(shape);
  if (!std::exchange(has_skipped, true))
    results_no_longer_real(kernel.is_sampled() ? "BLAS kernels are sampled and then skipped"
                                               : "BLAS kernels are modelled, not run");
}

// 1 is safe to divide by, signals no breakdown, and is Fortran's index of the first element.
[[gnu::noinline]] short skip_reduction(BlasKernel& kernel, const KernelShape& shape) {
  skip(kernel, shape);
  return shape.n > 0 ? 1 : 0;
}

template <std::size_t Size>
[[gnu::noinline]] void copy(BlasKernel& kernel, int count, Ref from, int from_stride, Ref to, int to_stride) {
  const EmulatorScope scope;
  copy_private_elements<Size>(count, from, from_stride, to, to_stride);
  kernel.charge({1, count, 1});
}

template <typename Real>
void store_complex(Ref result, Real value) {
  *static_cast<Complex<Real>*>(result) = {value, 0};
}

// gfortran returns a complex number in registers; Intel's compiler and f2c store it through an extra first
// parameter. An empty product tells which the library does: its first argument is either a length or a
// result.
bool stores_complex_result(Routine& routine) {
  const EmulatorScope scope;
  Word length_or_result[2] = {-1, -1};
  Word zero = 0;
  Call<void>{routine.original()}(length_or_result, &zero, &zero, &zero, &zero, &zero);
  return length_or_result[0] != -1;
}

template <typename Real>
Complex<Real> skip_complex_dot(Routine& routine, Ref first, Ref second) {
  const bool stores_result = stores_complex_result(routine);
  const Real value =
      skip_reduction(*routine.kernel, {1, *static_cast<int*>(stores_result ? second : first), 1});
  if (stores_result) store_complex(first, value);
  return {value, 0};
}

template <typename... Arguments>
std::array<Word, sizeof...(Arguments)> as_words(Arguments... arguments) {
  return {as_word(arguments)...};
}

[[gnu::noinline]] SampledRoutine sample(Routine& routine, KernelShape shape,
                                        std::span<const Word> arguments) {
  Signature signature = routine.signature;
  // Only the library can tell where the parameters of Fortran's complex dot products are.
  if (*signature.roles == '?') {
    const bool stores_result = stores_complex_result(routine);
    signature.roles = stores_result ? "FnViVi" : "nViVi";
    shape.n = *reinterpret_cast<const int*>(arguments[stores_result ? 1 : 0]);
  }
  return {{*routine.kernel, routine.original(), signature, routine.samples}, shape, arguments, has_skipped};
}

}  // namespace

// A wrapper has three separate parts: the call's shape, what stands in for a skipped call, and the real call.
// A sampled call ends as one or the other.
// Each has a local twin for patches to lead to: the exported name would resolve to the executable's own
// routine. NOLINTBEGIN(bugprone-macro-parentheses)
#define KERNEL(name, in_double, over_double, over_dgemm, ...) \
  static constinit BlasKernel kernel_##name(#name, #in_double, over_double, over_dgemm, {__VA_ARGS__});
#define ROUTINE(name, Result, symbol, parameters, names, arguments, shape_of_call, skipped, ...) \
  static Result replace_##symbol parameters asm("emu_" #symbol);                                 \
  [[gnu::used]] static Routine routine_##symbol asm("emu_routine_" #symbol){                     \
      #symbol, reinterpret_cast<Ref>(&replace_##symbol), &kernel_##name, {__VA_ARGS__}};         \
  [[gnu::noinline, gnu::cold]] static Result sample_##symbol parameters {                        \
    Routine& routine = *std::exchange(routine_by_other_name, nullptr);                           \
    [[maybe_unused]] BlasKernel& kernel = kernel_##name;                                         \
    const KernelShape shape = shape_of_call;                                                     \
    if (const SampledRoutine call = sample(routine, shape, as_words names); call.is_real())      \
      return Call<Result>{routine.original()} arguments;                                         \
    return skipped;                                                                              \
  }                                                                                              \
  static Result replace_##symbol parameters {                                                    \
    Routine& routine = called_routine(routine_##symbol);                                         \
    if (BlasKernel& kernel = kernel_##name; kernel.is_skipped() && become_actor()) {             \
      if (kernel.is_sampled()) [[unlikely]] {                                                    \
        routine_by_other_name = &routine;                                                        \
        return sample_##symbol names;                                                            \
      }                                                                                          \
      [[maybe_unused]] const KernelShape shape = shape_of_call;                                  \
      return skipped;                                                                            \
    }                                                                                            \
    if (rank_observer) [[unlikely]]                                                              \
      return ObservedRealCall<Result>{routine} arguments;                                        \
    return Call<Result>{prepare_real_call(routine)} arguments;                                   \
  }                                                                                              \
  EMU_EXPORT Result symbol parameters __attribute__((alias("emu_" #symbol)));
#define OTHER_NAME EMU_OTHER_NAME
// NOLINTEND(bugprone-macro-parentheses)
#include "preload/bindings/blas/routines.inc"
#undef KERNEL
#undef ROUTINE
#undef OTHER_NAME
#define OTHER_NAME(...)

namespace {

BlasKernel* const kernels[] = {
#define KERNEL(name, ...) &kernel_##name,
#define ROUTINE(...)
#include "preload/bindings/blas/routines.inc"
#undef KERNEL
#undef ROUTINE
};

Routine* const routines[] = {
#define KERNEL(...)
#define ROUTINE(name, Result, symbol, ...) &routine_##symbol,
#include "preload/bindings/blas/routines.inc"
#undef KERNEL
#undef ROUTINE
};

// A BLAS names its routines in its error messages, which stripping leaves in place.
void look_for_hidden_blas(const Executable& program) {
  const auto reachable = [&](const Routine* routine) {
    return program.imports(routine->symbol) || program.function(routine->symbol);
  };
  if (!program.stripped() || std::ranges::any_of(routines, reachable)) return;
  if (program.contains_text("DGEMM ")) throw InputError("it is stripped of its symbols");
  for (const char* name : {"SGEMM ", "CGEMM ", "ZGEMM ", "DSYRK ", "DGEMV "})
    if (program.contains_text(name))
      return mention_real_routines("the BLAS that is linked into it", "the program is stripped");
}

void patch(Routine& routine, const Executable& program, const Function& piece) {
  const std::optional<Function> function = program.function(routine.symbol);
  if (!function || !function->global)
    throw InputError(format("{} is a local function, which its callers may have inlined", piece.name));
  routine.known_original = wrap(*function, routine.replacement);
}

// A routine that runs anyway is left alone, since ranks cannot have their own copies of a patched program.
void patch_static_blas(const Executable& program) {
  look_for_hidden_blas(program);
  std::string without_cost;
  std::vector<Routine*> linked(std::begin(routines), std::end(routines));
  for (OtherName& name : other_names()) {
    const std::optional<Function> function = program.function(name.symbol);
    const std::optional<Function> usual = function ? program.function(name.usual->symbol) : std::nullopt;
    if (function && (usual ? usual->code != function->code : std::strstr(name.symbol, "64") != nullptr) &&
        std::ranges::none_of(linked, [&](const Routine* other) {
          return other->kernel == name.usual->kernel && program.function(other->symbol) &&
                 program.function(other->symbol)->code == function->code;
        }))
      linked.push_back(&name.as_routine());
  }
  for (Routine* routine : linked) {
    const std::vector<Function> pieces = program.pieces(routine->symbol);
    if (pieces.empty()) continue;
    if (!routine->kernel->is_skipped()) {
      without_cost += format("{}{}", without_cost.empty() ? "" : ", ", routine->symbol);
      continue;
    }
    try {
      patch(*routine, program, pieces.front());
    } catch (const InputError& cause) {
      if (routine->kernel->is_always_skipped()) throw;
      mention_real_routines(routine->symbol, format("it cannot be replaced ({})", cause.what()));
    }
  }
  if (!without_cost.empty()) mention_real_routines(without_cost, "the platform gives no cost");
}

}  // namespace

BlasKernel& blas_kernel(std::string_view name) {
  return **std::ranges::find(kernels, name, &BlasKernel::name);
}

void install_blas(const Value& assigned) {
  keep_blas_on_one_core();
  after_loading(keep_blas_on_one_core);
  const bool is_sampled = settings().kernels == KernelMode::Sample;
  if (!settings().save_kernels.empty()) {
    if (!is_sampled)
      throw InputError("--save-kernels has nothing to save, as no kernel is sampled.\nAdd --kernels sample.");
    save_kernels_at_end(assigned);
  }
  if (settings().kernels == KernelMode::Run) return;
  const Executable program;
  if (!is_sampled)
    mention_unknown_kernels(kernels, program);
  else if (platform().calibrated)
    doubt(
        "sampled kernels take the time that they take on this machine, scaled by the speed of the cores; "
        "--kernels "
        "model takes the platform's costs.");
  for (BlasKernel* kernel : kernels) kernel->choose_treatment();
  try {
    patch_static_blas(program);
  } catch (const InputError& cause) {
    throw InputError(
        format("cannot model the BLAS that is linked into {}: {}.\n"
               "Link with a shared BLAS, or build without stripping and link-time optimisation.",
               program.path(), cause.what()));
  }
}

}  // namespace emu::shim
