// The messages of a table's exchange, without the table.
#pragma once

#include <algorithm>

#include "libemu/mpi/coll/collective.h"

namespace emu::mpi {

// Bruck's allgather. Nobody gets through it before everybody has entered.
inline void hollow_allgather(Collective& call, Bytes each) {
  for (int distance = 1; distance < call.size; distance *= 2) {
    const Buffer part = hollow_buffer(std::min(distance, call.size - distance) * each);
    call.exchange(part, call.before(distance), part, call.after(distance));
  }
}

}  // namespace emu::mpi
