/* Annotations for programs that emurun is to emulate, in C99 or C++. See docs/reference/annotations.md.
 *
 * There is nothing to link, and the same binary runs normally under a real MPI: allocations are then
 * malloc's, every block runs, and injections do nothing.
 */
#ifndef EMU_H_INCLUDED
#define EMU_H_INCLUDED

#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>

/* A program built with one version runs under every emurun of that version or a later one. */
#define EMU_VERSION 2

/* In place of a number of runs: as many as it takes for their mean to settle. */
#define EMU_UNTIL_STABLE 0

#ifdef __cplusplus
extern "C" {
#endif

/* Not for programs: what emurun exports as `emu_interface`. Later versions may only append to it. */
struct emu_detail_calls {
  int (*serves)(int version);
  void* (*allocate)(size_t size, const size_t* shared, size_t ranges);
  void (*release)(void* allocation);
  int (*begin_sample)(const char* name, int is_global, int runs, double work);
  void (*end_sample)(void);
  void (*inject_seconds)(double seconds);
  void (*inject_flops)(double flops);
  /* Since version 2. */
  void (*begin_region)(const char* name);
  void (*end_region)(const char* name);
};

#ifdef __cplusplus
}
#define EMU_DETAIL_CAST(type, value) static_cast<type>(value)
#else
#define EMU_DETAIL_CAST(type, value) ((type)(value))
#endif

/* Null unless the caller is emulated. A weak symbol would not do: without PIE, the linker makes it null. */
static inline const struct emu_detail_calls* emu_detail_find(void) {
  static void* known; /* its own address, if there is no emurun */
  void* found = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (!found) {
    found = dlsym(NULL /* RTLD_DEFAULT, which needs _GNU_SOURCE */, "emu_interface");
    if (!found) {
      dlerror(); /* the failure is not the program's to find */
      found = &known;
    }
    __atomic_store_n(&known, found, __ATOMIC_RELAXED);
  }
  if (found == &known) return NULL;
  const struct emu_detail_calls* calls = EMU_DETAIL_CAST(const struct emu_detail_calls*, found);
  return calls->serves(EMU_VERSION) ? calls : NULL;
}

/* 1 under emurun, otherwise 0. This alone may be called from any thread. */
static inline int emu_is_emulated(void) { return emu_detail_find() != NULL; }

/* As malloc, but the bytes from shared[2 * i] up to shared[2 * i + 1], excluded, hold garbage under emurun,
 * for each i below `ranges`. The ranges ascend and do not overlap. All other bytes are private. */
static inline void* emu_partial_shared_malloc(size_t size, const size_t* shared, size_t ranges) {
  const struct emu_detail_calls* calls = emu_detail_find();
  return calls ? calls->allocate(size, shared, ranges) : malloc(size);
}

/* As malloc, but under emurun it takes no room and holds garbage. */
static inline void* emu_shared_malloc(size_t size) {
  const size_t all[2] = {0, size};
  return emu_partial_shared_malloc(size, all, 1);
}

/* For both kinds of allocation. */
static inline void emu_shared_free(void* allocation) {
  const struct emu_detail_calls* calls = emu_detail_find();
  if (calls)
    calls->release(allocation);
  else
    free(allocation);
}

/* Whether to run a block, which must call emu_sample_end() on its way out and make no MPI call:
 *
 *   if (emu_sample_local("smooth", 10, rows * columns)) {
 *     smooth(grid, rows, columns);
 *     emu_sample_end();
 *   }
 *
 * Under emurun each rank runs and times the block of that name `runs` times. From then on the answer is 0,
 * and the rank is charged in proportion to `work`, in any unit; give 1 if the block never varies. */
static inline int emu_sample_local(const char* name, int runs, double work) {
  const struct emu_detail_calls* calls = emu_detail_find();
  return calls ? calls->begin_sample(name, 0, runs, work) : 1;
}

/* The same, but the runs of all ranks count together. */
static inline int emu_sample_global(const char* name, int runs, double work) {
  const struct emu_detail_calls* calls = emu_detail_find();
  return calls ? calls->begin_sample(name, 1, runs, work) : 1;
}

static inline void emu_sample_end(void) {
  const struct emu_detail_calls* calls = emu_detail_find();
  if (calls) calls->end_sample();
}

/* The rank computes for this much simulated time, whatever the speed of its host. */
static inline void emu_inject_seconds(double seconds) {
  const struct emu_detail_calls* calls = emu_detail_find();
  if (calls) calls->inject_seconds(seconds);
}

/* The rank computes this many operations, at the rate that the platform gives a large dgemm on its core. */
static inline void emu_inject_flops(double flops) {
  const struct emu_detail_calls* calls = emu_detail_find();
  if (calls) calls->inject_flops(flops);
}

/* The summary gives the simulated time between these two, by name. They wait for no other rank. Regions of
 * different names may nest or overlap, and may hold MPI calls. */
static inline void emu_region_begin(const char* name) {
  const struct emu_detail_calls* calls = emu_detail_find();
  if (calls) calls->begin_region(name);
}

static inline void emu_region_end(const char* name) {
  const struct emu_detail_calls* calls = emu_detail_find();
  if (calls) calls->end_region(name);
}

#endif
