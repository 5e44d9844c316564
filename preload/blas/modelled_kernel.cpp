#include "preload/blas/modelled_kernel.h"

#include "libemu/base/format.h"
#include "libemu/platform/platform.h"

namespace emu::shim {

void ModelledKernel::look_up() {
  model_ = platform().kernels.find(name_);
  looked_up_ = true;
  if (!model_ && need_ == Required)
    fail(kStatusBadInput,
         format("the program calls {0}, but the platform {1} gives no cost for it.\n"
                "Add {0} to the platform's kernels, or compute for real with --profile none --kernels run.",
                name_, platform().name));
}

}  // namespace emu::shim
