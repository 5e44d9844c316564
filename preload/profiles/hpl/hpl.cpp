#include "preload/profiles/hpl/hpl.h"

#include "launcher/settings.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/bindings/mpi/polls.h"
#include "preload/core/messages.h"
#include "preload/profiles/hpl/parts.h"
#include "preload/profiles/hpl/schedules.h"

namespace emu::shim::hpl {
namespace {

// HPL's banner, and a name that its error messages quote.
bool contains_hpl(const Executable& program) {
  return program.contains_text("HPLinpack") && program.contains_text("HPL_pdtest");
}

bool is_hpc_challenge(const Executable& program) {
  return program.contains_text("Begin of MPIRandomAccess section");
}

void check_program(const Executable& program) {
  if (!contains_hpl(program))
    throw InputError(
        format("the profile hpl does not fit {}, which is not HPL.\nLeave out --profile.", program.path()));
  if (is_hpc_challenge(program))
    throw InputError(
        format("the profile hpl does not fit {}, which is the whole of HPC Challenge: its other "
               "benchmarks need real results.\nLeave out --profile, or build HPL on its own.",
               program.path()));
}

void patch_schedules(const Binary& binary) {
  for (const auto patch : {patch_search, patch_long_broadcasts}) {
    try {
      patch(binary);
    } catch (const InputError& cause) {
      notice(format("this HPL takes longer to emulate than others, since {}.", cause.what()));
    }
  }
}

void imply_settings(Settings& settings) {
  if (settings.kernels == KernelMode::Run)
    throw InputError(
        "--kernels run cannot be used with the profile hpl, whose matrix is folded and holds garbage.\n"
        "Add --profile none to compute for real, or leave out --kernels.");
  if (!settings.kernels) settings.kernels = KernelMode::Model;
  // Samples predict a full emulation on this machine, which measures HPL's own code too.
  if (!settings.compute)
    settings.compute = settings.kernels == KernelMode::Sample ? ComputeMode::Measure : ComputeMode::Ignore;
  // HPL's own code needs little, and the page tables of large stacks would be a tenth of the run's memory.
  if (!settings.stack_size && settings.kernels == KernelMode::Model) settings.stack_size = Bytes{256} << 10;
  if (settings.fold_above) {
    notice("ignoring --fold-above: the profile hpl folds all that HPL can do without");
    settings.fold_above.reset();
  }
}

}  // namespace

bool recognise(const Executable& program) { return contains_hpl(program) && !is_hpc_challenge(program); }

void apply(const Executable& program, Settings& settings) {
  check_program(program);
  imply_settings(settings);
  try {
    const Binary binary(program);
    patch_driver(binary);
    patch_memory(binary);
    patch_pivots(binary);
    patch_skipped(binary);
    trust_polling_loops();
    if (settings.compute == ComputeMode::Ignore) patch_broadcast(binary);
    if (allows_schedules(settings)) patch_schedules(binary);
  } catch (const InputError& cause) {
    throw InputError(
        format("{} is HPL, but the profile hpl cannot be applied: {}.\n"
               "Rebuild it with its symbols (no strip, no -s), without link-time optimisation (no -flto, "
               "no -ipo) and with libhpl.a linked in; or compute for real with --profile none.",
               program.path(), cause.what()));
  }
}

void warn_if_unprofiled(const Executable& program, const Settings& settings) {
  if ((settings.kernels.value_or(KernelMode::Run) != KernelMode::Run || settings.fold_above) &&
      contains_hpl(program))
    doubt(
        "warning: without the profile hpl, HPL takes its pivots from garbage, so its messages, its time and "
        "its "
        "residual check cannot be trusted. Use that profile, or --kernels run without --fold-above.");
}

}  // namespace emu::shim::hpl
