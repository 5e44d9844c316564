// Replaces BLAS calls by their cost on the platform or by samples, under `--kernels model` and `sample`.
#pragma once

#include <string_view>

namespace emu {
struct Value;
}

namespace emu::shim {

class BlasKernel;

// Runs once, after the profile and before any rank. Throws InputError if the kernels cannot be reached.
// `assigned` is what --set changed in the platform, for --save-kernels.
void install_blas(const Value& assigned);

// There must be one of that name.
BlasKernel& blas_kernel(std::string_view name);

}  // namespace emu::shim
