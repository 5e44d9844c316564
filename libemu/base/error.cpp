#include "libemu/base/error.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace emu {

void assertion_failed(const char* condition, const char* file, int line) {
  dprintf(STDERR_FILENO, "emurun: internal error: `%s` does not hold at %s:%d. Please report it.\n",
          condition, file, line);
  std::abort();
}

}  // namespace emu
