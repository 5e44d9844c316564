// Replaces BLAS calls by their cost on the platform or by samples, under `--kernels model` and `sample`.
#pragma once

namespace emu::shim {

// Runs once, after the profile and before any rank. Throws InputError if the kernels cannot be reached.
void install_blas();

}  // namespace emu::shim
