#include "libemu/mpi/job.h"

#include "libemu/mpi/coll/selection.h"

namespace emu::mpi {

Job::Job(const Platform& platform, std::span<const HostId> hosts)
    : platform(platform),
      spaces(static_cast<int>(hosts.size())),
      network(engine, platform),
      selection(std::make_shared<Selection>(load_rules(platform.collectives), hosts)),
      patience_(IdleLoop::patience(static_cast<int>(hosts.size()))),
      processes_(hosts.size()),
      flow_controls_(hosts.size()) {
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
  engine.current() == &process.fiber ? process.idle.leave() : process.idle.interrupt();
  if (process.dozing) engine.wake(process.fiber);
}

void Job::pass_time(Process& process, Seconds cost) {
  mark_polling(process);
  const Seconds duration = process.idle.after_idle_call(clock(), cost, patience_);
  process.idle.spent(duration);
  engine.advance(duration);
}

Seconds Job::read_clock() {
  Process& process = current();
  pass_time(process, platform.calls.clock);
  process.idle.saw_clock();
  // It may be watching the clock while it waits for another rank to write a file.
  if (++process.clock_reads == 0) engine.catch_up();
  return clock();
}

void Job::sleep(Seconds duration) {
  current().idle.slept(duration);
  engine.advance(duration);
  engine.catch_up();
}

void Job::yield() {
  pass_time(current(), platform.calls.test);
  engine.catch_up();
}

bool Job::holds(const void* address) const {
  const auto within = [address](const void* begin, const void* end) {
    return address >= begin && address < end;
  };
  return within(this, this + 1) || within(processes_.data(), processes_.data() + processes_.size());
}

void Job::before_poll(Seconds cost) {
  current().idle.spent(cost);
  engine.advance(cost);
  engine.catch_up();
}

void Job::after_fruitless_poll(const Fingerprint& fingerprint) {
  Process& process = current();
  mark_polling(process);
  const Seconds start = clock();
  const Seconds doze = process.idle.after_poll(start, fingerprint, patience_);
  if (doze == 0) return;
  process.dozing = true;
  doze == kInfinity ? engine.suspend() : engine.suspend_until(start + doze);
  process.dozing = false;
  process.idle.dozed(clock() - start);
}

}  // namespace emu::mpi
