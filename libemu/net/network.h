// Moves messages between hosts, and says what they cost their senders and receivers.
//
// A transfer first waits out the latency of its route, using no bandwidth. Then it is a flow, whose rate
// changes as others come and go, until its last byte is through. docs/explanation/models.md gives the model.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "libemu/base/pool.h"
#include "libemu/base/quantities.h"
#include "libemu/engine/engine.h"
#include "libemu/net/max_min.h"
#include "libemu/net/observer.h"
#include "libemu/platform/platform.h"

namespace emu {

enum class SendMode : char {
  Asynchronous,  // the sender goes on, and the transfer starts at once
  Detached,      // the sender goes on, and the transfer starts when the receive is posted
  Rendezvous,    // the transfer starts when the receive is posted, and the sender waits for its end
};

// Embed it in, or derive from it, the record of the message.
struct Transfer {
  void (*on_arrival)(Transfer&) = nullptr;                 // runs as an event, when the last byte has arrived
  void (*prefetch)(const Transfer&, int depth) = nullptr;  // optional; see Prefetcher
};

// What a transfer would take with the network to itself.
struct Price {
  Seconds latency = 0;
  Seconds transmission = 0;
};

struct Departure {
  Transfer* transfer;  // must stay in place until it has arrived
  HostId from, to;
  Bytes payload;
  Seconds start;  // one in the past shortens the latency still to wait, and nothing else
  const MessageSegment* costs;
  int sender, receiver;               // ranks
  const void* destination = nullptr;  // if that is known; it is only compared
  Bytes working_set = 0;              // of the call that it is part of
  Price* price = nullptr;             // to fill in, before the arrival
};

struct PacketCounts {
  std::uint64_t hops = 0;
  std::uint64_t drops = 0;
  std::uint64_t timeouts = 0;
};

// A buffer that drops packets may have been full.
struct Overflow {
  Seconds time = 0;
  std::string link;
};

class Nodes;
class Traffic;

class Network {
 public:
  // Without `nodes`, copies within a host do not compete for its memory.
  Network(Engine& engine, const Platform& platform, Nodes* nodes = nullptr);
  ~Network();

  SendMode mode(HostId from, HostId to, Bytes payload) const {
    const MessageSpec& spec = messages(from, to);
    if (payload < spec.asynchronous_below) return SendMode::Asynchronous;
    return payload < spec.detached_below ? SendMode::Detached : SendMode::Rendezvous;
  }

  const MessageSegment& segment(HostId from, HostId to, Bytes payload) const {
    const MessageSegment* segment = highest_by_width_[from == to][std::bit_width<std::uint64_t>(payload)];
    while (segment->from > payload) --segment;
    return *segment;
  }

  // How long an empty control message takes. It is the same for all messages between two hosts.
  Seconds envelope_latency(HostId from, HostId to) const;

  // No message between two ranks takes less. `within_hosts` is whether some share one.
  Seconds least_latency(HostId hosts, bool within_hosts) const;

  void start(const Departure& departure);

  // Between hosts that have one rank each.
  void start(Transfer& transfer, HostId from, HostId to, Bytes payload, Seconds start) {
    this->start({&transfer, from, to, payload, start, &segment(from, to, payload), from, to});
  }

  // Says what share of a host's other cores are computing now, which slows the copying of messages.
  void set_load_gauge(std::function<double(HostId)> gauge);

  void set_observer(NetworkObserver* observer);

  // It is told of all that takes a route, with the bytes that load the links.
  using ByteMeter = std::function<void(HostId from, HostId to, double bytes, Seconds start)>;
  void set_byte_meter(ByteMeter meter);

  bool has_contention() const { return spec_.contention; }
  // The first, unless packets are simulated. The flows' times may then be far too short.
  std::optional<Overflow> overflow() const;
  PacketCounts packet_counts() const;
  std::uint64_t batched_transfers() const;
  const MaxMin::Counters& sharing_counters() const;

 private:
  const MessageSpec& messages(HostId from, HostId to) const {
    return from == to ? spec_.local : spec_.remote;
  }

  NetworkSpec spec_;
  // Remote, then local: the last segment that holds a size of so many bits.
  std::array<std::array<const MessageSegment*, 64>, 2> highest_by_width_{};
  std::unique_ptr<Traffic> traffic_;
};

}  // namespace emu
