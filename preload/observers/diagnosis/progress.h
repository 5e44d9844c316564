// The progress line: rewritten in place on a terminal, and printed now and then into a log.
#pragma once

namespace emu::shim {

// Cheap enough to call every few thousand switches. It also samples the memory in use.
void show_progress();

void erase_progress_line();

}  // namespace emu::shim
