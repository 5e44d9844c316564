#pragma once

#include <sys/syscall.h>
#include <time.h>

// emurun answers even syscall() with simulated time, so this asks the kernel itself.
static inline void read_host_clock(clockid_t clock, struct timespec* time) {
  long call = SYS_clock_gettime;
  __asm__ volatile("syscall" : "+a"(call) : "D"((long)clock), "S"(time) : "rcx", "r11", "memory");
}
