// What descriptors 0, 1 and 2 refer to, for each rank.
//
// A rank that redirects one really does so, which keeps every system call and every child right. We then keep
// a duplicate, and put it back whenever that rank runs. Until some rank redirects, a switch costs nothing.
#pragma once

#include <optional>

namespace emu::shim {

void prepare_descriptors();

// False before the first rank runs, in a process that is not emulated, and in a forked child.
bool ranks_own_streams();

// A descriptor for what 0, 1 or 2 was when the run began.
int real_descriptor(int standard);
bool is_reserved_descriptor(int descriptor);
bool is_same_file(int first, int second);

// Says which of the run's outputs, 1 or 2, the running rank reaches through this descriptor.
std::optional<int> shared_output(int descriptor);

// True if this is the run's input; for the second, only if the running rank is not the one that may read it.
bool is_real_input(int descriptor);
bool is_denied_input(int descriptor);
void redirect_input_to_null();

// Call it when the running rank may have closed or replaced this descriptor. It preserves errno.
void note_redirection(int descriptor);
void release_descriptors();

// Call it after a failure to open. It preserves errno.
void explain_if_out_of_descriptors();

}  // namespace emu::shim
