#include "libemu/mpi/dynamic/free_cores.h"

#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu::mpi {

int FreeCores::take(HostId host, int wanted, int cores) {
  if (!job_.platform.group_of(host).can_compute) return 0;
  if (const int limit = job_.platform.group_of(host).cores; limit > 0) cores = std::min(cores, limit);
  const auto known = taken_on_.find(host);
  const int used =
      static_cast<int>(job_.living_on(host).size()) + (known == taken_on_.end() ? 0 : known->second);
  const int count = std::clamp(cores - used, 0, wanted);
  if (count > 0) taken_on_[host] += count;
  taken_.insert(taken_.end(), count, host);
  return count;
}

void FreeCores::take_any(int ranks) {
  const Platform& platform = job_.platform;
  const HostId hosts = listed_.empty() ? platform.hosts : static_cast<HostId>(listed_.size());
  int left = ranks;
  for (HostId i = 0; i < hosts && left > 0; ++i) {
    const int slots = listed_.empty() ? platform.group_of(i).slots : listed_[i].slots;
    left -= take(listed_.empty() ? i : listed_[i].host, left, std::max(1, slots / platform.ranks_per_core));
  }
  if (left == 0) return;
  throw InputError(format(
      "cannot spawn {} rank{}: the {} hosts of the {} have {} free for them, and a spawned rank needs a core "
      "of its own.\n{}",
      ranks, ranks == 1 ? "" : "s", hosts, listed_.empty() ? "platform" : "hostfile", ranks - left,
      listed_.empty()
          ? "Use a platform with more hosts or slots; if it leaves their number open, raise -usize."
          : "List more hosts, or give them more slots."));
}

void FreeCores::take_on(std::span<const HostfileLine> lines, int ranks) {
  for (int left = ranks; left > 0;) {
    const int before = left;
    for (const HostfileLine& line : lines) left -= take(line.host, std::min(left, line.slots), INT32_MAX);
    if (left == before)
      throw InputError(format(
          "cannot spawn {} rank{} on the hosts that the program names: they have {} free, and a spawned rank "
          "needs a core of its own.\nRaise hosts.cores, or let the program name other hosts.",
          ranks, ranks == 1 ? "" : "s", ranks - left));
  }
}

}  // namespace emu::mpi
