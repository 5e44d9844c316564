// malloc and its family, which decide what is folded.
#pragma once

#include "libemu/base/quantities.h"

namespace emu::shim {

// `--fold-above`: folds the application's allocations of this size or more.
void fold_allocations_from(Bytes size);

}  // namespace emu::shim
