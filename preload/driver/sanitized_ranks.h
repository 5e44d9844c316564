// One runtime of AddressSanitizer serves all ranks. This tells it of their stacks and variables, and ends the
// run on its reports.
#pragma once

#include "launcher/settings.h"
#include "libemu/engine/engine.h"

namespace emu::shim {

// Does nothing to a program that is built without it. Throws InputError for settings that cannot work with
// it.
void adapt_to_sanitizer(Settings& settings);

// The same hooks, for a program that is built without it.
Engine::Hooks with_sanitizer_hooks(Engine::Hooks hooks);

}  // namespace emu::shim
