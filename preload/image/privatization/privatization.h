// Gives each rank its own variables of the private objects, by one of two mechanisms.
#pragma once

#include <span>

#include "launcher/settings.h"
#include "preload/image/loaded_objects.h"

namespace emu::shim {

// For the objects loaded at start-up. Returns the mechanism in use; throws InputError if the one asked for
// cannot work.
Privatization privatize(Privatization wanted);

// For those loaded later. Every rank gets them, as they are now.
void privatize_more(std::span<const LoadedObject* const> objects);

bool ranks_run_copies();

void switch_variables_to(int rank);
void prefetch_variables(int rank, int depth);

// The reverse of address_for_rank(), for any rank: where the loader and the symbol tables have it.
const void* original_address(const void* address);

}  // namespace emu::shim
