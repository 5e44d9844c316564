// The functions of libc through which a rank opens files, and uses or redirects its standard descriptors.

// Either would rename or define the functions below.
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "preload/core/interposing.h"
#include "preload/core/own_signals.h"
#include "preload/image/loops/idle_calls.h"
#include "preload/libc/resources/host_names.h"
#include "preload/libc/resources/memory_figures.h"
#include "preload/libc/streams/descriptors.h"
#include "preload/libc/streams/input_guard.h"
#include "preload/libc/streams/journal.h"
#include "preload/libc/streams/lines.h"
#include "preload/libc/streams/streams.h"
#include "preload/libc/waits/channels.h"

using namespace emu::shim;

namespace {

template <typename Result>
Result after_redirecting(int descriptor, Result result) {
  note_redirection(descriptor);
  return result;
}

FILE* reopen(decltype(&freopen) real, const char* path, const char* mode, FILE* file) {
  const int descriptor = file->_fileno;
  return after_redirecting(descriptor, real(path, mode, file));
}

// Under mpiexec these are pipes. Were it to see a file, libgfortran would seek in it, and hold output back.
template <typename Status>
int report_as_pipe(int descriptor, Status* status, int result) {
  if (result == 0 && S_ISREG(status->st_mode) && (shared_output(descriptor) || is_denied_input(descriptor))) {
    status->st_mode = S_IFIFO | S_IRUSR | S_IWUSR;
    status->st_size = 0;
  }
  return result;
}

int descriptor_of(int descriptor) { return descriptor; }
int descriptor_of(const FILE* file) { return file ? file->_fileno : -1; }

// `open` is given the path that the rank means. A failure changes nothing, so it may be a turn of a polling
// loop.
auto opening(IdleCall& idle, int folder, const char* given, int flags, auto open) {
  const RankPath path(given, flags & O_CREAT ? RankPath::Use::Create : RankPath::Use::Look);
  if (flags & O_CREAT) let_world_catch_up();
  const FileChange change(folder, path, flags);
  const auto opened = open(path);
  idle.applies = false;
  if (const int descriptor = descriptor_of(opened); descriptor < 0) {
    explain_if_out_of_descriptors();
    idle.applies = after_question(EMU_WAIT_CALL("open"), digest_of_question(given, errno));
  } else {
    check_opened_file(descriptor);
    change.note_success();
    if (own_opened_file(descriptor) == DescriptorKind::Fifo) announce_opened_fifo(descriptor);
    show_own_memory_in(descriptor, path);
    after_question(EMU_WAIT_CALL("open"), digest_of_question(given, 0));
  }
  return opened;
}

int opening_descriptor(IdleCall& idle, int folder, const char* given, int flags, auto open) {
  return opening(idle, folder, given, flags, [&](const char* path) {
    return opens_by_waiting(folder, path, flags) ? open_fifo_for_rank(folder, path, flags) : open(path);
  });
}

FILE* open_stream(decltype(&fopen) real, const char* path, const char* mode) {
  const int access = std::strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
  const int flags = access | (std::strchr(mode, 'e') ? O_CLOEXEC : 0) | (std::strchr(mode, 'x') ? O_EXCL : 0);
  if (!opens_by_waiting(AT_FDCWD, path, flags)) return real(path, mode);
  const int descriptor = open_fifo_for_rank(AT_FDCWD, path, flags);
  return descriptor < 0 ? nullptr : fdopen(descriptor, mode);
}

// A rank may be watching the file grow.
template <typename Status>
int after_looking_at(int descriptor, Status* status, int result) {
  if (result == 0 && kind_of(descriptor) == DescriptorKind::File)
    Trial::was_in_vain(EMU_WAIT_CALL("fstat"), status->st_size * 31 + descriptor);
  return result;
}

FILE* opening(IdleCall& idle, const char* path, const char* mode, auto open) {
  const int changes = *mode == 'r' ? 0 : O_CREAT | (*mode == 'a' ? O_APPEND : O_TRUNC);
  const bool writes = path && (changes != 0 || std::strchr(mode, '+'));
  return opening(idle, AT_FDCWD, path, writes ? O_WRONLY | changes : O_RDONLY, open);
}

ssize_t noted(decltype(&note_read) note, int descriptor, const iovec* parts, ssize_t total) {
  for (ssize_t left = total; left > 0; left -= static_cast<ssize_t>(parts++->iov_len))
    note(descriptor, parts->iov_base, std::min(left, static_cast<ssize_t>(parts->iov_len)));
  return total;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

EMU_EXPORT ssize_t write(int descriptor, const void* data, size_t size) {
  if (const auto output = shared_output(descriptor))
    return write_lines(*output, {static_cast<const char*>(data), size});
  if (kind_of(descriptor) == DescriptorKind::File) let_world_catch_up_if_far_behind();
  const ssize_t written = on_channel(EMU_WAIT_CALL("write"), descriptor, POLLOUT, [&] {
    return whole_transfer(size, [&](size_t done) {
      return EMU_REAL(write)(descriptor, static_cast<const char*>(data) + done, size - done);
    });
  });
  note_written(descriptor, data, written);
  return written;
}

EMU_EXPORT ssize_t writev(int descriptor, const iovec* parts, int count) {
  if (!shared_output(descriptor)) {
    if (kind_of(descriptor) == DescriptorKind::File) let_world_catch_up_if_far_behind();
    return noted(note_written, descriptor, parts,
                 on_channel(EMU_WAIT_CALL("writev"), descriptor, POLLOUT, [&] {
                   return whole_transfer(parts, count, [&](const iovec* rest, int left) {
                     return EMU_REAL(writev)(descriptor, rest, left);
                   });
                 }));
  }
  ssize_t total = 0;
  for (int i = 0; i < count; ++i) {
    const ssize_t written = write(descriptor, parts[i].iov_base, parts[i].iov_len);
    if (written < 0) return written;
    total += written;
  }
  return total;
}

// From glibc 2.37 on, these bypass the methods of a FILE.
EMU_EXPORT int vdprintf(int descriptor, const char* format, va_list values) {
  if (!shared_output(descriptor) && !journal_is_open()) return EMU_REAL(vdprintf)(descriptor, format, values);
  char* text = nullptr;
  const int size = vasprintf(&text, format, values);
  if (size < 0) return size;
  const ssize_t written = write(descriptor, text, size);
  std::free(text);
  return static_cast<int>(written);
}

EMU_EXPORT int __vdprintf_chk(int descriptor, int, const char* format, va_list values) {
  return vdprintf(descriptor, format, values);
}

EMU_EXPORT int dprintf(int descriptor, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int result = vdprintf(descriptor, format, values);
  va_end(values);
  return result;
}

EMU_EXPORT int __dprintf_chk(int descriptor, int, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int result = vdprintf(descriptor, format, values);
  va_end(values);
  return result;
}

EMU_EXPORT ssize_t read(int descriptor, void* data, size_t size) {
  const Trial trial;
  if (is_denied_input(descriptor)) return 0;
  if (const ssize_t count = read_repeated_input(descriptor, data, size)) return count;
  show_prompt(descriptor);
  const ssize_t count = read_for_rank(descriptor, data, size, EMU_REAL(read));
  note_read(descriptor, data, count);
  return count;
}

EMU_EXPORT ssize_t __read_chk(int descriptor, void* data, size_t size, size_t capacity) {
  if (size > capacity) std::abort();
  return read(descriptor, data, size);
}

EMU_EXPORT ssize_t readv(int descriptor, const iovec* parts, int count) {
  if (is_denied_input(descriptor)) return 0;
  ssize_t total = 0;
  for (int i = 0; i < count; ++i)
    total += read_repeated_input(descriptor, parts[i].iov_base, parts[i].iov_len);
  if (total > 0) return total;
  show_prompt(descriptor);
  if (kind_of(descriptor) == DescriptorKind::Entropy && count > 0)
    return read(descriptor, parts->iov_base, parts->iov_len);
  return noted(note_read, descriptor, parts, on_channel(EMU_WAIT_CALL("readv"), descriptor, POLLIN, [&] {
                 return uninterrupted([&] { return EMU_REAL(readv)(descriptor, parts, count); });
               }));
}

// Under names of our own, since the headers before glibc 2.33 define the first two in terms of the others.
// Libraries that were built with those, as conda's are, call the others on any system.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EMU_STATUS_OF_DESCRIPTOR(symbol, parameters, arguments)                                         \
  EMU_EXPORT int ask_##symbol parameters asm(#symbol);                                                  \
  int ask_##symbol parameters {                                                                         \
    const int result =                                                                                  \
        report_as_pipe(descriptor, status, EMU_REAL_SYMBOL(decltype(ask_##symbol), #symbol) arguments); \
    if (EMU_CALLED_BY_SHIM) return result;                                                              \
    const Trial trial;                                                                                  \
    return after_looking_at(descriptor, status, result);                                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

EMU_STATUS_OF_DESCRIPTOR(fstat, (int descriptor, struct stat* status), (descriptor, status))
EMU_STATUS_OF_DESCRIPTOR(fstat64, (int descriptor, struct stat* status), (descriptor, status))
EMU_STATUS_OF_DESCRIPTOR(__fxstat, (int version, int descriptor, struct stat* status),
                         (version, descriptor, status))
EMU_STATUS_OF_DESCRIPTOR(__fxstat64, (int version, int descriptor, struct stat* status),
                         (version, descriptor, status))

EMU_EXPORT int close(int descriptor) {
  if (!is_reserved_descriptor(descriptor))
    return after_redirecting(descriptor, closing(descriptor, [=] { return EMU_REAL(close)(descriptor); }));
  errno = EBADF;
  return -1;
}

EMU_EXPORT int dup(int from) noexcept {
  if (is_denied_input(from)) redirect_input_to_null();
  const int copy = own_copy(from, EMU_REAL(dup)(from));
  return after_redirecting(copy, copy);
}

EMU_EXPORT int dup2(int from, int to) noexcept {
  if (is_denied_input(from)) redirect_input_to_null();
  return from == to ? EMU_REAL(dup2)(from, to) : dup3(from, to, 0);
}

EMU_EXPORT int dup3(int from, int to, int flags) noexcept {
  if (is_denied_input(from)) redirect_input_to_null();
  const int result = own_copy(from, closing(to, [=] { return EMU_REAL(dup3)(from, to, flags); }));
  return after_redirecting(result, result);
}

EMU_EXPORT int fclose(FILE* file) {
  const int descriptor = file->_fileno;
  if (__fpending(file) > 0) let_world_catch_up_if_far_behind();
  return after_redirecting(descriptor, closing(descriptor, [=] { return EMU_REAL(fclose)(file); }));
}

EMU_EXPORT int fflush(FILE* file) {
  if (file && kind_of(file->_fileno) == DescriptorKind::File) let_world_catch_up_if_far_behind();
  return EMU_REAL(fflush)(file);
}

EMU_EXPORT FILE* freopen(const char* path, const char* mode, FILE* file) {
  IdleCall idle;
  return opening(idle, path, mode,
                 [=](const char* path) { return reopen(EMU_REAL(freopen), path, mode, file); });
}

EMU_EXPORT FILE* freopen64(const char* path, const char* mode, FILE* file) {
  IdleCall idle;
  return opening(idle, path, mode,
                 [=](const char* path) { return reopen(EMU_REAL(freopen64), path, mode, file); });
}

EMU_EXPORT FILE* fopen(const char* path, const char* mode) {
  IdleCall idle;
  return opening(idle, path, mode,
                 [=](const char* path) { return open_stream(EMU_REAL(fopen), path, mode); });
}

EMU_EXPORT FILE* fopen64(const char* path, const char* mode) {
  IdleCall idle;
  return opening(idle, path, mode,
                 [=](const char* path) { return open_stream(EMU_REAL(fopen64), path, mode); });
}

EMU_EXPORT int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  IdleCall idle;
  return opening_descriptor(idle, AT_FDCWD, path, flags,
                            [=](const char* path) { return EMU_REAL(open)(path, flags, mode); });
}

EMU_EXPORT int open64(const char* path, int flags, ...) __attribute__((alias("open")));

EMU_EXPORT int creat(const char* path, mode_t mode) { return open(path, O_WRONLY | O_CREAT | O_TRUNC, mode); }

EMU_EXPORT int creat64(const char* path, mode_t mode) __attribute__((alias("creat")));

EMU_EXPORT int openat(int folder, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  IdleCall idle;
  return opening_descriptor(idle, folder, path, flags,
                            [=](const char* path) { return EMU_REAL(openat)(folder, path, flags, mode); });
}

EMU_EXPORT int openat64(int folder, const char* path, int flags, ...) __attribute__((alias("openat")));

EMU_EXPORT int __open_2(const char* path, int flags) {
  IdleCall idle;
  return opening_descriptor(idle, AT_FDCWD, path, flags,
                            [=](const char* path) { return EMU_REAL(__open_2)(path, flags); });
}

EMU_EXPORT int __open64_2(const char* path, int flags) __attribute__((alias("__open_2")));

EMU_EXPORT int __openat_2(int folder, const char* path, int flags) {
  IdleCall idle;
  return opening_descriptor(idle, folder, path, flags,
                            [=](const char* path) { return EMU_REAL(__openat_2)(folder, path, flags); });
}

EMU_EXPORT int __openat64_2(int folder, const char* path, int flags) __attribute__((alias("__openat_2")));

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
