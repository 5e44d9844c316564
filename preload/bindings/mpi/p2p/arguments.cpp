#include "preload/bindings/mpi/p2p/arguments.h"

#include "preload/core/per_rank.h"

namespace emu::shim {

AttachedBuffer& attached_buffer() {
  static PerRank<AttachedBuffer> attached;
  return *attached;
}

const mpi::Buffer& checked_for_buffering(const mpi::Buffer& message, int to) {
  if (to != mpi::kNobody && message.size() + program_abi().buffered_send_overhead > attached_buffer().size)
    raise(ErrorClass::Buffer, "a buffered message of {} bytes does not fit the {} bytes attached",
          message.size(), attached_buffer().size);
  return message;
}

}  // namespace emu::shim
