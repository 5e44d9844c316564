// Replaces BLAS calls by their cost on the platform or by samples, under `--kernels model` and `sample`.
#pragma once

namespace emu {
struct Value;
}

namespace emu::shim {

// Runs once, after the profile and before any rank. Throws InputError if the kernels cannot be reached.
// `assigned` is what --set changed in the platform, for --save-kernels.
void install_blas(const Value& assigned);

}  // namespace emu::shim
