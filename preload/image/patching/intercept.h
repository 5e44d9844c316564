// Stands in for a function whose signature is only known at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "preload/image/patching/executable.h"

namespace emu::shim {

// What the caller finds in its registers when the function returns. intercept.cpp's assembly shares the
// layout.
struct alignas(64) Registers {
  std::byte legacy_state[160];
  std::uint64_t xmm[16][2];
  std::byte reserved[96];
  std::uint64_t components_in_use;  // XSAVE's header
  std::byte wide_vectors[2168];
  std::uint64_t arguments[6];  // rdi, rsi, rdx, rcx, r8, r9
  std::uint64_t rax, r10, r11;
};

struct InterceptedCall {
  Registers& registers;
  const std::uint64_t* stack;  // the arguments that found no register
  const void* original;        // null unless it was kept

  // An address within the instruction that made the call.
  const void* call_site() const { return reinterpret_cast<const void*>(stack[-1] - 1); }

  void return_integer(std::uint64_t bits) { registers.rax = bits; }
  void return_floating(std::uint64_t bits);

  // Runs the function with a copy of that many words of the stack, and takes over its results.
  void run_original(std::size_t stack_words);
};

enum class Original { Kept, Lost };

// Throws InputError as patch.h does.
void intercept(const Function& function, Original original, std::function<void(InterceptedCall&)> handler);

}  // namespace emu::shim
