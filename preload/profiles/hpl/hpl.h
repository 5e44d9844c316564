// The profile of High-Performance Linpack. docs/reference/profiles.md says what it does and why.
#pragma once

namespace emu {
struct Settings;
}

namespace emu::shim {
class Executable;
}

namespace emu::shim::hpl {

// True for HPL on its own, even if it cannot be patched.
bool recognise(const Executable& program);

// Throws InputError if the program or the settings do not allow it.
void apply(const Executable& program, Settings& settings);

// Warns if the program is HPL and the settings would feed it garbage without the profile's care.
void warn_if_unprofiled(const Executable& program, const Settings& settings);

}  // namespace emu::shim::hpl
