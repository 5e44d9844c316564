#include "libemu/mpi/job.h"

namespace emu::mpi {

Job::Job(const Platform& platform, std::span<const HostId> hosts)
    : platform(platform),
      spaces(static_cast<int>(hosts.size())),
      network(engine, platform),
      patience_(IdleLoop::patience(static_cast<int>(hosts.size()))),
      processes_(hosts.size()) {
  for (int rank = 0; rank < size(); ++rank) {
    processes_[rank].rank = processes_[rank].fiber.owner = rank;
    processes_[rank].host = hosts[rank];
  }
  const auto world = std::make_shared<Context>(*this, Group::range(0, size()));
  for (Process& process : processes_) process.world = make_comm(world, process.rank);
}

Comm& Job::self_of(Process& process) {
  if (!process.self)
    process.self = make_comm(std::make_shared<Context>(*this, Group::range(process.rank, 1)), 0);
  return *process.self;
}

void Job::mark_polling(Process& process) {
  if (!std::exchange(process.polling, true)) ++pollers_;
}

void Job::stir(Process& process) {
  if (!std::exchange(process.polling, false)) return;
  --pollers_;
  process.idle.interrupt();
  if (process.dozing) engine.wake(process.fiber);
}

Seconds Job::read_clock() {
  Process& process = current();
  mark_polling(process);
  const Seconds cost = process.idle.after_clock_read(clock(), platform.calls.clock, patience_);
  process.idle.spent(cost);
  engine.advance(cost);
  return clock();
}

void Job::before_poll(Seconds cost) {
  current().idle.spent(cost);
  engine.advance(cost);
  engine.catch_up();
}

void Job::after_fruitless_poll(std::uint64_t fingerprint) {
  Process& process = current();
  mark_polling(process);
  const Seconds start = clock();
  const Seconds doze = process.idle.after_poll(start, fingerprint, patience_);
  if (doze == 0) return;
  process.dozing = true;
  engine.suspend_until(start + doze);
  process.dozing = false;
  process.idle.spent(clock() - start);
}

}  // namespace emu::mpi
