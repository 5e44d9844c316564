// Reaches the definition of a function that ours hides.
#pragma once

#include <dlfcn.h>

// Safe before the shim's constructors and from any thread.
#define EMU_REAL(function)                                                                         \
  ([] {                                                                                            \
    static const auto real = reinterpret_cast<decltype(&::function)>(dlsym(RTLD_NEXT, #function)); \
    return real;                                                                                   \
  }())
