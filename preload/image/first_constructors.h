// The shim's constructors must run before those of every other object, and `-z initfirst` asks for that. But
// the loader grants it to one object only, and before glibc 2.34 that is libpthread.
#pragma once

namespace emu::shim {

// For the start-up code of any library, which comes before that library's constructors. Runs the shim's,
// unless the loader has begun to.
void construct_shim_if_late();

}  // namespace emu::shim
