// Preloaded, it refuses MADV_GUARD_INSTALL as Linux does before 6.13.
#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

int madvise(void* address, size_t size, int advice) {
  if (advice != 102) return (int)syscall(SYS_madvise, address, size, advice);
  errno = EINVAL;
  return -1;
}
