// Defining a function in place of another library's, and reaching the one that it hides.
#pragma once

#include <dlfcn.h>

// Marks a function that the application's calls must reach. Everything else in the shim is hidden.
#define EMU_EXPORT extern "C" __attribute__((visibility("default")))

// The definition that ours hides. Safe before the shim's constructors and from any thread.
#define EMU_REAL(function)                                                                         \
  ([] {                                                                                            \
    static const auto real = reinterpret_cast<decltype(&::function)>(dlsym(RTLD_NEXT, #function)); \
    return real;                                                                                   \
  }())
