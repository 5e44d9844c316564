// One MPI job: its processes, and the simulated machine under them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "libemu/compute/node.h"
#include "libemu/engine/engine.h"
#include "libemu/memory/address_spaces.h"
#include "libemu/mpi/actor.h"
#include "libemu/mpi/comm.h"
#include "libemu/mpi/flow_control.h"
#include "libemu/mpi/observer.h"
#include "libemu/net/network.h"

namespace emu::mpi {

class Selection;

enum class Stage : char { Starting, Initialized, Finalized };

// A rank.
struct alignas(64) Process {
  int rank = 0;
  HostId host = 0;
  std::int32_t sends_ahead = 0;  // since the world last caught up with it
  Stage stage = Stage::Starting;
  Ref<Comm> world;
  Actor* pollers = nullptr;  // those of its actors that are in a polling loop
  Actor main;
  std::int32_t slot = 0;  // its place among the ranks of its host
  Ref<Comm> self;         // made on first use
};

class Job {
 public:
  struct Traffic {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
    std::uint64_t digest = 0;  // of who sent how much to whom, in any order
  };

  // `hosts` gives the host of each rank.
  Job(const Platform& platform, std::span<const HostId> hosts, std::shared_ptr<Selection> selection);

  int size() const { return static_cast<int>(processes_.size()); }
  Process& process(int rank) { return processes_[rank]; }
  const Process& process(int rank) const { return processes_[rank]; }
  std::span<Process> processes() { return processes_; }
  std::span<const Process> processes() const { return processes_; }
  FlowControl& flow_into(int rank) { return flow_controls_[rank]; }
  Comm& self_of(Process& process);

  // Starts the actor, with the clock, owner and body that it holds.
  void spawn(Actor& actor, std::span<std::byte> stack) { engine.spawn(actor, actor.stack = stack); }

  // Null if nobody watches.
  MessageObserver* observer() const { return observer_; }
  void set_observer(MessageObserver* observer) { network.set_observer(observer_ = observer); }

  // That of the main actor which has got furthest.
  Seconds latest_clock() const;

  // What follows is for the running actor.
  Actor& actor() const { return static_cast<Actor&>(*engine.current()); }
  Process& current() { return processes_[engine.current()->owner]; }
  Seconds clock() const { return engine.current()->clock; }

  void perform(const Work& work) { engine.advance(time_on_node(work)); }

  // Reading the clock takes time, or a loop that waits for it would never end.
  Seconds read_clock();

  // Both let the other ranks catch up, since the caller may be waiting for one of them outside MPI.
  void sleep(Seconds duration);
  void yield();

  // Ends a test or a probe that found nothing.
  void after_fruitless_poll(const Fingerprint& fingerprint);

  // Whether that address is in the job's own records, which change whenever time passes.
  bool holds(const void* address) const;

  // Charges the cost of a test or a probe, and waits for the world, so that the answer is true at that time.
  void before_poll(Seconds cost);

  // Something happened to that rank, or it did something: its actors that poll must look again now.
  void stir(int rank) {
    if (pollers_ != 0) stir(processes_[rank]);
  }

  const Platform& platform;
  bool synchronous_sends = false;  // the program's standard sends wait for their receives
  Traffic traffic;
  AddressSpaces spaces;
  Engine engine;
  Network network;
  std::shared_ptr<Selection> selection;  // of the algorithms of collectives

 private:
  void group_ranks_by_host();
  void share_cores();
  double load_of(HostId host);
  void offer_core();
  void stir(Process& process);
  void mark_polling(Actor& actor);
  void pass_time(Seconds cost);

  MessageObserver* observer_ = nullptr;
  int pollers_ = 0;
  std::int64_t patience_;
  std::vector<Process> processes_;
  std::vector<FlowControl> flow_controls_;
  std::vector<std::vector<int>> ranks_on_;  // by host
  std::shared_ptr<SharedCores> shared_cores_;
};

}  // namespace emu::mpi
