// What the parts that turn HPL's messages into schedules have in common.
//
// They restate a pattern of HPL's, and users do change HPL. So each test begins with HPL's own code, and a
// schedule takes over only once every rank has sent just what it would have.
#pragma once

#include <climits>
#include <cstdint>
#include <map>

#include "launcher/settings.h"
#include "libemu/mpi/comm.h"
#include "preload/core/sides.h"
#include "preload/profiles/hpl/structs.h"

namespace emu::shim::hpl {

// False if something would miss HPL's own calls: a trace, a recording, measurement or a PMPI tool.
bool allows_schedules(const Settings& run);

enum class Line { Row = 1, Column = 2 };
mpi::Comm& communicator_along(Line line, GridPointer grid);

// The term that a message of the running rank has in its digest.
std::uint64_t digest_of_send(const mpi::Comm& comm, int to, Bytes size);

class Trial {
 public:
  // The same for all ranks that ask about one panel.
  bool is_passed_for(const Panel& panel);

  // Runs HPL's code for the first panel, on one of so many ranks, and compares it with the digest expected.
  template <typename Original, typename Expected>
  void run(const Panel& panel, int ranks, Original original, Expected expected);

 private:
  struct Verdict {
    int ranks_that_agree = 0;
    int latest_row = 0;  // of the panels that some rank has begun
    int first_scheduled_row = INT_MAX;
  };

  // What an actor's calls leave behind.
  struct Marks {
    std::uint64_t digest;
    Seconds polled;
    std::uint32_t clock_reads;

    static Marks now();
    bool operator==(const Marks&) const = default;
  };

  Verdict& verdict_for(const Panel& panel);
  void agree(const Panel& panel, int ranks);

  std::map<std::array<int, 5>, Verdict> verdicts_;
};

template <typename Original, typename Expected>
void Trial::run(const Panel& panel, int ranks, Original original, Expected expected) {
  Marks marks = Marks::now();
  original();
  if (panel.shape().first_row != 0) return;
  const EmulatorScope scope;
  marks.digest += expected();
  if (marks == Marks::now()) agree(panel, ranks);
}

}  // namespace emu::shim::hpl
