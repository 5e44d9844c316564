// A profile adapts one application to emulation: what to fold, what to skip, what to model.
#pragma once

#include <string_view>

namespace emu {
struct Settings;
}  // namespace emu

namespace emu::shim {

// Runs once, before any rank and any constructor of the application. Replaces settings.profile by the name or
// path of the profile in force, or "none"; fills in the modes that the profile implies; and patches the
// program. Throws InputError if that cannot be done safely. `text` is that of a profile in TOML.
void apply_profile(Settings& settings, std::string_view text);

}  // namespace emu::shim
