// Counts a job's messages, so that two runs can be told to have sent the same ones.
#pragma once

#include "libemu/mpi/job.h"

namespace emu::mpi {

// The digest is a sum, since timing decides the order of messages. Its terms are hashed, or bytes that moved
// from one message to another would cancel out. Users keep summaries, so the hash must never change.
inline std::uint64_t digest_of(int from, int to, Bytes size) {
  const std::uint64_t ends = static_cast<std::uint64_t>(from + 1) << 32 | static_cast<std::uint32_t>(to);
  std::uint64_t hash = ends * 0x9e3779b97f4a7c15 + static_cast<std::uint64_t>(size);
  hash = (hash ^ (hash >> 30)) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ (hash >> 27)) * 0x94d049bb133111eb;
  return hash ^ (hash >> 31);
}

// Returns the message's term in the digest.
inline std::uint64_t count_message(Job::Traffic& traffic, int from, int to, Bytes size) {
  ++traffic.messages;
  traffic.bytes += size;
  traffic.largest = std::max(traffic.largest, size);
  const std::uint64_t term = digest_of(from, to, size);
  traffic.digest += term;
  return term;
}

}  // namespace emu::mpi
