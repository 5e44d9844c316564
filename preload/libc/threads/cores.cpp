// Runtimes size their teams by the cores that they see. With the host's count, the prediction would depend on
// the host, and thousands of ranks would run out of threads. It also keeps the waiting threads of a larger
// OpenMP team from spinning, which would be charged as work.
#include "preload/libc/threads/cores.h"

#include <pthread.h>
#include <sched.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <cerrno>

#include "preload/core/interposing.h"
#include "preload/core/sides.h"

namespace emu::shim {
namespace {

// One that the host allows, since a runtime may ask for it in a thread's attributes.
std::size_t visible_core = 0;

int show_affinity(std::size_t size, cpu_set_t* set) {
  if (size * 8 <= visible_core) return EINVAL;
  CPU_ZERO_S(size, set);
  CPU_SET_S(visible_core, size, set);
  return 0;
}

// Before this version these functions took other arguments.
template <typename Function>
Function* with_sized_set(const char* name) {
  return reinterpret_cast<Function*>(dlvsym(RTLD_NEXT, name, "GLIBC_2.3.4"));
}

}  // namespace

void choose_visible_core() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  while (!CPU_ISSET(visible_core, &allowed)) ++visible_core;
}

}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT int sched_getaffinity(pid_t process, std::size_t size, cpu_set_t* set) noexcept {
  if (!in_rank())
    return with_sized_set<int(pid_t, std::size_t, cpu_set_t*)>("sched_getaffinity")(process, size, set);
  if (show_affinity(size, set) == 0) return 0;
  errno = EINVAL;
  return -1;
}

EMU_EXPORT int pthread_getaffinity_np(pthread_t thread, std::size_t size, cpu_set_t* set) noexcept {
  if (in_rank()) return show_affinity(size, set);
  return with_sized_set<int(pthread_t, std::size_t, cpu_set_t*)>("pthread_getaffinity_np")(thread, size, set);
}

// A rank that pinned itself would pin the simulator.
EMU_EXPORT int sched_setaffinity(pid_t process, std::size_t size, const cpu_set_t* set) noexcept {
  if (in_rank()) return 0;
  return with_sized_set<int(pid_t, std::size_t, const cpu_set_t*)>("sched_setaffinity")(process, size, set);
}

EMU_EXPORT int pthread_setaffinity_np(pthread_t thread, std::size_t size, const cpu_set_t* set) noexcept {
  if (in_rank()) return 0;
  return with_sized_set<int(pthread_t, std::size_t, const cpu_set_t*)>("pthread_setaffinity_np")(thread, size,
                                                                                                 set);
}

EMU_EXPORT long sysconf(int name) noexcept {
  return name == _SC_NPROCESSORS_ONLN && in_rank() ? 1 : EMU_REAL(sysconf)(name);
}

EMU_EXPORT int get_nprocs() noexcept { return in_rank() ? 1 : EMU_REAL(get_nprocs)(); }
