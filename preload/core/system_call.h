#pragma once

namespace emu::shim {

// Goes past libc and whatever is interposed on it, and leaves errno alone. An error comes back negated.
inline long system_call(long number, long first = 0, long second = 0, long third = 0, long fourth = 0) {
  asm volatile("mov %4, %%r10; syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(fourth)
               : "rcx", "r10", "r11", "memory");
  return number;
}

inline long as_word(const volatile void* pointer) { return reinterpret_cast<long>(pointer); }

}  // namespace emu::shim
