// The arguments that all forms of sending and receiving share.
#pragma once

#include "preload/bindings/mpi/handles.h"

namespace emu::shim {

inline mpi::Address destination(int rank, int tag, CommHandle handle) {
  mpi::Comm& comm = comm_of(handle);
  if (rank < mpi::kNobody || rank >= comm.peers)
    raise(ErrorClass::Rank, "there is no rank {} in a communicator of {}", rank, comm.peers);
  if (tag < 0) raise(ErrorClass::Tag, "the tag {} is negative", tag);
  return {comm, rank, tag};
}

inline mpi::Address origin(int rank, int tag, CommHandle handle) {
  const mpi::Address checked =
      destination(rank == mpi::kAnySource ? 0 : rank, tag == mpi::kAnyTag ? 0 : tag, handle);
  return {checked.comm, rank, tag};
}

}  // namespace emu::shim
