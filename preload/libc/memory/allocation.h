// malloc and its family, which decide what is folded.
//
// Policies and observers see every way in which a rank's main thread allocates: malloc, calloc, realloc, the
// aligned forms, new, Fortran's ALLOCATE and array temporaries, MPI_Alloc_mem and MPI_Win_allocate. They
// never see what a runtime library allocates for itself. They run inside an EmulatorScope.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "launcher/settings.h"
#include "libemu/memory/folding.h"
#include "preload/image/stacks/call_sites.h"

namespace emu::shim {

struct Allocation {
  std::size_t size;
  const CallSite& site;
};

struct Treatment {
  bool fold = false;
  // What stays private in a folded allocation: ascending, disjoint, and within its size.
  std::vector<ByteRange> private_ranges;
};

// Answers nothing to leave the choice to `--fold-above`. It may throw InputError.
using AllocationPolicy = std::optional<Treatment> (*)(const Allocation& allocation);

// Each allocation of `smallest` bytes or more then costs a walk of the stack.
void set_allocation_policy(AllocationPolicy policy, std::size_t smallest = 1);

// realloc() is a release and then an allocation. `released` also gets addresses that `allocated` never saw.
struct AllocationObserver {
  void (*allocated)(const Allocation& allocation, const void* address, bool folded);
  void (*released)(const void* address);
};
void set_allocation_observer(AllocationObserver observer, std::size_t smallest = 1);

// Sees each malloc() of the application first, with the address that it will return to, and answers null to
// decline. It runs inside an EmulatorScope. free() knows what to do with memory from Folding.
using AllocationHook = void* (*)(std::size_t size, const void* call_site);
void set_allocation_hook(AllocationHook hook);

// Applies `--fold-above` and `--huge-pages`, and starts watching the host's memory.
void prepare_memory(const Settings& settings);

// What the program asks of MPI, treated as its own malloc() or calloc() would be. Null if there is no memory.
// Call these inside an EmulatorScope. free() releases the result.
void* allocate_for_program(std::size_t size, std::size_t alignment);
void* allocate_zeros_for_program(std::size_t size);

}  // namespace emu::shim
