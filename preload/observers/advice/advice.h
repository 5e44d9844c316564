// `--advise`: watches a small real run, then lists what took the memory and the time, and drafts a profile.
#pragma once

namespace emu::shim {

// Call it before the ranks start.
void start_advising();

}  // namespace emu::shim
