#include "preload/libc/resources/descriptor_owners.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "preload/core/per_rank.h"
#include "preload/core/spin_lock.h"

namespace emu::shim {
namespace {

constexpr int kMostDescriptors = 1 << 22;
constexpr int kSeveralRanks = -1;

struct OwnedDescriptor {
  FileId file;  // libc may close it unseen, and its number then be used again
  int rank;
  DescriptorKind kind;
  bool is_hidden;
};

struct RankDescriptors {
  std::vector<int> channels;
  bool has_started_children = false;
};

SpinLock owners_lock;
OwnedDescriptor* descriptor_table = nullptr;
int end_of_descriptors = 0;
PerRank<RankDescriptors> rank_descriptors;
auto& fifo_openers = *new std::map<FileId, int>;

struct stat status_of(int descriptor) {
  struct stat status {};
  system_call(SYS_fstat, descriptor, as_word(&status));
  return status;
}

OwnedDescriptor* entry_of(int descriptor) {
  const bool is_known = descriptor >= 0 && descriptor < end_of_descriptors &&
                        descriptor_table[descriptor].kind != DescriptorKind::Unknown;
  return is_known ? &descriptor_table[descriptor] : nullptr;
}

bool can_be_owned(int descriptor) {
  return descriptor > STDERR_FILENO && descriptor < kMostDescriptors && in_rank();
}

void enter_descriptor(int descriptor, DescriptorKind kind, FileId file) {
  const std::lock_guard lock(owners_lock);
  if (!descriptor_table)
    descriptor_table = static_cast<OwnedDescriptor*>(map_zeros(kMostDescriptors * sizeof(OwnedDescriptor)));
  descriptor_table[descriptor] = {file, current_rank(), kind, false};
  end_of_descriptors = std::max(end_of_descriptors, descriptor + 1);
  if (is_channel(kind)) rank_descriptors->channels.push_back(descriptor);
  if (kind != DescriptorKind::Fifo) return;
  int& opener = fifo_openers.try_emplace(file, current_rank()).first->second;
  if (opener != current_rank()) opener = kSeveralRanks;
}

DescriptorKind kind_by_status(int descriptor, const struct stat& status) {
  if (S_ISDIR(status.st_mode)) return DescriptorKind::Unknown;  // closedir() would close it unseen
  if (S_ISCHR(status.st_mode)) {
    if (status.st_rdev == makedev(1, 5)) return DescriptorKind::Zeros;
    const bool is_random = status.st_rdev == makedev(1, 8) || status.st_rdev == makedev(1, 9);
    return is_random ? DescriptorKind::Entropy : DescriptorKind::Device;
  }
  if (!S_ISFIFO(status.st_mode)) return DescriptorKind::File;
  // As /dev/stdin or /dev/fd/N, an unnamed pipe can be opened too.
  struct statfs system {};
  system_call(SYS_fstatfs, descriptor, as_word(&system));
  return system.f_type == PIPEFS_MAGIC ? DescriptorKind::Device : DescriptorKind::Fifo;
}

}  // namespace

FileId file_behind(int descriptor) {
  const struct stat status = status_of(descriptor);
  return {status.st_dev, status.st_ino};
}

int own_descriptor(int descriptor, DescriptorKind kind) {
  if (can_be_owned(descriptor)) enter_descriptor(descriptor, kind, file_behind(descriptor));
  return descriptor;
}

int own_copy(int original, int copy) { return own_descriptor(copy, kind_of(original)); }

DescriptorKind own_opened_file(int descriptor) {
  if (!can_be_owned(descriptor)) return DescriptorKind::Unknown;
  const struct stat status = status_of(descriptor);
  const DescriptorKind kind = kind_by_status(descriptor, status);
  enter_descriptor(descriptor, kind, {status.st_dev, status.st_ino});
  return kind;
}

void disown_descriptor(int descriptor) {
  OwnedDescriptor* entry = in_rank() ? entry_of(descriptor) : nullptr;
  if (!entry) return;
  const std::lock_guard lock(owners_lock);
  if (is_channel(entry->kind)) std::erase(rank_descriptors.find(entry->rank)->channels, descriptor);
  *entry = {};
}

DescriptorKind kind_of(int descriptor) {
  const OwnedDescriptor* entry = entry_of(descriptor);
  return entry && entry->rank == current_rank() ? entry->kind : DescriptorKind::Unknown;
}

bool is_fifo_of_several_ranks(int descriptor) {
  const std::lock_guard lock(owners_lock);
  return fifo_openers.at(descriptor_table[descriptor].file) == kSeveralRanks;
}

void hide_descriptors_of_others() {
  if (!in_rank()) return;
  rank_descriptors->has_started_children = true;
  for (int descriptor = 0; descriptor < end_of_descriptors; ++descriptor) {
    OwnedDescriptor* entry = entry_of(descriptor);
    if (!entry) continue;
    if (entry->rank == current_rank())
      reveal_descriptor(descriptor);
    else if (!entry->is_hidden && system_call(SYS_fcntl, descriptor, F_GETFD) == 0 &&
             file_behind(descriptor) == entry->file)
      entry->is_hidden = system_call(SYS_fcntl, descriptor, F_SETFD, FD_CLOEXEC) == 0;
  }
}

void reveal_descriptor(int descriptor) {
  OwnedDescriptor* entry = entry_of(descriptor);
  if (entry && std::exchange(entry->is_hidden, false)) system_call(SYS_fcntl, descriptor, F_SETFD, 0);
}

bool has_started_children() {
  const RankDescriptors* own = rank_descriptors.find(current_rank());
  return own && own->has_started_children;
}

void close_descriptors_of_others() {
  for (int descriptor = 0; descriptor < end_of_descriptors; ++descriptor)
    if (const OwnedDescriptor* entry = entry_of(descriptor);
        entry && entry->rank != current_rank() && file_behind(descriptor) == entry->file)
      system_call(SYS_close, descriptor);
}

void close_channels_of_rank() {
  RankDescriptors* own = rank_descriptors.find(current_rank());
  if (!own) return;
  for (const int descriptor : std::exchange(own->channels, {})) {
    if (!is_channel(kind_of(descriptor))) continue;
    if (std::exchange(descriptor_table[descriptor], {}).file == file_behind(descriptor))
      system_call(SYS_close, descriptor);
  }
}

}  // namespace emu::shim
