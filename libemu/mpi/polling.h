// Keeps loops that only poll from costing the host what they would cost the real machine.
//
// A rank that tests a request for one second makes millions of calls. We may skip them, by letting it doze
// until something arrives, only if the loop would really have gone on that long: skipping time in a loop of
// a fixed length would inflate the prediction. So the caller gives fingerprints of the program's state. If
// they repeat, the loop is going nowhere and dozes at once. If they do not, the loop is counting something;
// it pays the exact cost of each call, and starts to doze only after very many. Should a loop that dozed
// then end by itself, the guess was wrong, and the time is kept on record so that the user can be told.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "libemu/base/quantities.h"

namespace emu::mpi {

struct Fingerprint {
  std::uint64_t near = 0;  // of the registers and the innermost frames
  // Of all else where a loop could keep count. Gives up if that means reading more than `budget` bytes.
  std::optional<std::uint64_t> (*far)(std::size_t budget) = nullptr;
  bool near_is_all = false;  // the program is known to keep no count elsewhere, and to wait only for messages
};

class IdleLoop {
 public:
  // How many calls of a counting loop are simulated one by one. The host's effort is shared between the
  // ranks.
  static std::int64_t patience(int ranks);

  // For a call that found nothing, made at `now`. Returns how long the rank may doze, which is often 0, and
  // infinite if only an arrival can end the loop.
  Seconds after_poll(Seconds now, const Fingerprint& fingerprint, std::int64_t patience);

  // For a call that only passes time, made at `now`. Returns what it costs: `cost`, or more in a long wait.
  Seconds after_idle_call(Seconds now, Seconds cost, std::int64_t patience);

  void saw_clock() { loop_.saw_clock_at = loop_.polls; }

  // The loop's own calls took this long; any other time that passes is work.
  void spent(Seconds duration) { accounted_until_ += duration; }
  void slept(Seconds duration);
  void dozed(Seconds duration);

  // Something happened to the rank, which may be what it waited for.
  void interrupt() { loop_ = {}; }

  std::int64_t polls_in_a_row() const { return loop_.polls; }

  // The rank went on to something else of its own accord.
  void leave();

  // Time skipped in loops that then ended with no arrival and no look at the clock to explain it.
  Seconds wrongly_skipped() const { return wrongly_skipped_; }

 private:
  struct Loop {
    std::int64_t polls = 0;
    std::int64_t idle_calls = 0;    // since the last poll
    std::int64_t saw_clock_at = 0;  // after that many polls
    Seconds started = 0;
    Seconds recent_work = 0;
    Seconds skipped = 0;
    std::int64_t remembered_at = 0;
    std::uint64_t near = 0;
    std::optional<std::uint64_t> far;
    bool compared = false;
    bool repeats = false;
    bool sleeps = false;
  };

  Seconds work_before_call(Seconds now);
  bool is_back_at_same_state(const Fingerprint& fingerprint);

  Loop loop_;
  Seconds accounted_until_ = 0;
  Seconds wrongly_skipped_ = 0;
};

}  // namespace emu::mpi
