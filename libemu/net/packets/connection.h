// The messages from one host to another on a network that drops packets, as one stream of TCP NewReno.
#pragma once

#include <deque>
#include <set>

#include "libemu/net/packets/switches.h"

namespace emu::packets {

class Connection final : Sender {
 public:
  Connection(Switches& switches, const PacketSpec& spec, HostId from, HostId to)
      : switches_(switches), spec_(spec), from_(from), to_(to) {}

  // The way that it takes, at least until this has arrived.
  const Way& append(Transfer& transfer, double bytes);

 private:
  // Sequence numbers and windows count packets.
  using Number = std::int64_t;
  static constexpr Number kTimer = -1;  // an alarm's note; any other is an acknowledgement
  static constexpr double kFirstWindow = 10;

  struct Message {
    Transfer* transfer;
    Number end;
    double last_bytes;
  };

  void may_send() override;
  void arrives(Number label, Seconds time) override;
  void wakes(Number note) override;

  void send_next();
  void acknowledged(Number expected);
  void acknowledged_again();
  void measure(Seconds round_trip);
  void restart_timer();
  void set_alarm();
  void time_out();
  double flight() const { return static_cast<double>(next_ - oldest_); }

  Switches& switches_;
  const PacketSpec& spec_;
  HostId from_, to_;
  Way* way_ = nullptr;
  std::deque<Message> messages_;  // until they are acknowledged

  // The sender's side.
  Number oldest_ = 0;  // that is not acknowledged
  Number next_ = 0;
  Number highest_ = 0;  // that `next_` has been
  Number end_ = 0;
  Number recovered_at_ = 0;
  double window_ = kFirstWindow;
  double threshold_ = kInfinity;
  int repeats_ = 0;
  int beyond_window_ = 0;  // packets that those let out
  bool is_recovering_ = false;
  bool owes_oldest_ = false;
  bool is_sending_ = false;

  // Its timer.
  Number timed_ = -1;
  Seconds timed_since_ = 0;
  Seconds round_trip_ = 0;  // smoothed
  Seconds deviation_ = 0;
  double backoff_ = 1;
  Seconds deadline_ = kInfinity;
  Seconds alarm_ = kInfinity;  // the earliest that is set

  // The receiver's side.
  Number expected_ = 0;
  std::size_t delivered_ = 0;  // of `messages_`
  std::set<Number> early_;
};

}  // namespace emu::packets
