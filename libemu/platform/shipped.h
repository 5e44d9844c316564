// The files of platforms/, which the build embeds.
#pragma once

#include <span>
#include <string_view>

namespace emu {

struct ShippedPlatform {
  std::string_view name;
  std::string_view text;
};

std::span<const ShippedPlatform> shipped_platforms();

}  // namespace emu
