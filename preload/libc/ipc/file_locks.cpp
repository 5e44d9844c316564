// flock(), and the record locks of fcntl() and lockf().
//
// The kernel gives record locks to a process, so they would not keep ranks apart. Each rank's are therefore
// put on an open file of its own, as locks of that description, which programs outside respect too. The
// kernel does not say who holds such a lock, so we also keep the ranges.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <limits>
#include <map>
#include <set>

#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/core/per_rank.h"
#include "preload/core/process_ids.h"
#include "preload/core/system_call.h"
#include "preload/libc/ipc/ipc.h"
#include "preload/libc/waits/channels.h"
#include "preload/libc/waits/waiting.h"

namespace emu::shim {
namespace {

using Record = struct flock;
constexpr off_t kEndOfAnyFile = std::numeric_limits<off_t>::max();

struct LockedRange {
  off_t begin, end;
  short type;

  bool excludes(const LockedRange& other) const {
    return begin < other.end && other.begin < end && (type == F_WRLCK || other.type == F_WRLCK);
  }
};

struct RecordHolder {
  long descriptor = -1;
  std::vector<LockedRange> ranges;

  void set(const LockedRange& wanted) {
    std::vector<LockedRange> kept;
    for (const LockedRange& range : ranges) {
      if (range.begin < wanted.begin)
        kept.push_back({range.begin, std::min(range.end, wanted.begin), range.type});
      if (range.end > wanted.end) kept.push_back({std::max(range.begin, wanted.end), range.end, range.type});
    }
    if (wanted.type != F_UNLCK) kept.push_back(wanted);
    ranges = std::move(kept);
  }
};

struct LockedFile {
  std::map<int, RecordHolder> records;  // by rank
  std::set<std::pair<int, int>>
      descriptions;  // the ranks and descriptors that have taken a lock of another family
};

struct RankLocks {
  std::set<FileId> files;
  int awaited_rank = -1;
};

auto& locked_files = *new std::map<FileId, LockedFile>;
PerRank<RankLocks> rank_locks;

std::uint64_t queue_of(FileId file) { return (file.inode * 31 + file.device) | 1; }

int failure(long negated_error) {
  errno = static_cast<int>(-negated_error);
  return -1;
}

void drop_records(LockedFile& file) {
  const auto own = file.records.extract(current_rank());
  if (!own) return;
  // A forked child may have the description too.
  const Record everything{.l_type = F_UNLCK};
  system_call(SYS_fcntl, own.mapped().descriptor, F_OFD_SETLK, as_word(&everything));
  system_call(SYS_close, own.mapped().descriptor);
}

// Closing any descriptor of a file drops the process's record locks on it.
void on_file_closed(FileId id) {
  const RankLocks* own = rank_locks.find(current_rank());
  if (!own || !own->files.contains(id) || !become_actor()) return;
  const EmulatorScope scope;
  LockedFile& file = locked_files[id];
  drop_records(file);
  std::erase_if(file.descriptions, [&](const auto& holder) {
    return holder.first == current_rank() && file_behind(holder.second) != id;
  });
  wake_first_in_queue(queue_of(id));
}

LockedFile& begin_lock_call(FileId id) {
  after_closing = on_file_closed;
  rank_locks->files.insert(id);
  let_world_catch_up();
  return locked_files[id];
}

// The first other rank whose record lock is in the way, or -1.
int rank_in_the_way(const LockedFile& file, const LockedRange& wanted) {
  for (const auto& [rank, holder] : file.records)
    if (rank != current_rank() &&
        std::ranges::any_of(holder.ranges, [&](const LockedRange& range) { return range.excludes(wanted); }))
      return rank;
  return -1;
}

bool is_held_by_other_rank(const LockedFile& file) {
  const auto is_other = [](const auto& holder) { return holder.first != current_rank(); };
  return std::ranges::any_of(file.descriptions, is_other) || std::ranges::any_of(file.records, is_other);
}

// `attempt` returns what the system call does, and tells who is in the way if that is -EAGAIN.
template <typename Attempt>
int settle_lock(const mpi::Call& call, FileId id, std::uint64_t variety, bool waits, Attempt attempt) {
  long result = 0;
  Awaited awaited{.call = call, .queue = queue_of(id), .variety = variety};
  awaited.attempt = [&] { return (result = attempt(awaited.partner)) != -EAGAIN; };
  if (!waits) {
    const EmulatorScope scope;
    awaited.attempt();
  } else if (await(awaited) != Ending::Over) {
    result = -EINTR;
  }
  rank_locks->awaited_rank = -1;
  if (result == -EAGAIN) Trial::was_in_vain(call, queue_of(id) + variety, awaited.partner == Partner::Ranks);
  if (result != 0) return failure(result);
  {
    const EmulatorScope scope;
    wake_first_in_queue(queue_of(id));
  }
  let_world_catch_up();  // whoever it has woken comes before this rank's next lock
  return 0;
}

// One that belongs to the program's own open file. `attempt` does not block.
template <typename Attempt>
int lock_description(const mpi::Call& call, int descriptor, std::uint64_t variety, bool waits,
                     bool unlocks_all, Attempt attempt) {
  const FileId id = file_behind(descriptor);
  LockedFile& file = begin_lock_call(id);
  return settle_lock(call, id, variety, waits, [&](Partner& partner) {
    const long result = attempt();
    if (result == 0 && unlocks_all) file.descriptions.erase({current_rank(), descriptor});
    if (result == 0 && !unlocks_all) file.descriptions.insert({current_rank(), descriptor});
    partner = is_held_by_other_rank(file) ? Partner::Ranks : Partner::Outsider;
    return result;
  });
}

LockedRange range_of(int descriptor, const Record& record) {
  struct stat status {};
  if (record.l_whence == SEEK_END) system_call(SYS_fstat, descriptor, as_word(&status));
  const off_t start =
      record.l_start +
      (record.l_whence == SEEK_CUR ? system_call(SYS_lseek, descriptor, 0, SEEK_CUR) : status.st_size);
  if (record.l_len < 0) return {start + record.l_len, start, record.l_type};
  return {start,
          record.l_len == 0 || record.l_len > kEndOfAnyFile - start ? kEndOfAnyFile : start + record.l_len,
          record.l_type};
}

// The kernel never sees a request that another rank is in the way of, so it is asked for its objections
// first.
long objection_to(int descriptor, Record record) {
  if (record.l_type == F_UNLCK) record.l_type = F_RDLCK;
  record.l_pid = 0;
  return system_call(SYS_fcntl, descriptor, F_OFD_GETLK, as_word(&record));
}

Record record_of(const LockedRange& range) {
  return {.l_type = range.type,
          .l_whence = SEEK_SET,
          .l_start = range.begin,
          .l_len = range.end == kEndOfAnyFile ? 0 : range.end - range.begin};
}

std::uint64_t variety_of(const LockedRange& range) {
  return (range.begin * 31 + range.end) * 31 + range.type;
}

long own_description_of(int descriptor) {
  const long opened =
      system_call(SYS_open, as_word(format("/proc/self/fd/{}", descriptor).c_str()), O_RDWR | O_CLOEXEC);
  return opened >= 0 ? opened : system_call(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

bool would_close_cycle(int holder) {
  for (int steps = 0; holder >= 0 && steps < rank_count(); ++steps) {
    if (holder == current_rank()) return true;
    holder = rank_locks.find(holder)->awaited_rank;
  }
  return false;
}

int lock_records(const mpi::Call& call, int descriptor, const Record& record, bool waits) {
  const long flags = system_call(SYS_fcntl, descriptor, F_GETFL);
  const long unfit = record.l_type == F_RDLCK ? O_WRONLY : record.l_type == F_WRLCK ? O_RDONLY : -1;
  if (flags < 0 || (flags & O_ACCMODE) == unfit) return failure(-EBADF);
  const FileId id = file_behind(descriptor);
  LockedFile& file = begin_lock_call(id);
  const LockedRange wanted = range_of(descriptor, record);
  // What a rank holds already is in the way of the others alone.
  const std::uint64_t variety =
      variety_of(wanted) + (file.records.contains(current_rank()) ? current_rank() + 1 : 0);
  return settle_lock(call, id, variety, waits, [&](Partner& partner) -> long {
    partner = Partner::Ranks;
    if (const int holder = wanted.type == F_UNLCK ? -1 : rank_in_the_way(file, wanted); holder >= 0) {
      if (waits && would_close_cycle(holder)) return -EDEADLK;
      rank_locks->awaited_rank = holder;
      return -EAGAIN;
    }
    RecordHolder& own = file.records[current_rank()];
    if (own.descriptor < 0) own.descriptor = own_description_of(descriptor);
    const Record request = record_of(wanted);
    const long result =
        own.descriptor < 0 ? -ENOLCK : system_call(SYS_fcntl, own.descriptor, F_OFD_SETLK, as_word(&request));
    if (result == 0) own.set(wanted);
    if (own.ranges.empty()) drop_records(file);
    if (file.descriptions.empty()) partner = Partner::Outsider;
    // Those that waited for this rank may not have looked again yet.
    for (const auto& [rank, holder] : file.records)
      if (int& awaited = rank_locks.find(rank)->awaited_rank;
          awaited == current_rank() && wanted.type != F_WRLCK)
        awaited = -1;
    return result;
  });
}

int find_record_in_the_way(const mpi::Call& call, int descriptor, Record& record) {
  const LockedFile& file = begin_lock_call(file_behind(descriptor));
  const auto own = file.records.find(current_rank());
  Record found = record_of(range_of(descriptor, record));
  if (const long result =
          system_call(SYS_fcntl, own == file.records.end() ? descriptor : own->second.descriptor, F_OFD_GETLK,
                      as_word(&found));
      result != 0)
    return failure(result);
  record.l_type = found.l_type;
  if (found.l_type == F_UNLCK) return 0;
  const int holder = rank_in_the_way(
      file, range_of(descriptor, {.l_type = F_WRLCK, .l_start = found.l_start, .l_len = found.l_len}));
  if (found.l_pid == -1 && holder >= 0) found.l_pid = pid_of_rank(holder);
  record = found;
  Trial::was_in_vain(call, descriptor, holder >= 0);
  return 0;
}

int use_records(const mpi::Call& call, int descriptor, int command, Record& record) {
  if (const long objection = objection_to(descriptor, record)) return failure(objection);
  return command == F_GETLK ? find_record_in_the_way(call, descriptor, record)
                            : lock_records(call, descriptor, record, command == F_SETLKW);
}

bool is_lock_command(int command) {
  return command == F_GETLK || command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
         command == F_OFD_SETLKW;
}

}  // namespace

bool holds_file_locks() { return rank_locks.find(current_rank()) != nullptr; }

void release_file_locks() {
  if (!holds_file_locks()) return;
  for (const FileId id : rank_locks->files) {
    LockedFile& file = locked_files[id];
    drop_records(file);
    std::erase_if(file.descriptions, [&](const auto& holder) {
      if (holder.first != current_rank()) return false;
      if (file_behind(holder.second) == id) system_call(SYS_close, holder.second);
      return true;
    });
    wake_first_in_queue(queue_of(id));
  }
}

int flock_for_rank(int descriptor, int operation) {
  const int kind = operation & ~LOCK_NB;
  return lock_description(EMU_WAIT_CALL("flock"), descriptor, kind, kind == operation, kind == LOCK_UN,
                          [=] { return system_call(SYS_flock, descriptor, operation | LOCK_NB); });
}

int fcntl_for_rank(int descriptor, int command, long argument) {
  if (command == F_GETFD || command == F_SETFD) reveal_descriptor(descriptor);
  if (!is_lock_command(command) || argument == 0 || !become_actor()) {
    const int result = EMU_REAL_SYMBOL(int(int, int, ...), "fcntl")(descriptor, command, argument);
    return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? own_copy(descriptor, result) : result;
  }
  Record& record = *std::bit_cast<Record*>(argument);
  if (command != F_OFD_SETLK && command != F_OFD_SETLKW)
    return use_records(EMU_WAIT_CALL("fcntl"), descriptor, command, record);
  const LockedRange range = range_of(descriptor, record);
  return lock_description(EMU_WAIT_CALL("fcntl"), descriptor, variety_of(range) + descriptor,
                          command == F_OFD_SETLKW,
                          range.type == F_UNLCK && range.begin == 0 && range.end == kEndOfAnyFile,
                          [&] { return system_call(SYS_fcntl, descriptor, F_OFD_SETLK, argument); });
}

}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT int flock(int descriptor, int operation) noexcept {
  const Trial trial;
  return become_actor() ? flock_for_rank(descriptor, operation) : EMU_REAL(flock)(descriptor, operation);
}

// With 64-bit offsets, which the build asks for, the header renames these two. Programs use both names.
EMU_EXPORT int fcntl64(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  const long argument = va_arg(rest, long);
  va_end(rest);
  if (!in_rank() || EMU_CALLED_BY_SHIM)
    return EMU_REAL_SYMBOL(int(int, int, ...), "fcntl")(descriptor, command, argument);
  const Trial trial;
  return fcntl_for_rank(descriptor, command, argument);
}
EMU_EXPORT decltype(fcntl64) plain_fcntl asm("fcntl") __attribute__((alias("fcntl64")));

EMU_EXPORT int lockf64(int descriptor, int command, off64_t length) {
  if (command < F_ULOCK || command > F_TEST || !become_actor())
    return EMU_REAL(lockf64)(descriptor, command, length);
  const Trial trial;
  // As in glibc, F_TEST overlooks the locks of readers.
  Record record{.l_type = static_cast<short>(command == F_ULOCK  ? F_UNLCK
                                             : command == F_TEST ? F_RDLCK
                                                                 : F_WRLCK),
                .l_whence = SEEK_CUR,
                .l_len = length};
  const int result = use_records(EMU_WAIT_CALL("lockf"), descriptor,
                                 command == F_TEST   ? F_GETLK
                                 : command == F_LOCK ? F_SETLKW
                                                     : F_SETLK,
                                 record);
  return command == F_TEST && result == 0 && record.l_type != F_UNLCK ? failure(-EACCES) : result;
}
EMU_EXPORT decltype(lockf64) plain_lockf asm("lockf") __attribute__((alias("lockf64")));
