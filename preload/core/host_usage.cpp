#include "preload/core/host_usage.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "libemu/memory/address_spaces.h"
#include "libemu/memory/backing.h"
#include "preload/core/interposing.h"
#include "preload/core/run.h"

namespace emu::shim {
namespace {

Bytes peak = 0;

Seconds read_host_seconds(clockid_t clock) {
  timespec time{};
  EMU_REAL(clock_gettime)(clock, &time);
  return static_cast<Seconds>(time.tv_sec) + static_cast<Seconds>(time.tv_nsec) * 1e-9;
}

const Seconds started = read_host_seconds(CLOCK_MONOTONIC);

// From a line such as "Pss:   1234 kB".
Bytes read_size(const char* path, const char* key) {
  Bytes size = 0;
  if (std::FILE* file = std::fopen(path, "re")) {
    for (char line[256]; std::fgets(line, sizeof line, file);)
      if (std::strncmp(line, key, std::strlen(key)) == 0) size = std::atoll(line + std::strlen(key)) * 1024;
    std::fclose(file);
  }
  return size;
}

Bytes read_status(const char* key) { return read_size("/proc/self/status", key); }

const Backing& backing() { return address_spaces().folding().backing(); }

}  // namespace

Seconds host_time_since_start() { return read_host_seconds(CLOCK_MONOTONIC) - started; }
Seconds host_cpu_time() { return read_host_seconds(CLOCK_PROCESS_CPUTIME_ID); }

Bytes current_memory() {
  const Bytes memory = read_size("/proc/self/smaps_rollup", "Pss:") + read_status("VmPTE:") +
                       static_cast<Bytes>(backing().huge_bytes());
  peak = std::max(peak, memory);
  return memory;
}

Bytes peak_memory() {
  // The kernel's own high-water mark catches memory that came and went between two of our samples. But it
  // would count each place where the folded block, or a shared one, was mapped for a while.
  const Bytes since_released =
      backing().ever_covered() || heap_has_shared_pages ? 0 : read_status("VmHWM:") - read_status("VmRSS:");
  const Bytes now = current_memory();
  return std::max(peak, now + since_released);
}

}  // namespace emu::shim
