// Keeps loops that only poll from costing the host what they would cost the real machine.
//
// A rank that tests a request for one second makes millions of calls. We may skip them, by letting it doze
// until something arrives, only if the loop would really have gone on that long: skipping time in a loop of
// a fixed length would inflate the prediction. So the caller gives a fingerprint of the program's registers
// and stack. If that repeats, the loop is going nowhere and dozes at once. If it does not, the loop is
// counting something; it pays the exact cost of each call, and starts to doze only after very many.
#pragma once

#include <cstdint>

#include "libemu/base/quantities.h"

namespace emu::mpi {

class IdleLoop {
 public:
  // How many calls of a counting loop are simulated one by one. The host's effort is shared between the
  // ranks.
  static std::int64_t patience(int ranks);

  // For a call that found nothing, made at `now`. Returns how long the rank may doze, which is often 0.
  Seconds after_poll(Seconds now, std::uint64_t fingerprint, std::int64_t patience);

  // For a reading of the clock at `now`. Returns what it costs: `cost`, or more in a very long wait.
  Seconds after_clock_read(Seconds now, Seconds cost, std::int64_t patience);

  // The loop's own calls took this long; any other time that passes is work, which starts a new count.
  void spent(Seconds duration) { accounted_until_ += duration; }

  // The rank did something else, or something happened to it.
  void interrupt() { calls_ = 0; }

 private:
  void count_call(Seconds now);

  std::int64_t calls_ = 0;
  Seconds started_ = 0;
  Seconds accounted_until_ = 0;
  std::uint64_t remembered_ = 0;
  std::int64_t polls_ = 0;
  bool repeats_ = false;
  bool reads_clock_ = false;
};

}  // namespace emu::mpi
