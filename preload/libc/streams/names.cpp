// The functions of libc that make, remove or look at a name in the file system. Ranks signal each other so.

// It would rename truncate(), pread() and lseek().
#undef _FILE_OFFSET_BITS

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "preload/core/interposing.h"
#include "preload/image/loops/idle_calls.h"
#include "preload/libc/resources/host_names.h"
#include "preload/libc/streams/journal.h"
#include "preload/libc/waits/trials.h"

using namespace emu::shim;

namespace {

// A failure may be the trial of a lock, which is a folder or a link.
int changing(const emu::mpi::Call& call, const char* path, const auto& change) {
  // "Make it unless it is there" is a race that real ranks seldom lose, and ours always would.
  if (!has_just_looked_at(path)) let_world_catch_up();
  const int result = change();
  if (result != 0) Trial::was_in_vain(call, digest_of_question(path, errno));
  return result;
}

// `call` takes the path that the rank means. Only files can be a host's own, so the first never makes one.
int creating(const emu::mpi::Call& name, int folder, const char* given, auto call) {
  const RankPath path(given, RankPath::Use::Look);
  const auto create = [&] { return call(path); };
  return changing(name, given, [&] { return with_creation(folder, path, std::ref(create)); });
}

int removing(const emu::mpi::Call& name, int folder, const char* given, auto call) {
  const RankPath path(given, RankPath::Use::Look);
  const auto remove = [&] { return call(path); };
  return changing(name, given, [&] { return with_removal(folder, path, std::ref(remove)); });
}

int moving(const emu::mpi::Call& name, int from_folder, const char* given_from, int to_folder,
           const char* given_to, auto call) {
  const RankPath from(given_from, RankPath::Use::Look), to(given_to, RankPath::Use::Create);
  const auto move = [&] { return call(from, to); };
  let_world_catch_up();
  return changing(name, given_from,
                  [&] { return with_move(from_folder, from, to_folder, to, std::ref(move)); });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EMU_EXPORT int mkdir(const char* path, mode_t mode) noexcept {
  const Trial trial;
  return creating(EMU_WAIT_CALL("mkdir"), AT_FDCWD, path,
                  [=](const char* own) { return EMU_REAL(mkdir)(own, mode); });
}

EMU_EXPORT int mkdirat(int folder, const char* path, mode_t mode) noexcept {
  const Trial trial;
  return creating(EMU_WAIT_CALL("mkdirat"), folder, path,
                  [=](const char* own) { return EMU_REAL(mkdirat)(folder, own, mode); });
}

EMU_EXPORT int mkfifo(const char* path, mode_t mode) noexcept {
  if (in_rank()) expect_meetings();
  const Trial trial;
  return changing(EMU_WAIT_CALL("mkfifo"), path, [=] { return EMU_REAL(mkfifo)(path, mode); });
}

EMU_EXPORT int symlink(const char* target, const char* path) noexcept {
  const Trial trial;
  return creating(EMU_WAIT_CALL("symlink"), AT_FDCWD, path,
                  [=](const char* own) { return EMU_REAL(symlink)(target, own); });
}

EMU_EXPORT int symlinkat(const char* target, int folder, const char* path) noexcept {
  const Trial trial;
  return creating(EMU_WAIT_CALL("symlinkat"), folder, path,
                  [=](const char* own) { return EMU_REAL(symlinkat)(target, folder, own); });
}

EMU_EXPORT int link(const char* target, const char* path) noexcept {
  const Trial trial;
  return changing(EMU_WAIT_CALL("link"), path, [=] { return EMU_REAL(link)(target, path); });
}

EMU_EXPORT int unlink(const char* path) noexcept {
  const Trial trial;
  return removing(EMU_WAIT_CALL("unlink"), AT_FDCWD, path, EMU_REAL(unlink));
}

EMU_EXPORT int unlinkat(int folder, const char* path, int flags) noexcept {
  const Trial trial;
  return removing(EMU_WAIT_CALL("unlinkat"), folder, path,
                  [=](const char* own) { return EMU_REAL(unlinkat)(folder, own, flags); });
}

EMU_EXPORT int rmdir(const char* path) noexcept {
  const Trial trial;
  return removing(EMU_WAIT_CALL("rmdir"), AT_FDCWD, path, EMU_REAL(rmdir));
}

EMU_EXPORT int remove(const char* path) noexcept {
  const Trial trial;
  return removing(EMU_WAIT_CALL("remove"), AT_FDCWD, path, EMU_REAL(remove));
}

EMU_EXPORT int rename(const char* from, const char* to) noexcept {
  const Trial trial;
  return moving(EMU_WAIT_CALL("rename"), AT_FDCWD, from, AT_FDCWD, to, EMU_REAL(rename));
}

EMU_EXPORT int renameat(int from_folder, const char* from, int to_folder, const char* to) noexcept {
  const Trial trial;
  return moving(EMU_WAIT_CALL("renameat"), from_folder, from, to_folder, to,
                [=](const char* own_from, const char* own_to) {
                  return EMU_REAL(renameat)(from_folder, own_from, to_folder, own_to);
                });
}

EMU_EXPORT int truncate(const char* given, off_t size) noexcept {
  const RankPath path(given, RankPath::Use::Look);
  const FileChange change(AT_FDCWD, path, O_WRONLY);
  const int result = EMU_REAL(truncate)(path, size);
  if (result == 0) change.note_success();
  return result;
}

EMU_EXPORT int truncate64(const char* path, off64_t size) noexcept __attribute__((alias("truncate")));

// The function of that symbol, which only looks at `path`. Its parameters and arguments come in parentheses.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EMU_QUESTION(symbol, name, parameters, arguments)                                              \
  EMU_EXPORT int ask_##symbol parameters asm(#symbol);                                                 \
  int ask_##symbol parameters {                                                                        \
    IdleCall idle;                                                                                     \
    const RankPath path(given, RankPath::Use::Look);                                                   \
    const int result = EMU_REAL_SYMBOL(decltype(ask_##symbol), #symbol) arguments;                     \
    idle.applies =                                                                                     \
        !EMU_CALLED_BY_SHIM && after_question(EMU_WAIT_CALL(name), digest_of_question(given, result)); \
    return result;                                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

EMU_QUESTION(access, "access", (const char* given, int mode), (path, mode))
EMU_QUESTION(faccessat, "access", (int folder, const char* given, int mode, int flags),
             (folder, path, mode, flags))
EMU_QUESTION(stat, "stat", (const char* given, void* status), (path, status))
EMU_QUESTION(stat64, "stat", (const char* given, void* status), (path, status))
EMU_QUESTION(lstat, "lstat", (const char* given, void* status), (path, status))
EMU_QUESTION(lstat64, "lstat", (const char* given, void* status), (path, status))
EMU_QUESTION(fstatat, "stat", (int folder, const char* given, void* status, int flags),
             (folder, path, status, flags))
EMU_QUESTION(fstatat64, "stat", (int folder, const char* given, void* status, int flags),
             (folder, path, status, flags))
EMU_QUESTION(statx, "statx", (int folder, const char* given, int flags, unsigned mask, void* status),
             (folder, path, flags, mask, status))
// What those were before glibc 2.33.
EMU_QUESTION(__xstat, "stat", (int version, const char* given, void* status), (version, path, status))
EMU_QUESTION(__xstat64, "stat", (int version, const char* given, void* status), (version, path, status))
EMU_QUESTION(__lxstat, "lstat", (int version, const char* given, void* status), (version, path, status))
EMU_QUESTION(__lxstat64, "lstat", (int version, const char* given, void* status), (version, path, status))

// A rank may also watch what a file holds.
EMU_EXPORT ssize_t pread(int descriptor, void* data, size_t size, off_t offset) {
  IdleCall idle;
  const ssize_t count = EMU_REAL(pread)(descriptor, data, size, offset);
  idle.applies = after_question(EMU_WAIT_CALL("pread"), offset * 31 + descriptor);
  return count;
}

EMU_EXPORT ssize_t pread64(int descriptor, void* data, size_t size, off64_t offset)
    __attribute__((alias("pread")));

EMU_EXPORT ssize_t pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  let_world_catch_up_if_far_behind();
  return EMU_REAL(pwrite)(descriptor, data, size, offset);
}

EMU_EXPORT ssize_t pwrite64(int descriptor, const void* data, size_t size, off64_t offset)
    __attribute__((alias("pwrite")));

EMU_EXPORT off_t lseek(int descriptor, off_t offset, int whence) noexcept {
  const off_t place = EMU_REAL(lseek)(descriptor, offset, whence);
  if (whence != SEEK_CUR) after_question(EMU_WAIT_CALL("lseek"), place * 31 + descriptor);
  return place;
}

EMU_EXPORT off64_t lseek64(int descriptor, off64_t offset, int whence) noexcept
    __attribute__((alias("lseek")));

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
