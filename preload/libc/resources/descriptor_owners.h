// Which rank each descriptor belongs to, and what is behind it. The kernel has one table for all ranks.
//
// Any thread of a rank may call these, and they preserve errno. A descriptor that libc makes for itself, or
// that the run has inherited, belongs to nobody.
#pragma once

#include <sys/types.h>

#include <compare>

namespace emu::shim {

struct FileId {
  dev_t device = 0;
  ino_t inode = 0;  // 0 for none

  auto operator<=>(const FileId&) const = default;  // NOLINT(modernize-use-nullptr)
};

FileId file_behind(int descriptor);

enum class DescriptorKind : char {
  Unknown,
  File,
  Device,
  Entropy,
  Zeros,
  // Through the rest, ranks may wait for each other.
  Unnamed,  // a pipe, a pair of sockets or a counter, which only the rank's own family can reach
  Timer,
  Epoll,  // or another that anything may make ready
  Fifo,
  Socket,
  Queue,
};

inline bool is_channel(DescriptorKind kind) { return kind >= DescriptorKind::Unnamed; }

// The running rank has just got it. Both return it, and do nothing with a failure or outside a rank.
int own_descriptor(int descriptor, DescriptorKind kind);
int own_copy(int original, int copy);

// The same, for one that was opened by name.
DescriptorKind own_opened_file(int descriptor);

void disown_descriptor(int descriptor);
DescriptorKind kind_of(int descriptor);

// Whether more than one rank has opened the FIFO.
bool is_fifo_of_several_ranks(int descriptor);

// Before the running rank starts a child: makes exec() close those of the other ranks.
void hide_descriptors_of_others();
// Undoes that, so that its owner finds the flags as it left them.
void reveal_descriptor(int descriptor);
bool has_started_children();

// In a forked child.
void close_descriptors_of_others();

// At the end of the running rank, so that its partners see that.
void close_channels_of_rank();

}  // namespace emu::shim
