#include "libemu/mpi/rma/transport.h"

#include <array>

#include "libemu/mpi/traffic.h"

namespace emu::mpi {
namespace {

// An origin that is never made to wait would fill the host's memory with operations from the future.
constexpr int kMostUnfinished = 4096;

// The widest type that can be compared and swapped.
using Word = std::array<std::byte, 16>;

Word word_in(AddressSpaces& spaces, const Buffer& buffer) {
  Word word{};
  EMU_ASSERT(buffer.size() <= Bytes{sizeof word});
  copy(spaces, raw_buffer(word.data(), buffer.size()), buffer, buffer.size());
  return word;
}

// Returns whether it wrote to the target.
bool perform(AddressSpaces& spaces, const Operation& operation, const Word& expected) {
  const Buffer& target = operation.target;
  if (operation.result) copy(spaces, *operation.result, target, target.size());
  if (!operation.operand || (operation.expected && word_in(spaces, target) != expected)) return false;
  if (operation.op)
    operation.op->apply(spaces, *operation.operand, target);
  else
    copy(spaces, target, *operation.operand, operation.operand->size());
  return true;
}

Bytes size_of(const std::optional<Buffer>& buffer) { return buffer ? buffer->size() : 0; }

}  // namespace

// An operation under way. Its event is the arrival of the acknowledgement.
struct Transport::Flight : Transfer, Event {
  Transport* transport = nullptr;
  Connection* connection = nullptr;
  Flight* next = nullptr;
  Request* request = nullptr;
  Seconds departure = 0;  // of the present leg
  Bytes size = 0;         // likewise
  bool complete_locally = false;
  Operation operation;
  std::array<Ref<Datatype>, 3> types;  // the program may free them meanwhile
  Word expected{};
  std::vector<std::byte> packed_operand;
  std::uint32_t pool_index = 0;

  JourneyId journey() const { return journey_of_operation(pool_index); }
};

Pool<Transport::Flight>& Transport::flights() {
  static Pool<Flight>& pool = *new Pool<Flight>;
  return pool;
}

template <typename Condition>
void Transport::wait_until(Condition condition) {
  while (!condition()) {
    waiter_ = job_.engine.current();
    job_.engine.suspend();
  }
  if (job_.causes) job_.causes->reads_mark(&job_.process(origin_));
}

void Transport::wait(Completion completion, int target) {
  wait_until([&] {
    const auto found = connections_.find(target);
    return found == connections_.end() || found->second.unfinished.of(completion) == 0;
  });
}

void Transport::wait_for_all(Completion completion) {
  wait_until([&] { return unfinished_.of(completion) == 0; });
}

void Transport::start(const Operation& operation, Request* request) {
  if (unfinished_.remote >= kMostUnfinished) wait_until([&] { return unfinished_.remote < kMostUnfinished; });
  const HostId from = job_.process(origin_).host;
  const HostId to = job_.process(operation.target.rank).host;
  const Bytes size = size_of(operation.operand) + size_of(operation.expected);
  const Seconds overhead = job_.network.segment(from, to, size).isend.of(size);
  job_.engine.advance(overhead);

  Flight& flight = flights().acquire();
  if (job_.causes) job_.causes->sent(flight.journey(), overhead);
  Connection& connection = connections_[operation.target.rank];
  flight.transport = this;
  flight.connection = &connection;
  flight.request = request;
  flight.departure = job_.clock();
  flight.size = size;
  flight.complete_locally = false;
  flight.operation = operation;
  flight.types = {operation.target.type, operation.operand ? operation.operand->type : nullptr,
                  operation.result ? operation.result->type : nullptr};
  flight.on_arrival = [](Transfer& transfer) {
    auto& arrived = static_cast<Flight&>(transfer);
    arrived.transport->reach_target(arrived);
  };
  for (Unfinished* unfinished : {&unfinished_, &connection.unfinished}) {
    ++unfinished->local;
    ++unfinished->remote;
  }

  if (operation.expected) flight.expected = word_in(job_.spaces, *operation.expected);
  // What would be sent eagerly is copied now. So is a single word, which programs often fetch into as well.
  if (operation.operand &&
      (size <= Bytes{2 * sizeof(Word)} || job_.network.mode(from, to, size) != SendMode::Rendezvous)) {
    if (!operation.operand->hollow) {
      flight.packed_operand.resize(operation.operand->size());
      const Buffer packed = raw_buffer(flight.packed_operand.data(), operation.operand->size());
      copy(job_.spaces, packed, *operation.operand, packed.size());
      flight.operation.operand = packed;
    }
    if (!operation.result) complete_locally(flight);
  }
  connection.outward.push(flight);
  if (connection.outward.head == &flight) send_first(connection.outward, true);
}

void Transport::send_first(const Queue<Flight>& queue, bool outward) {
  Flight* flight = queue.head;
  if (!flight) return;
  const int target = flight->operation.target.rank;
  const int sender = outward ? origin_ : target, receiver = outward ? target : origin_;
  const HostId from = job_.process(sender).host, to = job_.process(receiver).host;
  count_message(job_.traffic, sender, receiver, flight->size);
  if (job_.observer()) [[unlikely]]
    job_.observer()->departed(*flight, sender, receiver, flight->size, flight->departure);
  Departure departure{
      flight, from,    to, flight->size, flight->departure, &job_.network.segment(from, to, flight->size),
      sender, receiver};
  if (job_.causes) departure.price = job_.causes->departs(flight->journey(), departure, nullptr);
  job_.network.start(departure);
}

void Transport::reach_target(Flight& flight) {
  if (job_.observer()) [[unlikely]]
    job_.observer()->arrived_one_sided(flight);
  if (job_.causes) job_.causes->arrived(flight.journey());
  Connection& connection = *flight.connection;
  connection.outward.pop();
  send_first(connection.outward, true);

  const Operation& operation = flight.operation;
  if (perform(job_.spaces, operation, flight.expected)) {
    if (job_.causes) job_.causes->delivers_mark(flight.journey(), &job_.process(operation.target.rank).main);
    job_.stir(operation.target.rank);
  }

  if (operation.result) {
    flight.departure = job_.engine.now();
    flight.size = operation.target.size();
    flight.on_arrival = [](Transfer& transfer) {
      auto& arrived = static_cast<Flight&>(transfer);
      arrived.transport->reach_origin(arrived);
    };
    connection.homeward.push(flight);
    if (connection.homeward.head == &flight) send_first(connection.homeward, false);
    return;
  }
  complete_locally(flight);
  flight.fire = [](Event& event) {
    auto& acknowledged = static_cast<Flight&>(event);
    if (CauseObserver* causes = acknowledged.transport->job_.causes)
      causes->acknowledged(acknowledged.journey());
    acknowledged.transport->complete_remotely(acknowledged);
  };
  const Seconds latency =
      job_.network.envelope_latency(job_.process(operation.target.rank).host, job_.process(origin_).host);
  job_.engine.schedule(flight, job_.engine.now() + latency);
}

void Transport::reach_origin(Flight& flight) {
  if (job_.observer()) [[unlikely]]
    job_.observer()->arrived_one_sided(flight);
  if (job_.causes) job_.causes->arrived(flight.journey());
  Queue<Flight>& homeward = flight.connection->homeward;
  homeward.pop();
  send_first(homeward, false);
  complete_locally(flight);
  complete_remotely(flight);
}

void Transport::complete_locally(Flight& flight) {
  if (std::exchange(flight.complete_locally, true)) return;
  if (job_.causes) job_.causes->delivers_mark(flight.journey(), &job_.process(origin_));
  if (job_.causes && flight.request) job_.causes->delivers(flight.journey(), *flight.request);
  --unfinished_.local;
  if (--flight.connection->unfinished.local == 0 && waiter_)
    wake_with_siblings(*std::exchange(waiter_, nullptr));
  if (flight.request) complete(job_, *flight.request);
}

void Transport::complete_remotely(Flight& flight) {
  if (job_.causes) job_.causes->delivers_mark(flight.journey(), &job_.process(origin_));
  const bool was_full = unfinished_.remote-- == kMostUnfinished;
  const bool was_last = --flight.connection->unfinished.remote == 0;
  if (was_last) connections_.erase(flight.operation.target.rank);
  if (waiter_ && (was_full || was_last)) wake_with_siblings(*std::exchange(waiter_, nullptr));
  flight.types = {};
  flight.packed_operand = std::vector<std::byte>();
  flights().release(flight);
}

}  // namespace emu::mpi
