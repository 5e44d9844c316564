// RFC 5681 and RFC 6582 give the rules. Every packet is acknowledged, and acknowledgements never queue.
#include "libemu/net/packets/connection.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace emu::packets {

const Way& Connection::append(Transfer& transfer, double bytes) {
  const auto size = static_cast<double>(spec_.size);
  const double count = std::max(std::ceil(bytes / size), 1.0);
  end_ += static_cast<Number>(count);
  messages_.push_back({&transfer, end_, bytes - (count - 1) * size});
  if (!way_) way_ = &switches_.open(*this, from_, to_, 1);
  send_next();
  return *way_;
}

void Connection::send_next() {
  const bool is_open = next_ < end_ && static_cast<double>(next_ - oldest_ + 1) <= window_;
  if (is_sending_ || !(owes_oldest_ || is_open)) return;
  const Number number = std::exchange(owes_oldest_, false) ? oldest_ : next_++;
  highest_ = std::max(highest_, next_);
  const Message& message = *std::ranges::upper_bound(messages_, number, {}, &Message::end);
  is_sending_ = true;
  switches_.send(*way_, number + 1 == message.end ? message.last_bytes : static_cast<double>(spec_.size),
                 number);
  if (deadline_ == kInfinity) restart_timer();
}

void Connection::may_send() {
  is_sending_ = false;
  send_next();
}

void Connection::arrives(Number number, Seconds time) {
  if (number > expected_) early_.insert(number);
  if (number == expected_) do
      ++expected_;
    while (early_.erase(expected_) != 0);
  for (; delivered_ < messages_.size() && messages_[delivered_].end <= expected_; ++delivered_)
    switches_.deliver(*messages_[delivered_].transfer, time);
  // It may be a needless copy, of a stream that is over.
  if (way_) switches_.wake_at(time + way_->latency, *this, expected_);
}

void Connection::wakes(Number note) {
  if (note == kTimer) {
    has_alarm_ = deadline_ != kInfinity && deadline_ > switches_.now();
    if (has_alarm_)
      switches_.wake_at(std::min(deadline_, switches_.now() + spec_.retransmission_timeout), *this, kTimer);
    if (deadline_ <= switches_.now()) time_out();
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
  else if (2 * static_cast<double>(next_ - oldest_) + 2 * count >=
           window_)  // an unused window proves nothing
    window_ += window_ < threshold_ ? 1 : 1 / window_;
  repeats_ = 0;
  backoff_ = 1;
  for (; !messages_.empty() && messages_.front().end <= oldest_; --delivered_) messages_.pop_front();
  deadline_ = kInfinity;
  if (oldest_ < highest_) restart_timer();
  if (messages_.empty()) switches_.close(*std::exchange(way_, nullptr));
}

void Connection::acknowledged_again() {
  constexpr int kRepeatsOfLoss = 3;
  if (is_recovering_) {
    ++window_;
  } else if (++repeats_ == kRepeatsOfLoss && oldest_ >= recovered_at_) {
    threshold_ = half_of_flight();
    window_ = threshold_ + kRepeatsOfLoss;
    recovered_at_ = highest_;
    is_recovering_ = owes_oldest_ = true;
  }
}

// An alarm cannot be moved, so it rings no later than any deadline could be, and is set again if that is
// early.
void Connection::restart_timer() {
  deadline_ = switches_.now() + backoff_ * spec_.retransmission_timeout;
  if (!std::exchange(has_alarm_, true))
    switches_.wake_at(switches_.now() + spec_.retransmission_timeout, *this, kTimer);
}

void Connection::time_out() {
  constexpr double kLongestBackoff = 512;
  ++switches_.counts().timeouts;
  if (backoff_ == 1) threshold_ = half_of_flight();
  backoff_ = std::min(2 * backoff_, kLongestBackoff);
  window_ = 1;
  next_ = oldest_;
  recovered_at_ = highest_;
  is_recovering_ = owes_oldest_ = false;
  repeats_ = 0;
  restart_timer();
}

}  // namespace emu::packets
