// What the calls on groups, communicators and topologies have in common.
#pragma once

#include <span>

#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/error_handlers.h"

namespace emu::shim {

inline int checked_array_length(int length) {
  if (length < 0) raise(ErrorClass::Argument, "the length {} is negative", length);
  return length;
}

template <typename T>
std::span<T> array_of(T* elements, int length) {
  if (checked_array_length(length) == 0) return {};
  return {&required(elements), static_cast<std::size_t>(length)};
}

inline int checked_rank(int rank, int size) {
  if (rank < 0 || rank >= size) raise(ErrorClass::Rank, "there is no rank {} among {}", rank, size);
  return rank;
}

inline mpi::Comm& intracomm_of(CommHandle handle) {
  mpi::Comm& comm = comm_of(handle);
  if (comm.is_inter()) raise(ErrorClass::Comm, "this call does not take an intercommunicator");
  return comm;
}

// The handle of a communicator that was made from `parent`, or MPI_COMM_NULL.
inline CommHandle child_handle(CommHandle parent, Ref<mpi::Comm> comm) {
  if (!comm) return kCommNull;
  comm->bindings_session = comm_of(parent).bindings_session;
  const CommHandle child = to_handle(std::move(comm));
  inherit_error_handler(parent, child);
  return child;
}

}  // namespace emu::shim
