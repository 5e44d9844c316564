#include "preload/libc/resources/memory_figures.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <string>

#include "libemu/base/format.h"
#include "libemu/base/pages.h"
#include "preload/core/interposing.h"
#include "preload/core/per_rank.h"
#include "preload/core/system_call.h"

namespace emu::shim {
namespace {

Bytes memory_at_start = 0;
MemoryFigures* allocated_by_rank = nullptr;

std::string with_own_status(const std::string& text, MemoryFigures own) {
  std::istringstream lines(text);
  std::string result;
  for (std::string line; std::getline(lines, line);) {
    const std::string key = line.substr(0, line.find(':'));
    const bool is_peak = key == "VmPeak" || key == "VmHWM";
    if (is_peak || key == "VmSize" || key == "VmRSS" || key == "VmData" || key == "RssAnon")
      line = format("{}:\t{:8} kB", key, (is_peak ? own.peak : own.now) / 1024);
    result += line + '\n';
  }
  return result;
}

// Its fields 23 and 24. The second, the name, may have blanks.
std::string with_own_stat(const std::string& text, MemoryFigures own) {
  const std::size_t after_name = text.rfind(')') + 1;
  std::istringstream fields(text.substr(after_name));
  std::string result = text.substr(0, after_name);
  int number = 3;
  for (std::string field; fields >> field; ++number)
    result += ' ' + (number == 23   ? std::to_string(own.now)
                     : number == 24 ? std::to_string(own.now / kPageBytes)
                                    : field);
  return result + '\n';
}

}  // namespace

void note_memory_at_start() {
  rusage usage{};
  system_call(SYS_getrusage, RUSAGE_SELF, as_word(&usage));
  memory_at_start = usage.ru_maxrss * 1024;
  allocated_by_rank = static_cast<MemoryFigures*>(map_zeros(job().most_ranks() * sizeof(MemoryFigures)));
}

void count_memory(int rank, Bytes change) {
  if (rank < 0) return;
  MemoryFigures& figures = allocated_by_rank[rank];
  figures.now = std::max<Bytes>(figures.now + change, 0);
  figures.peak = std::max(figures.peak, figures.now);
}

MemoryFigures memory_of_rank() {
  const MemoryFigures& own = allocated_by_rank[current_rank()];
  return {memory_at_start + own.now, memory_at_start + own.peak};
}

void show_own_memory_in(int descriptor, const char* path) {
  constexpr std::string_view kFolder = "/proc/self/";
  if (!path || !in_rank() || !std::string_view(path).starts_with(kFolder)) return;
  const std::string_view name = path + kFolder.size();
  if (name != "status" && name != "stat" && name != "statm") return;
  std::array<char, 8192> bytes;
  const long size = system_call(SYS_pread64, descriptor, as_word(bytes.data()), bytes.size(), 0);
  const std::string real(bytes.data(), std::max(size, 0L));
  const MemoryFigures own = memory_of_rank();
  const std::string text = name == "status" ? with_own_status(real, own)
                           : name == "stat" ? with_own_stat(real, own)
                                            : format("{0} {0} 0 0 0 {0} 0\n", own.now / kPageBytes);
  const long copy = system_call(SYS_memfd_create, as_word("emurun-memory"), 0);
  system_call(SYS_pwrite64, copy, as_word(text.data()), std::ssize(text), 0);
  system_call(SYS_dup3, copy, descriptor, system_call(SYS_fcntl, descriptor, F_GETFD) != 0 ? O_CLOEXEC : 0);
  system_call(SYS_close, copy);
}

}  // namespace emu::shim

// A rank's stack is as large as --stack-size has made it.
EMU_EXPORT int getrlimit64(int resource, rlimit64* limit) noexcept {
  using namespace emu::shim;
  const int result = EMU_REAL(getrlimit64)(resource, limit);
  if (result == 0 && resource == RLIMIT_STACK && in_rank())
    limit->rlim_cur = current_process().main.stack.size();
  return result;
}
EMU_EXPORT decltype(getrlimit64) plain_getrlimit asm("getrlimit") __attribute__((alias("getrlimit64")));
