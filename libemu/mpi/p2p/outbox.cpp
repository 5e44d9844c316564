#include "libemu/mpi/p2p/outbox.h"

#include <utility>

#include "libemu/mpi/p2p/background.h"

namespace emu::mpi {

void Outbox::drop_departed() {
  for (; !entries_.empty() && entries_.front().departure->done; entries_.pop_front())
    release(*entries_.front().departure);
}

void Outbox::send(const Address& to, const Buffer& buffer, bool blocking) {
  drop_departed();
  if (Request* departure = send_flushable(to, buffer, blocking))
    entries_.push_back({departure, &to.comm, to.peer, to.tag, buffer.size()});
}

Request& Outbox::start_flush(Job& job) {
  drop_departed();
  if (entries_.empty()) return done_request(*job.current().world, {});
  // Only now can they be why the rank is stuck.
  for (const Entry& entry : entries_)
    if (entry.comm) describe_as_send(*entry.departure, {*entry.comm, entry.peer, entry.tag}, entry.size);
  Request& for_next_flush = make_request(job.current().rank);
  return run_in_background(
      job,
      [&job, &for_next_flush, taken = std::exchange(entries_, {{&for_next_flush, nullptr}})] {
        for (const Entry& entry : taken) finish(job, *entry.departure);
        if (job.causes) job.causes->completes(for_next_flush);
        complete(job, for_next_flush);
        return Status{};
      },
      Driver::Itself);
}

}  // namespace emu::mpi
