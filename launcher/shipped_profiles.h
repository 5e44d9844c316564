// The files of profiles/, which the build embeds.
#pragma once

#include <algorithm>

#include "libemu/platform/shipped.h"

namespace emu {

std::span<const ShippedPlatform> shipped_profiles();

// The values of --profile that are not paths.
inline bool is_profile_name(std::string_view value) {
  return value == "auto" || value == "none" || value == "hpl" ||
         std::ranges::count(shipped_profiles(), value, &ShippedPlatform::name) != 0;
}

}  // namespace emu
