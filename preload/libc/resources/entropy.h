// Under `--compute ignore` a run is repeatable, so what it draws from the kernel follows the seed and the
// rank.
#pragma once

#include <cstddef>

namespace emu::shim {

// Before the ranks get their variables, if the run is such a one.
void seed_random_devices();

// False outside a rank.
bool entropy_is_seeded();

void draw_entropy(void* data, std::size_t size);

}  // namespace emu::shim
