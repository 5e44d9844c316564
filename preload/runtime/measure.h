// `--compute measure`: charges a rank the host CPU time of its own code.
#pragma once

namespace emu::shim {

void start_measuring();

}  // namespace emu::shim
