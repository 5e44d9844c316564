// Tells the keys and threads of a rank from those of a library that all ranks share.
#pragma once

namespace emu::shim {

// Whether the call that returns to this address is the running rank's own business.
bool called_by_rank(const void* return_address);

// True in libc, the loader, the shim and BLAS. Safe in a signal handler.
bool is_shared_code(const void* address);

void find_shared_code();

}  // namespace emu::shim
