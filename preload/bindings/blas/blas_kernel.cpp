#include "preload/bindings/blas/blas_kernel.h"

#include <algorithm>
#include <utility>

#include "launcher/settings.h"
#include "libemu/base/format.h"
#include "libemu/platform/platform.h"
#include "libemu/platform/spelling.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"
#include "preload/image/patching/executable.h"

namespace emu::shim {
namespace {

// The kernels of an LU factorisation are skipped even without a rule. A prediction would be worthless without
// the cost of the major ones; the minor ones are then free.
constexpr std::string_view kMajor[] = {"dgemm", "dtrsm"};
constexpr std::string_view kMinor[] = {"daxpy",  "dcopy", "dscal", "dswap",
                                       "idamax", "dgemv", "dger",  "dtrsv"};

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool has_rule(std::string_view name) { return platform().kernels.find(name) != nullptr; }

void mention_free_kernels() {
  static bool mentioned = false;
  if (std::exchange(mentioned, true)) return;
  std::string names;
  for (const std::string_view name : kMinor)
    if (!has_rule(name)) names += format("{}{}", names.empty() ? "" : ", ", name);
  doubt(format("skipped and charged nothing, as the platform gives no cost: {}.", names));
}

// The constant stays, since the overhead of a call depends on neither its flops nor its precision.
template <typename Terms>
void scale(Terms& terms, double factor) {
  for (Seconds* term : {&terms.per_m, &terms.per_n, &terms.per_k, &terms.per_mn, &terms.per_mk, &terms.per_nk,
                        &terms.per_mnk})
    *term *= factor;
}

KernelModel scaled(KernelModel model, double factor) {
  for (KernelRule& rule : model.rules) {
    scale(rule, factor);
    if (rule.deviation) scale(*rule.deviation, factor);
  }
  return model;
}

std::string_view without_interface(std::string_view symbol) {
  constexpr std::string_view kCblas = "cblas_";
  if (symbol.starts_with(kCblas)) symbol.remove_prefix(kCblas.size());
  if (symbol.ends_with('_')) symbol.remove_suffix(1);
  return symbol;
}

}  // namespace

bool BlasKernel::is_always_skipped() const { return is_among(kMajor, name_) || is_among(kMinor, name_); }

void BlasKernel::choose_treatment() {
  if (settings().kernels == KernelMode::Sample) {
    static const KernelModel& no_rules = *new KernelModel;
    cost_.use(no_rules);
    skipped_ = sampled_ = true;
    return;
  }
  if (has_rule(name_))
    source_ = name_;
  else if (has_rule(in_double_))
    source_ = in_double_;
  else if (over_dgemm_ > 0 && has_rule("dgemm") && !is_always_skipped())
    source_ = "dgemm";
  skipped_ = source_ || is_always_skipped();
  awaits_first_call_ = source_ != name_;
}

void BlasKernel::first_call() {
  awaits_first_call_ = false;
  if (source_) {
    const double factor = std::string_view(source_) == in_double_ ? over_double_ : over_dgemm_;
    cost_.use(*new KernelModel(scaled(*platform().kernels.find(source_), factor)));
    doubt(format("the platform gives no cost for {}: it is estimated as {} times that of {}.", name_, factor,
                 source_));
  } else if (is_among(kMajor, name_)) {
    fail(kStatusBadInput,
         format("the program calls {0}, but the platform {1} gives no cost for it.\n"
                "Add {0} to the platform's kernels, or compute for real with --profile none --kernels run.",
                name_, platform().name));
  } else if (skipped_) {
    mention_free_kernels();
  } else {
    mention_real_routines(name_, "the platform gives no cost");
  }
}

void mention_real_routines(std::string_view routines, std::string_view cause) {
  const bool measured = settings().compute == ComputeMode::Measure;
  doubt(format("run for real and {}, as {}: {}.", measured ? "timed on this machine" : "charged nothing",
               cause, routines));
}

void mention_unknown_kernels(std::span<BlasKernel* const> kernels, const Executable& program) {
  std::vector<std::string_view> known;
  for (const BlasKernel* kernel : kernels) known.emplace_back(kernel->name());
  // The first of the nearest is suggested, and most rules are for double precision.
  std::stable_partition(known.begin(), known.end(),
                        [](std::string_view name) { return name.starts_with('d'); });
  const bool has_profile = settings().profile != "none";
  for (const auto& [name, model] : platform().kernels.by_name) {
    if (is_among(known, name) || (has_profile && program.function(name) && without_interface(name) == name))
      continue;
    std::string remedy = suggest(without_interface(name), known);
    if (!remedy.ends_with('?')) {
      // No BLAS name has an underscore, so this one may be for the profile of another program.
      if (!has_profile && name.find('_') != std::string::npos) continue;
      remedy = "Name a BLAS routine, such as \"dgemm\", or a function that the profile replaces.";
    }
    doubt(format("the platform's kernels.{} is never used, as no kernel has that name. {}", name, remedy));
  }
}

}  // namespace emu::shim
