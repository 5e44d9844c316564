#include "preload/time/time.h"

#include "preload/mpi/fingerprint.h"
#include "preload/runtime/per_rank.h"
#include "preload/time/rank_time.h"

namespace emu::shim {

void prepare_time() {
  start_calendar();
  at_rank_end(report_wrongly_skipped_polls);
}

}  // namespace emu::shim
