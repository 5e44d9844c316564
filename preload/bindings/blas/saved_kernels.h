// `--save-kernels`: the run's platform, with the sampled costs in place of its own.
#pragma once

namespace emu::shim {

// Runs before any rank.
void save_kernels_at_end();

}  // namespace emu::shim
