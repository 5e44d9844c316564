// Names that mean something else on each host: shared memory, semaphores, queues and local sockets.
//
// This machine stands for the host of rank 0, so the programs around the run meet that host under the plain
// names. Any other host gets a suffix, and what it has made is removed when the run ends.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "libemu/base/quantities.h"

namespace emu::shim {

// 0 outside a rank, and on the host of rank 0.
int number_of_own_host();
int number_of_host(HostId host);

// Empty if that number is 0.
std::string suffix_of_own_host();

void remove_at_end_of_run(std::function<void()> remove);
void remove_things_of_other_hosts();

// A socket has been bound to it, so from now on each host has its own.
void note_local_path(std::string_view path);
bool is_local_path(std::string_view path);

// What a path means to the running rank. /proc/PID is /proc/self, if that is the rank's ID.
class RankPath {
 public:
  enum class Use { Look, Create };

  RankPath(const char* path, Use use);
  operator const char*() const { return own_.empty() ? given_ : own_.c_str(); }  // NOLINT(*-explicit-*)

 private:
  const char* given_;
  std::string own_;
};

// The same, for a name of shm_open() or sem_open(). Their files have that prefix.
std::string name_on_own_host(const char* name, std::string_view prefix, RankPath::Use use);

}  // namespace emu::shim
