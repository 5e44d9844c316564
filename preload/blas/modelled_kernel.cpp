#include "preload/blas/modelled_kernel.h"

#include "libemu/base/format.h"
#include "libemu/platform/platform.h"
#include "preload/runtime/run.h"

namespace emu::shim {

void ModelledKernel::look_up() {
  model_ = platform().kernels.find(name_);
  looked_up_ = true;
  hosts_differ_ = !platform().host_groups.empty();
  if (!model_ && need_ == Required)
    fail(kStatusBadInput,
         format("the program calls {0}, but the platform {1} gives no cost for it.\n"
                "Add {0} to the platform's kernels, or compute for real with --profile none --kernels run.",
                name_, platform().name));
}

double ModelledKernel::kernel_speed() { return platform().group_of(current_process().host).kernel_speed; }

}  // namespace emu::shim
