// The start and the end of the ranks' main actors.
#pragma once

#include <deque>
#include <span>

#include "launcher/settings.h"
#include "libemu/engine/stacks.h"
#include "libemu/mpi/job.h"

namespace emu::shim {

// Those of the main actors. The ranks that the run starts with have theirs in the base, by rank.
class RankStacks : public Stacks {
 public:
  using Stacks::Stacks;

  std::span<std::byte> add() { return later_.emplace_back(1, bytes_each())[0]; }
  bool overflowed_at(const void* address) const;

 private:
  std::deque<Stacks> later_;
};

// Ranks that were started with one command.
struct Launch {
  Application application;
  int number = 0;  // among those of its world: MPI_APPNUM
};

namespace detail {
extern RankStacks* rank_stacks;
}

// Ranks that may be spawned, unless -usize asks for more. Room for them costs only addresses.
int most_spawned(const Settings& settings);

// Each will run `body`, which must finish with end_rank().
void spawn_ranks(mpi::Job& job, const Settings& settings, void (*body)(Fiber&));

// The same for those from `first` on, which the job has added since.
void start_added_ranks(int first, Seconds time);

inline RankStacks& rank_stacks() { return *detail::rank_stacks; }

// In the order of their ranks. They never move.
std::deque<Launch>& launches();
inline Launch& launch_of(const mpi::Process& process) { return launches()[process.launch]; }

// For the world that begins with that rank.
void add_launches(std::span<const Application> applications, int first);

// For what each spawn, or each of its ranks, would say again.
void doubt_once(std::string_view message);

// The driver sets it. It starts a new world on those hosts, and returns its first rank. Throws InputError.
inline int (*spawn_world)(std::span<const Application> applications, std::span<const HostId> hosts) = nullptr;

// What _exit() means for the running rank. It is called as application code.
[[noreturn]] void end_rank(int status);

bool all_ranks_ended();

// The first status other than 0 that a rank ended with.
int exit_status_of_ranks();
// Whether that status came from a Fortran runtime error. Other crashes end the run at once.
bool a_rank_crashed();

}  // namespace emu::shim
