// The keys that say what a machine draws.
#pragma once

#include <memory>

#include "libemu/platform/document.h"
#include "libemu/platform/platform.h"

namespace emu {

// `platform` has its hosts and its network already. Null if the file has no such key.
std::shared_ptr<const PowerSpec> read_power(const Value& file, const Platform& platform);

}  // namespace emu
