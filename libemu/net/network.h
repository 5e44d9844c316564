// Moves messages between hosts, and says what they cost their senders and receivers.
#pragma once

#include "libemu/base/quantities.h"
#include "libemu/engine/engine.h"
#include "libemu/platform/platform.h"

namespace emu {

enum class SendMode : char {
  Asynchronous,  // the sender goes on, and the transfer starts at once
  Detached,      // the sender goes on, and the transfer starts when the receive is posted
  Rendezvous,    // the transfer starts when the receive is posted, and the sender waits for its end
};

// Embed it in, or derive from it, the record of the message.
struct Transfer {
  void (*on_arrival)(Transfer&) = nullptr;  // runs as an event, when the last byte has arrived
};

class Network {
 public:
  Network(Engine& engine, const Platform& platform);

  SendMode mode(HostId from, HostId to, Bytes payload) const;
  const MessageSegment& segment(HostId from, HostId to, Bytes payload) const;

  // How long an empty control message takes. It is the same for all messages between two hosts.
  Seconds envelope_latency(HostId from, HostId to) const;

  // `start` is the present or later. `transfer` must stay in place until it has arrived.
  void start(Transfer& transfer, HostId from, HostId to, Bytes payload, Seconds start);
};

}  // namespace emu
