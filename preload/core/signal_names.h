#pragma once

#include <array>
#include <string_view>

namespace emu::shim {

// Without "SIG". glibc has a function for this only from version 2.32 on.
inline std::string_view name_of_signal(int signal) {
  constexpr std::array<std::string_view, 32> kNames = {
      "0",    "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
      "SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
      "TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS"};
  return static_cast<std::size_t>(signal) < kNames.size() ? kNames[signal] : "RT";
}

}  // namespace emu::shim
