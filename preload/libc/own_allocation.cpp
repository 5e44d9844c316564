// The shim's own operator new. It goes straight to glibc, past our malloc and any that the application
// defines, whose state would be swapped with each rank.
#include <new>

#include "preload/libc/glibc_heap.h"

namespace {

void* checked(void* allocation) {
  if (!allocation) throw std::bad_alloc();
  return allocation;
}

}  // namespace

void* operator new(std::size_t size) { return checked(__libc_malloc(size)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return checked(__libc_memalign(static_cast<std::size_t>(alignment), size));
}
void operator delete(void* allocation) noexcept { __libc_free(allocation); }
void operator delete(void* allocation, std::size_t) noexcept { __libc_free(allocation); }
void operator delete(void* allocation, std::align_val_t) noexcept { __libc_free(allocation); }
void operator delete(void* allocation, std::size_t, std::align_val_t) noexcept { __libc_free(allocation); }
