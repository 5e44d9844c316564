#include "preload/libc/time/time.h"

#include "preload/bindings/mpi/fingerprint.h"
#include "preload/core/per_rank.h"
#include "preload/libc/time/rank_time.h"

namespace emu::shim {

void prepare_time() {
  start_calendar();
  at_rank_end(report_wrongly_skipped_polls);
}

}  // namespace emu::shim
