// glibc's allocator under its other names. dlsym() allocates, so it cannot be used to find these.
#pragma once

#include <cstddef>

extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* allocation, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);
void __libc_free(void* allocation);
}

// Within a few bytes. It is in the word before the block, and malloc_usable_size() is ours.
inline std::size_t size_in_heap(const void* block) { return static_cast<const std::size_t*>(block)[-1]; }
