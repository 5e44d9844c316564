// A process that starts again as ranks cannot take back what it has read and printed. So rank 0 gets the same
// input once more, and does not print that much a second time.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace emu::shim {

struct Transferred {
  // In lines, since times and names may have other lengths when they are printed again.
  struct Printed {
    std::size_t lines = 0;
    std::size_t letters = 0;  // after the last line
  };

  std::string input;
  std::array<Printed, 2> printed;  // to the standard output, and to the standard error
};

void repeat_in_first_rank(Transferred transferred);

// For the running rank. The first returns 0 once the real input is due.
ssize_t read_repeated_input(int descriptor, void* data, std::size_t size);
std::string_view without_repeated_output(int output, std::string_view text);

}  // namespace emu::shim
