// Cost: ceil(log2 p) T(n), when a sender waits for each message. Those who have the data double each round.
#include <bit>

#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void bcast_binomial(Collective& call, const Buffer& data, int root) {
  const int place = call.before(root);
  const int reach =
      place == 0 ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(call.size))) : place & -place;
  if (place != 0) call.receive(data, call.before(reach));
  for (int distance = reach / 2; distance > 0; distance /= 2)
    if (place + distance < call.size) call.send(data, call.after(distance));
}

}  // namespace emu::mpi
