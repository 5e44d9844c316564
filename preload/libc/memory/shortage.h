// Ends a run that is running out of memory, addresses or mappings, and says what holds them.
#pragma once

#include <cstddef>

namespace emu::shim {

namespace detail {
// glibc's heap is in no state for a report meanwhile.
extern __thread volatile bool inside_heap __attribute__((tls_model("initial-exec")));
extern volatile bool stop_is_due;
}  // namespace detail

// Throws a ResourceError if the ranks cannot fit, however little the program needs.
void check_memory_for(int ranks);

void start_watching_memory();

// For when detail::stop_is_due.
[[noreturn]] void stop_for_lack_of_memory();

// The kernel has refused the running rank an allocation. If it would have refused a process of the rank's
// own as well, this returns, and the program is to see the failure.
void explain_refusal(std::size_t size);

// After mmap() has refused so many bytes.
void stop_if_out_of_mappings(std::size_t size);

}  // namespace emu::shim
