#include "libemu/mpi/p2p/backlog.h"

#include "libemu/mpi/p2p/schedule.h"

namespace emu::mpi {
namespace {

void post_exchange(Schedule& schedule, const Address& peer, const Backlog::Exchange& exchange) {
  const bool sends = exchange.sent != Backlog::kNothing;
  Request* reception = nullptr;
  schedule.actor.last_call = sends ? &kStartingCall : &kWaitingCall;
  if (exchange.received != Backlog::kNothing)
    reception = &start_receive(peer, hollow_buffer(exchange.received, exchange.destination));
  schedule.actor.last_call = &kWaitingCall;
  if (sends) schedule.await(post_send(peer, hollow_buffer(exchange.sent, exchange.source)));
  schedule.await(reception);
}

}  // namespace

void Backlog::end() {
  comm_.job().backlog = nullptr;
  const auto post = [this, next = steps_.begin()](Schedule& schedule) mutable {
    for (; next != steps_.end(); ++next) {
      if (const Work* work = std::get_if<Work>(&*next)) {
        if (schedule.job.nodes.may_block(*work) && schedule.is_in_engine())
          return Schedule::Posted::NeedsRank;
        schedule.job.compute(*work);
        continue;
      }
      if (!schedule.can_send(1)) return Schedule::Posted::NeedsRank;
      const Exchange& exchange = *std::get_if<Exchange>(&*next++);
      post_exchange(schedule, {comm_, exchange.peer, tag_}, exchange);
      return Schedule::Posted::Round;
    }
    return Schedule::Posted::LastRound;
  };
  const Status status = follow_rounds(comm_.job(), post);
  EMU_ASSERT(status.error == ErrorClass::None);
  steps_.clear();
}

}  // namespace emu::mpi
