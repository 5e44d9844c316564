#define FMT_HEADER_ONLY
#include "libemu/base/format.h"

#include <fmt/format.h>

namespace emu {

std::string vformat(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace emu
