// The signals of our timers, which must not show in the program's system calls.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <vector>

namespace emu::shim {

// Each of their handlers adds one.
inline std::atomic<unsigned> own_signals = 0;

// Repeats a call that one of them has broken off.
template <typename Call>
auto uninterrupted(Call call) {
  for (;;) {
    const unsigned before = own_signals;
    const auto result = call();
    if (result >= 0 || errno != EINTR || own_signals == before) return result;
  }
}

// Goes on with a transfer that one of them may have cut short. `move` is told how many bytes are done.
template <typename Move>
ssize_t whole_transfer(std::size_t size, Move move) {
  for (std::size_t done = 0;;) {
    const unsigned before = own_signals;
    const ssize_t moved = uninterrupted([&] { return move(done); });
    if (moved <= 0) return done > 0 ? static_cast<ssize_t>(done) : moved;
    done += moved;
    if (done >= size || own_signals == before) return static_cast<ssize_t>(done);
  }
}

// The same for several parts. `move` gets those that remain.
template <typename Move>
ssize_t whole_transfer(const iovec* parts, int count, Move move) {
  std::size_t size = 0;
  for (int i = 0; i < count; ++i) size += parts[i].iov_len;
  return whole_transfer(size, [&](std::size_t done) {
    if (done == 0) return move(parts, count);
    std::vector<iovec> rest(parts, parts + count);
    for (iovec& part : rest) {
      const std::size_t skipped = std::min(done, part.iov_len);
      part = {static_cast<char*>(part.iov_base) + skipped, part.iov_len - skipped};
      done -= skipped;
    }
    return move(rest.data(), count);
  });
}

}  // namespace emu::shim
