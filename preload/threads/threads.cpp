#include "preload/threads/threads.h"

#include "preload/threads/callers.h"

namespace emu::shim {

void prepare_threads() { find_shared_code(); }

}  // namespace emu::shim
