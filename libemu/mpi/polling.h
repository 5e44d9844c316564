// Keeps loops that only wait from costing the host what they would cost the real machine.
//
// A rank that tests a request for one second makes millions of calls. Skipping them is right only if the loop
// would do the same at every turn until something arrives. Whoever runs the program's code must prove that,
// and this says when to try. Any other loop runs call by call, however long it takes.
#pragma once

#include <cstdint>

#include "libemu/base/quantities.h"

namespace emu::mpi {

// The calls of a turn of the loop, and what else it reads.
struct Turn {
  std::uint32_t calls = 0;
  bool polls = false;
  bool reads_clock = false;
  bool sleeps = false;
  bool reads_outside = false;  // what can change with no message to the rank, as shared memory can
};

class IdleLoop {
 public:
  // The loop's calls. The first two return the time to skip, which is 0 unless a turn was just proved idle.
  // It is infinite if only an arrival can end the loop.
  Seconds after_poll(bool reads_outside);
  Seconds after_other_call(const Turn& call);

  // For a program that is known to poll only for messages: whether it has just made the same poll, with no
  // work in between. `place` tells its polls apart, and the turns of a loop that counts them.
  bool repeats_poll(std::uint64_t place, Seconds began, Seconds now);

  // Attempts at a proof cost time, so they get rarer as they fail, and each may then go further.
  bool is_due_for_proof() const { return calls_ >= next_proof_; }
  bool is_in_proof() const { return is_in_proof_; }
  std::int64_t calls() const { return calls_; }
  std::int64_t polls() const { return polls_; }
  void begin_proof() { is_in_proof_ = true; }
  void give_up_proof();

  const Turn& turn() const { return turn_; }
  void begin_turn() { turn_ = {}; }

  // The turn has left the program as it found it, and the next one begins.
  void proved_idle(Seconds now, bool reads_outside, bool has_company = false);
  // Whether that loop can end with no arrival, and no other thread's doing.
  bool needs_time() const { return is_idle() && needs_time_; }

  // For so long it has done nothing but idle turns.
  Seconds idle_for(Seconds now) const { return idle_since_ < 0 ? 0 : now - idle_since_; }
  bool is_idle() const { return idle_since_ >= 0; }
  bool is_idle_without_polls() const { return is_idle() && !skips_at_poll_; }
  void stop_idling();

  // It has left the way that the last turn took, perhaps for good.
  void cancel_skip() {
    skip_ = 0;
    has_strayed_ = true;
  }
  bool changes_nothing() const { return is_idle() && !has_strayed_; }

  // Another thread may have changed what the last turn read.
  void look_again() { skip_ = 0; }
  bool will_doze_for_good() const { return skip_ == kInfinity; }

  // Something happened to the rank, or it did something.
  void interrupt() { *this = {}; }

  // Nobody has come in four months.
  static constexpr Seconds kForever = 1e7;

 private:
  // Short loops are left alone: there is little to gain.
  static constexpr std::int64_t kCallsBeforeProof = 16;

  std::int64_t calls_ = 0;
  std::int64_t polls_ = 0;
  std::int64_t next_proof_ = kCallsBeforeProof;
  Turn turn_;
  std::uint32_t idle_turns_ = 0;
  bool is_in_proof_ = false;
  bool skips_at_poll_ = false;
  bool has_strayed_ = false;
  bool needs_time_ = false;
  Seconds skip_ = 0;
  Seconds idle_since_ = -1;
  Seconds last_poll_ = 0;
  std::uint64_t last_place_ = 0;
};

}  // namespace emu::mpi
