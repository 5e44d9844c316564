#pragma once

namespace emu {

// Starts loading some cache lines; any address will do. GCC 12 deletes calls to functions that do nothing but
// __builtin_prefetch, hence the assembly.
template <int kLines = 1>
void prefetch(const void* address) {
#pragma GCC unroll 16
  for (long line = 0; line < kLines; ++line) {
#ifdef __clang__
    __builtin_prefetch(static_cast<const char*>(address) + 64 * line);
#else
    asm volatile("prefetcht0 %a0" : : "p"(static_cast<const char*>(address) + 64 * line));
#endif
  }
}

}  // namespace emu
