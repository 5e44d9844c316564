// RFCs 5681, 6582, 3042 and 6298 give the rules. Every packet is acknowledged, and acknowledgements never
// queue.
#include "libemu/net/packets/connection.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace emu::packets {

constexpr int kRepeatsOfLoss = 3;

static double half_of(double packets) { return std::max(packets / 2, 2.0); }

const Way& Connection::append(Transfer& transfer, double bytes) {
  const auto size = static_cast<double>(spec_.size);
  const double count = std::max(std::ceil(bytes / size), 1.0);
  end_ += static_cast<Number>(count);
  messages_.push_back({&transfer, end_, bytes - (count - 1) * size});
  if (!way_) way_ = &switches_.open(*this, from_, to_, 1);
  if (highest_ == 0) {  // the handshake would have measured this
    round_trip_ = 2 * way_->latency;
    deviation_ = round_trip_ / 2;
  }
  send_next();
  return *way_;
}

void Connection::send_next() {
  // Limited transmit: a repeat shows that a packet has left the network, so a new one may enter.
  const int extra = is_recovering_ || next_ < highest_ ? 0 : std::min(repeats_, kRepeatsOfLoss - 1);
  const bool is_open = next_ < end_ && flight() + 1 <= window_ + extra;
  if (is_sending_ || !(owes_oldest_ || is_open)) return;
  if (!owes_oldest_ && flight() + 1 > window_) ++beyond_window_;
  const Number number = std::exchange(owes_oldest_, false) ? oldest_ : next_++;
  const bool is_timed = number == highest_ && timed_ < oldest_;
  if (is_timed) {
    timed_ = number;
    timed_since_ = switches_.now();
  }
  highest_ = std::max(highest_, next_);
  const Message& message = *std::ranges::upper_bound(messages_, number, {}, &Message::end);
  is_sending_ = true;
  switches_.send(*way_, number + 1 == message.end ? message.last_bytes : static_cast<double>(spec_.size),
                 2 * number + (is_timed ? 1 : 0));
  if (deadline_ == kInfinity) restart_timer();
}

void Connection::may_send() {
  is_sending_ = false;
  send_next();
}

// The label's last bit tells a packet that is timed from its copies, as a timestamp would.
void Connection::arrives(Number label, Seconds time) {
  const Number number = label / 2;
  if (label == 2 * timed_ + 1 && way_) measure(time + way_->latency - timed_since_);
  if (number > expected_) early_.insert(number);
  if (number == expected_) ++expected_;
  while (early_.erase(expected_) != 0) ++expected_;
  for (; delivered_ < messages_.size() && messages_[delivered_].end <= expected_; ++delivered_)
    switches_.deliver(*messages_[delivered_].transfer, time);
  // It may be a needless copy, of a stream that is over.
  if (way_) switches_.wake_at(time + way_->latency, *this, expected_);
}

void Connection::measure(Seconds round_trip) {
  deviation_ += (std::abs(round_trip - round_trip_) - deviation_) / 4;
  round_trip_ += (round_trip - round_trip_) / 8;
}

void Connection::wakes(Number note) {
  if (note == kTimer) {
    if (alarm_ <= switches_.now()) alarm_ = kInfinity;
    deadline_ <= switches_.now() ? time_out() : set_alarm();
  } else if (note > oldest_) {
    acknowledged(note);
  } else if (note == oldest_ && oldest_ < highest_) {
    acknowledged_again();
  }
  send_next();
}

void Connection::acknowledged(Number expected) {
  const auto count = static_cast<double>(expected - std::exchange(oldest_, expected));
  next_ = std::max(next_, oldest_);
  owes_oldest_ = is_recovering_ && oldest_ < recovered_at_;
  if (owes_oldest_)
    window_ = std::max(window_ - count, 0.0) + 1;
  else if (std::exchange(is_recovering_, false))
    window_ = threshold_;
  else if (2 * (flight() + count) >= window_)  // an unused window proves nothing
    window_ += window_ < threshold_ ? 1 : 1 / window_;
  repeats_ = beyond_window_ = 0;
  backoff_ = 1;
  for (; !messages_.empty() && messages_.front().end <= oldest_; --delivered_) messages_.pop_front();
  deadline_ = kInfinity;
  if (oldest_ < highest_) restart_timer();
  if (messages_.empty()) switches_.close(*std::exchange(way_, nullptr));
}

void Connection::acknowledged_again() {
  if (is_recovering_) {
    ++window_;
  } else if (++repeats_ == kRepeatsOfLoss && oldest_ >= recovered_at_) {
    threshold_ = half_of(flight() - beyond_window_);
    window_ = threshold_ + kRepeatsOfLoss;
    recovered_at_ = highest_;
    is_recovering_ = owes_oldest_ = true;
  }
}

void Connection::restart_timer() {
  constexpr Seconds kLongestBackoff = 60;
  const Seconds timeout = std::max(round_trip_ + 4 * deviation_, spec_.retransmission_timeout);
  deadline_ = switches_.now() + std::max(timeout, std::min(backoff_ * timeout, kLongestBackoff));
  set_alarm();
}

// An alarm cannot be moved, so one that rings before the deadline is set again then.
void Connection::set_alarm() {
  if (deadline_ < alarm_) switches_.wake_at(alarm_ = deadline_, *this, kTimer);
}

void Connection::time_out() {
  ++switches_.counts().timeouts;
  // A lost retransmission is a second sign of congestion.
  if (backoff_ == 1) threshold_ = half_of(is_recovering_ ? threshold_ : flight());
  backoff_ *= 2;
  window_ = 1;
  next_ = oldest_;
  recovered_at_ = highest_;
  is_recovering_ = owes_oldest_ = false;
  repeats_ = beyond_window_ = 0;
  restart_timer();
}

}  // namespace emu::packets
