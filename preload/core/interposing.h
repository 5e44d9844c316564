// Defining a function in place of another library's, and reaching the one that it hides.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <type_traits>

// Marks a function that the application's calls must reach. Everything else in the shim is hidden.
#define EMU_EXPORT extern "C" __attribute__((visibility("default")))

// The definition that ours hides. Safe before the shim's constructors and from any thread.
#define EMU_REAL(function)                                                                         \
  ([] {                                                                                            \
    static const auto real = reinterpret_cast<decltype(&::function)>(dlsym(RTLD_NEXT, #function)); \
    return real;                                                                                   \
  }())

// Before this version, conditions had another layout.
#define EMU_REAL_CONDITION(function)                                                          \
  ([] {                                                                                       \
    static const auto real =                                                                  \
        reinterpret_cast<decltype(&::function)>(dlvsym(RTLD_NEXT, #function, "GLIBC_2.3.2")); \
    return real;                                                                              \
  }())

// For a function that libc's headers rename, or declare only in some versions: the same, by its symbol.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EMU_REAL_SYMBOL(Type, symbol)                                                              \
  ([] {                                                                                            \
    static const auto real = reinterpret_cast<std::add_pointer_t<Type>>(dlsym(RTLD_NEXT, symbol)); \
    return real;                                                                                   \
  }())
// NOLINTEND(bugprone-macro-parentheses)

// The bounds of the shim's code, from the linker.
extern "C" [[gnu::visibility("hidden")]] const std::byte __ehdr_start[], __etext[];

// In an exported function. The shim's own code wants the real one, even while it serves a rank.
#define EMU_CALLED_BY_SHIM \
  (__builtin_return_address(0) >= __ehdr_start && __builtin_return_address(0) < __etext)
