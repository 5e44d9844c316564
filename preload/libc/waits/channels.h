// Reading and writing descriptors through which ranks may wait for each other, such as FIFOs and sockets.
#pragma once

#include <poll.h>
#include <sys/types.h>

#include <cerrno>

#include "preload/core/own_signals.h"
#include "preload/libc/resources/descriptor_owners.h"
#include "preload/libc/resources/entropy.h"
#include "preload/libc/waits/trials.h"

namespace emu::shim {

// Lets the world catch up, and waits until the call would not block. Returns the errno that it is to fail
// with instead, or 0. `events` is POLLIN or POLLOUT.
int await_channel(const mpi::Call& call, int descriptor, short events, bool may_block);

void after_vain_transfer(const mpi::Call& call, int descriptor);

// Makes `transfer`, the real call, at its place in simulated time. Preserves its errno.
template <typename Transfer>
auto on_channel(const mpi::Call& call, int descriptor, short events, Transfer transfer,
                bool may_block = true) {
  if (!ranks_meet() || !in_rank() || !is_channel(kind_of(descriptor))) return transfer();
  using Result = decltype(transfer());
  if (const int error = await_channel(call, descriptor, events, may_block)) {
    errno = error;
    return Result{-1};
  }
  const Result result = transfer();
  if (result < 0 && errno == EAGAIN)
    after_vain_transfer(call, descriptor);
  else
    show_to_others();
  return result;
}

// What read() is to a rank. `real` takes the same arguments.
template <typename Read>
ssize_t read_for_rank(int descriptor, void* data, std::size_t size, Read real) {
  const auto rest = [&](std::size_t done) {
    return real(descriptor, static_cast<char*>(data) + done, size - done);
  };
  const DescriptorKind kind = kind_of(descriptor);
  if (kind == DescriptorKind::Entropy && entropy_is_seeded()) {
    draw_entropy(data, size);
    return static_cast<ssize_t>(size);
  }
  // Only where there is always more may a short count be ours.
  if (kind == DescriptorKind::Entropy || kind == DescriptorKind::Zeros) return whole_transfer(size, rest);
  const ssize_t count = on_channel(EMU_WAIT_CALL("read"), descriptor, POLLIN,
                                   [&] { return uninterrupted([&] { return rest(0); }); });
  if (count == 0 && kind != DescriptorKind::Unknown)
    Trial::was_in_vain(EMU_WAIT_CALL("read"), descriptor, kind == DescriptorKind::File);
  return count;
}

// Waits until opening the FIFO would not block, and opens it. Returns the descriptor, or an error negated.
// Inside an EmulatorScope.
long open_fifo(int folder, const char* path, int flags);
// Whether opening it so has to wait for the other end. Until ranks meet, a tick finds that out instead.
bool opens_by_waiting(int folder, const char* path, int flags);
// What open() is then, on the program's side.
int open_fifo_for_rank(int folder, const char* path, int flags);
bool is_fifo(int folder, const char* path);
void announce_opened_fifo(int descriptor);

// Whoever keeps locks fills it in, once a rank has one. It is told of each file that a rank has closed.
inline void (*after_closing)(FileId file) = nullptr;

// `close` is the real call, which closes the descriptor or puts another in its place.
template <typename Close>
auto closing(int descriptor, Close close) {
  if (!in_rank()) return close();
  const FileId file = after_closing ? file_behind(descriptor) : FileId{};
  if (after_closing || (ranks_meet() && is_channel(kind_of(descriptor)))) let_world_catch_up();
  const auto result = close();
  disown_descriptor(descriptor);
  if (after_closing) after_closing(file);
  show_to_others();
  return result;
}

}  // namespace emu::shim
