#include "libemu/mpi/p2p/request.h"

namespace emu::mpi {

Pool<Request>& request_pool = *new Pool<Request>;

}  // namespace emu::mpi
