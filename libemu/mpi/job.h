// One MPI job: its processes, and the simulated machine under them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "libemu/compute/nodes.h"
#include "libemu/engine/engine.h"
#include "libemu/memory/address_spaces.h"
#include "libemu/mpi/actor.h"
#include "libemu/mpi/causes.h"
#include "libemu/mpi/comm.h"
#include "libemu/mpi/flow_control.h"
#include "libemu/mpi/observer.h"
#include "libemu/mpi/registration.h"
#include "libemu/net/network.h"

namespace emu::mpi {

class Backlog;
class Meter;
class Selection;

enum class Stage : char { Starting, Initialized, Finalized };

// A rank. Those that are spawned are numbered on from the others, whatever their place in their own world.
struct alignas(64) Process {
  // A sender that is never made to wait would fill the host's memory with messages from the future.
  static constexpr int kMostSendsAhead = 256;

  int rank = 0;
  HostId host = 0;
  std::int32_t sends_ahead = 0;         // since the world last caught up with it
  Stage stage = Stage::Starting;        // of its use of MPI, through MPI_Init or sessions
  Stage world_stage = Stage::Starting;  // of MPI_Init and MPI_Finalize alone
  Ref<Comm> world;
  Actor* pollers = nullptr;  // those of its actors that are in a polling loop
  Actor main;
  std::int32_t slot = 0;    // its place among the ranks of its host
  std::int32_t launch = 0;  // for whoever starts the ranks: which command it runs
  Ref<Comm> self;           // made on first use
};

class Job {
 public:
  struct Traffic {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
    std::uint64_t digest = 0;  // of who sent how much to whom, in any order
    Bytes largest = 0;
  };

  // `hosts` gives the host of each rank. So many more may be added later.
  Job(const Platform& platform, std::span<const HostId> hosts, std::shared_ptr<Selection> selection,
      int most_added = 0);

  // Ranks with a world of their own, which share no core. Returns the first; none of them is started.
  int add_world(std::span<const HostId> hosts);
  int most_ranks() const { return static_cast<int>(processes_.capacity()); }

  // Both are for the running actor, at its clock. The second gives its rank's share of the host to the rest.
  std::vector<int> living_on(HostId host);
  void leave_host();

  int size() const { return static_cast<int>(processes_.size()); }
  Process& process(int rank) { return processes_[rank]; }
  const Process& process(int rank) const { return processes_[rank]; }
  std::span<Process> processes() { return processes_; }
  std::span<const Process> processes() const { return processes_; }
  FlowControl& flow_into(int rank) { return flow_controls_[rank]; }
  Comm& self_of(Process& process);

  // Starts the actor, with the clock, owner and body that it holds.
  void spawn(Actor& actor, std::span<std::byte> stack) {
    if (causes) [[unlikely]]
      causes->starts(actor);
    engine.spawn(actor, actor.stack = stack);
  }

  // Null if nobody watches.
  MessageObserver* observer() const { return observer_; }
  void set_observer(MessageObserver* observer) { network.set_observer(observer_ = observer); }

  // Of the host where most ranks share a core; 0 for both if none do.
  struct Crowding {
    int ranks = 0;
    int cores = 0;
  };
  Crowding crowding() const { return crowding_; }

  // That of the main actor which has got furthest.
  Seconds latest_clock() const;

  // What follows is for the running actor.
  Actor& actor() const { return static_cast<Actor&>(*engine.current()); }
  Process& current() { return processes_[engine.current()->owner]; }
  Seconds clock() const { return engine.current()->clock; }

  // The program's work, and the library's. Other actors may run meanwhile.
  void compute(const Work& work) { perform(work, CauseObserver::Cost::Program); }
  void perform(const Work& work, CauseObserver::Cost cost = CauseObserver::Cost::Library) {
    if (helpers > 0 || causes || meter) [[unlikely]]
      return perform_and_tell(work, cost);
    nodes.perform(work);
  }

  // Lets time pass in the library, with no work to do.
  void rest(Seconds duration, CauseObserver::Cost cost);

  // For an actor that waits for the running one, in some other way than through a request.
  void release(Actor& waiter);

  // Reading the clock takes time, or a loop that waits for it would never end.
  Seconds read_clock();

  // Both let the other ranks catch up, since the caller may be waiting for one of them outside MPI.
  void sleep(Seconds duration);
  void yield();

  // A call that takes or releases a lock, which takes no time unless it is part of a loop that only waits.
  void after_lock_call();

  // Lets the others catch up in the middle of the program's own code.
  void pause();

  // Ends a test or a probe that found nothing, or a call that may be part of a spin on memory.
  void after_fruitless_poll(bool reads_outside = false);

  // Ends a call outside the library, with that cost, that has found the system unchanged.
  void after_look_outside(Seconds cost);

  // The same as the first, for a program that is known to poll only for messages. `place` tells its polls
  // apart.
  void after_trusted_poll(std::uint64_t place);

  // Waits inside the library until woken.
  void await() {
    Actor& self = actor();
    if (self.is_helper) [[unlikely]]
      return await_as_helper(self);
    engine.suspend();
    self.note_waking();
  }

  // Lets the rank's helpers do what they can at this time, which takes the rank's core.
  void make_progress();

  // For an event: whether the rank is now waiting or polling in the library. If not, `retry` fires when it
  // may be.
  bool is_in_library(int rank, Event& retry);

  // Charges the cost of a test or a probe, and waits for the world, so that the answer is true at that time.
  void before_poll(Seconds cost);

  // Something happened to that rank, or it did something: its actors that poll must look again now.
  void stir(int rank) {
    if (pollers_ != 0) stir(processes_[rank]);
  }

  const Platform& platform;
  bool spins_on_memory = false;  // some rank has been seen to
  int helpers = 0;
  CauseObserver* causes = nullptr;  // null unless the run is analysed
  Meter* meter = nullptr;           // null unless the platform has power figures
  Backlog* backlog = nullptr;       // of the running actor, if it keeps one
  bool synchronous_sends = false;   // the program's standard sends wait for their receives
  Traffic traffic;
  Registrations registrations;
  AddressSpaces spaces;
  Engine engine;
  Nodes nodes;
  Network network;
  std::shared_ptr<Selection> selection;  // of the algorithms of collectives

 private:
  void group_ranks_by_host();
  RankPlace place_of(const Process& process) const;
  void place_on_nodes();
  void make_world(int first);
  void share_cores();
  void perform_and_tell(const Work& work, CauseObserver::Cost cost);
  double load_of(HostId host);
  void offer_core();
  void stir(Process& process);
  void mark_polling(Actor& actor);
  void pass_time(Seconds cost, const Turn& call);
  void doze(Seconds duration);
  void await_as_helper(Actor& helper);

  MessageObserver* observer_ = nullptr;
  int pollers_ = 0;
  Crowding crowding_;
  Seconds least_latency_ = 0;
  std::vector<Process> processes_;  // never moved
  std::vector<FlowControl> flow_controls_;
  std::vector<std::vector<int>> ranks_on_;  // by host
  std::vector<RankPlace> places_;           // by rank, if the nodes need them
  std::shared_ptr<SharedCores> shared_cores_;
};

}  // namespace emu::mpi
