// HPL's routines that would only move garbage, some of them by garbage indices. Each takes the time that the
// platform gives under its name, if any. The replacements declare only the leading arguments, which they
// read.
#include <algorithm>

#include "launcher/settings.h"
#include "preload/bindings/blas/modelled_kernel.h"
#include "preload/core/run.h"
#include "preload/profiles/hpl/parts.h"

namespace emu::shim::hpl {
namespace {

// A name as a template argument, so that each routine gets a replacement of its own.
template <std::size_t Size>
struct Name {
  char text[Size];
  constexpr Name(const char (&name)[Size]) { std::copy_n(name, Size, text); }
};

template <Name name>
void charge_for(KernelShape shape) {
  static constinit ModelledKernel kernel(name.text);
  if (kernel.is_free()) return;
  const EmulatorScope scope;
  kernel.charge(shape);
}

template <Name name>
void skip_block(const Binary& binary, Binary::Callers callers) {
  if (settings().kernels == KernelMode::Sample) return sample_mover(binary, name.text, callers);
  binary.replace(
      name.text, callers, +[](int m, int n) {
        charge_for<name>({m, n});
      });
}

// These copy `received` rows into U, of which `exchanged` also trade places with rows of the matrix.
template <Name name>
void skip_exchange(const Binary& binary, Binary::Callers callers) {
  if (settings().kernels == KernelMode::Sample) return sample_mover(binary, name.text, callers);
  binary.replace(
      name.text, callers, +[](int /*exchanged*/, int received, int n) {
        charge_for<name>({received, n});
      });
}

template <Name name>
void skip_pivot_row(const Binary& binary, Binary::Callers callers) {
  if (settings().kernels == KernelMode::Sample) return sample_mover(binary, name.text, callers);
  binary.replace(
      name.text, callers, +[](const Panel* panel) {
        charge_for<name>({1, panel->shape().width});
      });
}

void pdmatgen(GridPointer grid, int rows, int columns, int block) {
  charge_for<"HPL_pdmatgen">({BlockCyclic{block, grid->rows}.count_below(rows, grid->my_row),
                              BlockCyclic{block, grid->columns}.count_below(columns, grid->my_column)});
}

}  // namespace

void patch_skipped(const Binary& binary) {
  binary.replace("HPL_pdmatgen", {"HPL_pdtest"}, pdmatgen);

  skip_block<"HPL_dlacpy">(
      binary, {"HPL_pdupdateNN", "HPL_pdupdateTN", "HPL_pdrpancrN", "HPL_pdrpanllN", "HPL_pdrpanrlN"});
  skip_block<"HPL_dlatcpy">(
      binary, {"HPL_pdupdateNT", "HPL_pdupdateTT", "HPL_pdrpancrT", "HPL_pdrpanllT", "HPL_pdrpanrlT"});
  skip_pivot_row<"HPL_dlocswpN">(binary, {"HPL_pdpancrN", "HPL_pdpanllN", "HPL_pdpanrlN"});
  skip_pivot_row<"HPL_dlocswpT">(binary, {"HPL_pdpancrT", "HPL_pdpanllT", "HPL_pdpanrlT"});

  skip_block<"HPL_dlaswp00N">(binary,
                              {"HPL_pdupdateNN", "HPL_pdupdateNT", "HPL_pdupdateTN", "HPL_pdupdateTT"});
  skip_block<"HPL_dlaswp01N">(binary, {"HPL_pdlaswp00N", "HPL_pdlaswp01N"});
  skip_block<"HPL_dlaswp01T">(binary, {"HPL_pdlaswp00T", "HPL_pdlaswp01T"});
  skip_block<"HPL_dlaswp02N">(binary, {"HPL_pdlaswp00N", "HPL_pdlaswp00T"});
  skip_block<"HPL_dlaswp03N">(binary, {"HPL_pdlaswp00N"});
  skip_block<"HPL_dlaswp03T">(binary, {"HPL_pdlaswp00T"});
  skip_exchange<"HPL_dlaswp04N">(binary, {"HPL_pdlaswp00N"});
  skip_exchange<"HPL_dlaswp04T">(binary, {"HPL_pdlaswp00T"});
  skip_block<"HPL_dlaswp05N">(binary, {"HPL_pdlaswp00N"});
  skip_block<"HPL_dlaswp05T">(binary, {"HPL_pdlaswp00T"});
  skip_block<"HPL_dlaswp06N">(binary, {"HPL_pdlaswp01N"});
  skip_block<"HPL_dlaswp06T">(binary, {"HPL_pdlaswp01T"});
  skip_block<"HPL_dlaswp10N">(binary, {"HPL_pdlaswp01T"});
}

}  // namespace emu::shim::hpl
