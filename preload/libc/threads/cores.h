// A rank sees one core, whatever the host has.
#pragma once

namespace emu::shim {

void choose_visible_core();

}  // namespace emu::shim
