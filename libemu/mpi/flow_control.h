// Limits how many messages travel at once from one rank to another, as a real library's credits do.
//
// The others wait their turn, in order, with their latency already behind them; so the link stays as busy and
// the burst takes as long. Without a limit, a burst of n messages would change n rates n times.
#pragma once

#include <deque>
#include <memory>

#include "libemu/net/network.h"

namespace emu::mpi {

// That of one receiver. It follows one sender at a time: the first to send while none is being followed.
class FlowControl {
 public:
  static constexpr int kWindow = 32;

  // True if the transfer was counted, and arrived() must be called at its end.
  bool start(Network& network, const Departure& departure) {
    if (travelling_ == 0) sender_ = departure.sender;
    const bool counted = departure.sender == sender_ && network.has_contention();
    if (counted && travelling_ == kWindow) [[unlikely]] {
      if (!waiting_) waiting_ = std::make_unique<std::deque<Departure>>();
      waiting_->push_back(departure);
      return true;
    }
    travelling_ += counted;
    network.start(departure);
    return counted;
  }

  void arrived(Network& network) {
    if (waiting_ && !waiting_->empty()) [[unlikely]] {
      network.start(waiting_->front());
      waiting_->pop_front();
    } else {
      --travelling_;
    }
  }

 private:
  int sender_ = 0;
  int travelling_ = 0;
  std::unique_ptr<std::deque<Departure>> waiting_;
};

}  // namespace emu::mpi
