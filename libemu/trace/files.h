// The spool that the events of a trace wait in.
//
// Ranks run ahead of the world, by any amount, and a state is only known when it ends. So no window of
// bounded size could put events in order of time as they come. They are sorted in batches instead, which go
// to disk and are merged at the end.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "libemu/base/quantities.h"

namespace emu::trace {

// Gets a message for the user, and must not return.
using OnFailure = void (*)(const std::string& message);

// Words the failure that errno holds.
std::string cannot_write_trace(const std::string& path);

// A state or a message.
struct Span {
  static constexpr int kNoReceiver = -1;

  Seconds begin = 0;
  Seconds end = 0;
  std::int64_t value = 0;  // the number of a state's name, or the size of a message
  std::int32_t rank = 0;
  std::int32_t receiver = kNoReceiver;

  bool is_message() const { return receiver != kNoReceiver; }
};

// Its file has no name, so a run that is killed leaves nothing behind.
class Spool {
 public:
  Spool(std::string trace_path, OnFailure on_failure);
  ~Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  void add(const Span& span) {
    batch_.push_back(span);
    if (batch_.size() == kBatch) spill();
  }

  // By their beginnings, and then in the order of adding. Nothing may be added afterwards.
  void read_in_order(const std::function<void(const Span&)>& visit);

 private:
  static constexpr std::size_t kBatch = std::size_t{1} << 17;

  void spill();

  std::string path_;
  OnFailure on_failure_;
  int file_;
  std::size_t spilled_ = 0;
  std::vector<Span> batch_;
};

}  // namespace emu::trace
