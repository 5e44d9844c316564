#include "libemu/mpi/p2p/messages.h"

#include <algorithm>

#include "libemu/base/pool.h"
#include "libemu/mpi/datatype/own_work.h"
#include "libemu/mpi/datatype/payload.h"
#include "libemu/mpi/meter.h"
#include "libemu/mpi/p2p/matching.h"
#include "libemu/mpi/traffic.h"

namespace emu::mpi {

// Its event is the arrival of the envelope.
struct alignas(64) Message : Transfer, Event {
  Job* job = nullptr;
  Request* sender = nullptr;  // only in a rendezvous, or in what a buffer has saved from one
  Request* receiver = nullptr;
  HostId from = 0;
  SendMode mode = SendMode::Rendezvous;
  bool arrived = false;
  bool has_payload = false;
  bool reserved : 1 = false;
  bool is_packed_at_cost : 1 = false;  // as those within collectives are
  Message* next = nullptr;

  Bytes size = 0;
  int source = 0;
  int tag = 0;
  int world_source = 0;
  int counted_at = kNobody;  // the rank whose flow control awaits its arrival
  Seconds sent = 0;
  Mailbox* mailbox = nullptr;
  const MessageSegment* costs = nullptr;
  Payload payload;
  std::shared_ptr<Context> context;  // keeps the mailbox while the envelope travels
  std::uint32_t pool_index = 0;
  std::uint32_t working_set = 0;
};

static Envelope envelope_of(const Message& message) { return {message.source, message.tag}; }
static Envelope envelope_of(const Request& receive) { return {receive.status.source, receive.status.tag}; }

namespace {

Pool<Message>& pool = *new Pool<Message>;
std::vector<Truncation>& truncations = *new std::vector<Truncation>;

Message* find_message(Mailbox& mailbox, const Address& from, Match match) {
  return search(mailbox.unexpected, {from.peer, from.tag}, match);
}

Request* take_receive(Mailbox& mailbox, const Message& message) {
  return search(mailbox.posted, envelope_of(message), Match::Take);
}

JourneyId journey_of(const Message& message) { return journey_of_message(message.pool_index); }

[[gnu::noinline]] void tell_of_delivery(CauseObserver& causes, Message& message) {
  if (message.sender) causes.delivers(journey_of(message), *message.sender);
  causes.delivers(journey_of(message), *message.receiver);
}

void conclude(Message& message) {
  if (CauseObserver* causes = message.job->causes) [[unlikely]]
    tell_of_delivery(*causes, message);
  if (message.sender) complete(*message.job, *message.sender);
  complete(*message.job, *message.receiver);
  pool.release(message);
}

void start_transfer(Message& message, Seconds start) {
  Job& job = *message.job;
  const Mailbox& to = *message.mailbox;
  if (job.observer()) [[unlikely]]
    job.observer()->departed(message, message.world_source, to.world_rank, message.size, start);
  const void* destination =
      message.from == to.host && message.receiver ? message.receiver->buffer.base : nullptr;
  Departure departure{&message,      message.from,         to.host,       message.size, start,
                      message.costs, message.world_source, to.world_rank, destination,  message.working_set};
  if (job.causes) [[unlikely]]
    departure.price = job.causes->departs(journey_of(message), departure, message.receiver);
  const bool counted = job.flow_into(to.world_rank).start(job.network, departure);
  message.counted_at = counted ? to.world_rank : kNobody;
}

void on_arrival(Transfer& transfer) {
  auto& message = static_cast<Message&>(transfer);
  message.arrived = true;
  if (MessageObserver* observer = message.job->observer()) [[unlikely]]
    observer->arrived(message, message.sender, message.receiver);
  if (CauseObserver* causes = message.job->causes) [[unlikely]]
    causes->arrived(journey_of(message));
  if (message.counted_at != kNobody) message.job->flow_into(message.counted_at).arrived(message.job->network);
  if (message.receiver) conclude(message);
}

void prefetch_conclusion(const Transfer& transfer, int depth) {
  const auto& message = static_cast<const Message&>(transfer);
  for (const Request* request : {message.sender, message.receiver}) {
    if (!request) continue;
    if (depth == 1) {
      prefetch<2>(request);
    } else if (request->waiter) {
      message.job->engine.prefetch_fiber(*request->waiter, depth - 2);
    }
    if (depth == 2) prefetch<3>(request->buffer.type);
  }
  if (depth == 1 && message.counted_at != kNobody) prefetch(&message.job->flow_into(message.counted_at));
  // Ranks that have just talked tend to talk again, to each other or to their neighbours.
  if (depth == 1) prefetch<3>(displace(message.mailbox, -Bytes{sizeof(Mailbox)}));
}

[[gnu::cold, gnu::noinline]] void mark_truncated(Status& status, const Message& message) {
  status.error = ErrorClass::Truncate;
  status.truncation = truncations.size();
  truncations.push_back({message.world_source, message.size});
}

// Of a request that the running actor makes. A blocking call stays in the library until its end.
Seconds attended_until(Job& job, Channel channel) {
  const Actor& actor = job.actor();
  if (actor.is_helper) return job.current().main.progressed_at;
  const bool returns_at_once =
      channel != Channel::Collective && actor.last_call->kind == Call::Kind::Nonblocking;
  return returns_at_once ? actor.progressed_at : kInfinity;
}

void await_sender(Event& event) {
  auto& message = static_cast<Message&>(event);
  if (message.job->is_in_library(message.world_source, event))
    start_transfer(message, message.job->engine.now());
}

void clear_to_send(Message& message, Seconds time) {
  Job& job = *message.job;
  if (job.platform.calls.progress != Progress::InCallsAtBothEnds ||
      message.sender->attended_until == kInfinity)
    return start_transfer(message, time);
  message.fire = await_sender;
  job.engine.schedule(message, std::max(time, job.engine.now()));
}

void await_receiver(Event& event) {
  auto& message = static_cast<Message&>(event);
  if (message.job->is_in_library(message.mailbox->world_rank, event))
    clear_to_send(message, message.job->engine.now());
}

// A receiver that is there to see the announcement come has lost no time.
void announce(Event& event) {
  auto& message = static_cast<Message&>(event);
  message.fire = await_receiver;
  if (message.job->is_in_library(message.mailbox->world_rank, event))
    clear_to_send(message, std::max(message.sent, message.receiver->posted));
}

// The data moves once the receiver's library has seen the announcement.
void start_rendezvous(Message& message, const Request& receiver, HostId to) {
  Job& job = *message.job;
  const Seconds ready = std::max(message.sent, receiver.posted);
  if (receiver.attended_until == kInfinity || job.platform.calls.progress == Progress::InBackground)
    return clear_to_send(message, ready);
  const Seconds announced = message.sent + job.network.envelope_latency(message.from, to);
  if (announced <= receiver.attended_until) return clear_to_send(message, ready);
  message.fire = announce;
  job.engine.schedule(message, std::max({ready, announced, job.engine.now()}));
}

// `source` is the sender's buffer, or null if the sender has gone on and left a payload.
void pair(Message& message, const Buffer* source, Request& receiver, HostId to) {
  Job& job = *message.job;
  const Bytes size = std::min(message.size, receiver.buffer.size());
  receiver.status = {size, message.source, message.tag};
  if (size < message.size) mark_truncated(receiver.status, message);
  if (source) {
    copy(job.spaces, receiver.buffer, *source, size);
  } else if (std::exchange(message.has_payload, false)) {
    message.payload.deliver(job.spaces, receiver.buffer, size);
    message.payload.clear();
  }

  message.receiver = &receiver;
  if (message.mode != SendMode::Rendezvous) receiver.overhead = message.costs->receive.of(message.size);
  if (message.is_packed_at_cost && !receiver.buffer.type->dense) [[unlikely]]
    receiver.overhead += packing_of(job, receiver.buffer, size).alone;
  if (message.mode == SendMode::Rendezvous)
    start_rendezvous(message, receiver, to);
  else if (message.mode == SendMode::Detached)
    start_transfer(message, std::max(message.sent, receiver.posted));
  else if (message.arrived)
    conclude(message);
}

void pair_waiting(Message& message, Request& receiver, HostId to) {
  pair(message, message.mode == SendMode::Rendezvous ? &message.sender->buffer : nullptr, receiver, to);
}

void on_envelope(Event& event) {
  auto& message = static_cast<Message&>(event);
  const std::shared_ptr<Context> context = std::move(message.context);
  Mailbox& mailbox = *message.mailbox;
  if (Request* receiver = take_receive(mailbox, message))
    return pair_waiting(message, *receiver, mailbox.host);
  mailbox.unexpected.push(message);
  if (mailbox.prober) wake_with_siblings(*std::exchange(mailbox.prober, nullptr));
  message.job->stir(mailbox.world_rank);
}

Seconds envelope_arrival(const Message& message, const Mailbox& mailbox) {
  return message.sent + message.job->network.envelope_latency(message.from, mailbox.host);
}

void dispatch_envelope(Message& message, const std::shared_ptr<Context>& context, Mailbox& mailbox) {
  message.fire = on_envelope;
  message.context = context;
  message.job->engine.schedule(message, envelope_arrival(message, mailbox));
}

Mailbox& mailbox_in_arrival_order(const Address& from) {
  Mailbox& mailbox = from.comm.local->mailbox(from.channel, from.comm.rank);
  if (mailbox.in_arrival_order) return mailbox;
  mailbox.in_arrival_order = true;

  std::vector<Message*> waiting;
  while (Message* message = take_first(mailbox.unexpected, [](const Message&) { return true; }))
    waiting.push_back(message);
  std::ranges::stable_sort(waiting, {},
                           [&](const Message* message) { return envelope_arrival(*message, mailbox); });
  for (Message* message : waiting) {
    if (envelope_arrival(*message, mailbox) <= from.comm.job().engine.now())
      mailbox.unexpected.push(*message);
    else
      dispatch_envelope(*message, from.comm.local, mailbox);
  }
  return mailbox;
}

Mailbox& begin_probe(const Address& from) {
  from.comm.job().actor().last_probe = {&from.comm, from.peer, from.tag};
  return mailbox_in_arrival_order(from);
}

void hold(Request& request, const Buffer& buffer, const Address& address) {
  request.status.source = address.peer;
  request.status.tag = address.tag;
  request.comm = &address.comm;
  request.buffer = buffer;
  if (!buffer.type->predefined) request.type = buffer.type;
}

void limit_lead(Job& job, int rank) {
  Process& process = job.process(rank);
  if (++process.sends_ahead < Process::kMostSendsAhead) return;
  process.sends_ahead = 0;
  job.pause();
}

// A collective's temporaries for folded data have no address, and count as one buffer.
[[gnu::noinline]] void register_buffer(Job& job, int rank, const Buffer& buffer) {
  const RegistrationSpec& spec = job.platform.network.registration;
  if (!job.registrations.displaces(rank, buffer.base, spec.buffers)) return;
  job.engine.advance(spec.time);
  if (job.causes) job.causes->spent(CauseObserver::Cost::Message, job.clock() - spec.time);
}

Status found_by_probe(const Message& message) {
  if (const Job& job = *message.job; job.causes) [[unlikely]] {
    const HostId to = message.mailbox->host;
    job.causes->probed(journey_of(message), job.network.envelope_latency(message.from, to),
                       message.from == to);
  }
  return {message.size, message.source, message.tag};
}

constexpr Status kFromNobody{0, kNobody, kAnyTag};

}  // namespace

Request* post_send(const Address& to, const Buffer& buffer, SendKind kind, bool blocking) {
  if (to.peer == kNobody) return nullptr;
  Comm& comm = to.comm;
  Job& job = comm.job();
  Mailbox& mailbox = comm.remote->mailbox(to.channel, to.peer);
  const Bytes size = buffer.size();
  job.actor().digest += count_message(job.traffic, comm.world_rank, mailbox.world_rank, size);
  job.stir(comm.world_rank);

  if (job.synchronous_sends && kind == SendKind::Standard && to.channel == Channel::User) [[unlikely]]
    kind = SendKind::Synchronous;
  SendMode mode =
      kind == SendKind::Synchronous ? SendMode::Rendezvous : job.network.mode(comm.host, mailbox.host, size);
  if (mode == SendMode::Rendezvous && job.platform.network.registration.time != 0 &&
      comm.host != mailbox.host && size >= job.platform.network.remote.detached_below) [[unlikely]]
    register_buffer(job, comm.world_rank, buffer);
  const bool has_request = mode == SendMode::Rendezvous && kind != SendKind::Buffered;
  if (mode == SendMode::Rendezvous && kind >= SendKind::Buffered) mode = SendMode::Detached;
  if (mode != SendMode::Rendezvous) limit_lead(job, comm.world_rank);
  const bool is_packed_at_cost = to.channel == Channel::Collective;
  if ((is_packed_at_cost && !buffer.type->dense) || job.nodes.interrupts()) [[unlikely]]
    job.perform(is_packed_at_cost ? packing_of(job, buffer, size) : Work{});
  const MessageSegment& costs = job.network.segment(comm.host, mailbox.host, size);
  Seconds overhead = 0;
  if (!blocking || mode != SendMode::Rendezvous || kind == SendKind::Synchronous)
    job.engine.advance(overhead = (blocking ? costs.send : costs.isend).of(size));

  Request* request = has_request ? &make_request(comm.world_rank) : nullptr;
  if (request) request->attended_until = attended_until(job, to.channel);
  Message& message = pool.acquire();
  message.on_arrival = on_arrival;
  message.prefetch = prefetch_conclusion;
  message.job = &job;
  message.sender = request;
  message.receiver = nullptr;
  message.mailbox = &mailbox;
  message.size = size;
  message.costs = &costs;
  message.source = comm.rank;
  message.world_source = comm.world_rank;
  message.tag = to.tag;
  message.from = comm.host;
  message.mode = mode;
  message.arrived = false;
  message.is_packed_at_cost = is_packed_at_cost;
  message.working_set = to.working_set;
  message.sent = job.clock();
  if (job.causes) [[unlikely]]
    job.causes->sent(journey_of(message), overhead);
  if (mode == SendMode::Asynchronous) start_transfer(message, message.sent);

  if (Request* receiver = mailbox.in_arrival_order ? nullptr : take_receive(mailbox, message)) {
    pair(message, &buffer, *receiver, mailbox.host);
    return request;
  }
  if (mode == SendMode::Rendezvous) {
    hold(*request, buffer, to);
  } else if (!buffer.hollow) {
    message.payload.store(job.spaces, buffer);
    message.has_payload = true;
  }
  if (mailbox.in_arrival_order)
    dispatch_envelope(message, comm.remote, mailbox);
  else
    mailbox.unexpected.push(message);
  return request;
}

Request& done_request(const Comm& comm, const Status& status) {
  Request& request = make_request(comm.world_rank);
  request.status = status;
  request.done = true;
  return request;
}

void describe_as_send(Request& request, const Address& to, Bytes size) {
  hold(request, hollow_buffer(size), to);
}

void send(const Address& to, const Buffer& buffer, SendKind kind) {
  if (Request* request = post_send(to, buffer, kind, true)) finish(to.comm.job(), *request);
}

Request* post_in_exchange(const Address& to, const Buffer& buffer) {
  return post_send(to, buffer, SendKind::Standard, !to.comm.job().platform.calls.sendrecv_is_isend);
}

void send_in_exchange(const Address& to, const Buffer& buffer) {
  if (Request* request = post_in_exchange(to, buffer)) finish(to.comm.job(), *request);
}

Request& start_send(const Address& to, const Buffer& buffer, SendKind kind) {
  Request* request = post_send(to, buffer, kind, false);
  return request ? *request : done_request(to.comm, {});
}

Request* send_flushable(const Address& to, const Buffer& buffer, bool blocking) {
  return post_send(to, buffer, SendKind::Flushable, blocking);
}

Request& start_receive(const Address& from, const Buffer& buffer) {
  Comm& comm = from.comm;
  if (from.peer == kNobody) return done_request(comm, kFromNobody);
  Job& job = comm.job();
  job.stir(comm.world_rank);
  Mailbox& mailbox =
      from.peer == kAnySource ? mailbox_in_arrival_order(from) : comm.local->mailbox(from.channel, comm.rank);

  Request& request = make_request(comm.world_rank);
  request.posted = job.clock();
  request.attended_until = attended_until(job, from.channel);
  if (job.causes) [[unlikely]]
    job.causes->posted(request);
  if (Message* message = find_message(mailbox, from, Match::Take)) {
    request.buffer = buffer;
    pair_waiting(*message, request, mailbox.host);
  } else {
    hold(request, buffer, from);
    mailbox.posted.push(request);
  }
  return request;
}

Status receive(const Address& from, const Buffer& buffer) {
  return finish(from.comm.job(), start_receive(from, buffer));
}

Truncation truncation_in(const Status& status) { return truncations.at(status.truncation); }

Status probe(const Address& from) {
  if (from.peer == kNobody) return kFromNobody;
  Job& job = from.comm.job();
  Mailbox& mailbox = begin_probe(from);
  const Meter::Stretch probing(job.meter, &Meter::probing);
  job.engine.advance(job.platform.calls.probe);
  for (;;) {
    if (const Message* message = find_message(mailbox, from, Match::Leave)) return found_by_probe(*message);
    mailbox.prober = job.engine.current();
    job.await();
  }
}

std::optional<Status> try_probe(const Address& from) {
  if (from.peer == kNobody) return kFromNobody;
  Job& job = from.comm.job();
  Mailbox& mailbox = begin_probe(from);
  if (job.meter) [[unlikely]]
    job.meter->probe_begins();
  const Meter::Stretch probing(job.meter, &Meter::probing);
  job.before_poll(job.platform.calls.probe);
  const Message* message = find_message(mailbox, from, Match::Leave);
  return message ? std::optional(found_by_probe(*message)) : std::nullopt;
}

std::uint32_t reserve_message(const Address& from) {
  Message* message = find_message(mailbox_in_arrival_order(from), from, Match::Take);
  EMU_ASSERT(message);
  message->reserved = true;
  message->context = from.comm.local;
  return message->pool_index;
}

Request* receive_reserved(std::uint32_t number, const Buffer& buffer) {
  Message* message = pool.find(number);
  if (!message || !message->reserved || message->mailbox->world_rank != message->job->current().rank)
    return nullptr;
  message->reserved = false;
  const std::shared_ptr<Context> context = std::move(message->context);
  Request& request = make_request(message->mailbox->world_rank);
  request.posted = message->job->clock();
  request.attended_until = kInfinity;  // the probe has seen the announcement
  request.buffer = buffer;
  if (CauseObserver* causes = message->job->causes) causes->posted(request);
  pair_waiting(*message, request, message->mailbox->host);
  return &request;
}

std::vector<Unreceived> unreceived_in(Mailbox& mailbox) {
  std::vector<Unreceived> all;
  take_first(mailbox.unexpected, [&](const Message& message) {
    all.push_back({message.world_source, message.tag, message.sender});
    return false;
  });
  return all;
}

void cancel(Job& job, Request& request) {
  job.engine.catch_up();
  if (request.done || !request.comm) return;
  Comm& comm = *request.comm;
  const auto is_ours = [&](const Request& posted) { return &posted == &request; };
  if (!take_first(comm.local->mailbox(Channel::User, comm.rank).posted, is_ours)) {
    // The withdrawal of a send follows its envelope.
    Mailbox& mailbox = comm.remote->mailbox(Channel::User, request.status.source);
    job.engine.advance(job.network.envelope_latency(comm.host, mailbox.host));
    job.engine.catch_up();
    Message* message =
        take_first(mailbox.unexpected, [&](const Message& waiting) { return waiting.sender == &request; });
    if (!message) return;
    pool.release(*message);
  }
  request.status = {.cancelled = true};
  complete(job, request);
}

std::string describe_unreceived_messages() {
  // Looking into mailboxes would open them. A record that has been through a whole life keeps its receiver.
  bool suspected = false;
  for (std::uint32_t index = 0; const Message* message = pool.find(index); ++index)
    suspected |= message->job && !message->receiver;
  std::string example;
  std::int64_t count = 0;
  for (std::uint32_t index = 0; suspected && comm_pool.find(index); ++index) {
    const Comm* comm = find_comm(index);
    if (!comm) continue;
    take_first(comm->local->mailbox(Channel::User, comm->rank).unexpected, [&](const Message& message) {
      if (count++ == 0)
        example = format("{} bytes from rank {} to rank {}, with tag {} on {}", message.size,
                         message.world_source, comm->world_rank, message.tag, describe(*comm));
      return false;
    });
  }
  if (count == 0) return "";
  return count == 1 ? "a message was never received: " + example
                    : format("{} messages were never received, such as {}", count, example);
}

}  // namespace emu::mpi
