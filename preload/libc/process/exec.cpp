// exec() by a rank would replace every rank. In any other process it is the real one.
#include <alloca.h>
#include <unistd.h>

#include <cstdarg>

#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/libc/process/state.h"

using namespace emu::shim;

namespace {

void refuse_in_rank(const char* program) {
  if (!in_rank()) return;
  fail(kStatusFailure,
       emu::format("rank {} calls exec to become '{}', which would replace every rank.\n"
                   "Start that program with fork, system or posix_spawn, or give it to emurun directly.",
                   current_rank(), program));
}

// Leaves `rest` after the null that ends the list. The heap may be unusable between fork and exec.
template <typename Exec>
int with_list(const char* first, va_list rest, Exec exec) {
  va_list counted;
  va_copy(counted, rest);
  std::size_t count = 0;
  for (const char* argument = first; argument; argument = va_arg(counted, char*)) ++count;
  va_end(counted);
  auto** arguments = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (std::size_t i = 1; i <= count; ++i) arguments[i] = va_arg(rest, char*);
  return exec(arguments);
}

}  // namespace

EMU_EXPORT int execve(const char* path, char* const arguments[], char* const environment[]) noexcept {
  refuse_in_rank(path);
  return EMU_REAL(execve)(path, arguments, environment);
}

EMU_EXPORT int execvpe(const char* name, char* const arguments[], char* const environment[]) noexcept {
  refuse_in_rank(name);
  return EMU_REAL(execvpe)(name, arguments, environment);
}

EMU_EXPORT int fexecve(int descriptor, char* const arguments[], char* const environment[]) noexcept {
  refuse_in_rank("an open file");
  return EMU_REAL(fexecve)(descriptor, arguments, environment);
}

EMU_EXPORT int execveat(int folder, const char* path, char* const arguments[], char* const environment[],
                        int flags) noexcept {
  refuse_in_rank(path);
  return EMU_REAL(execveat)(folder, path, arguments, environment, flags);
}

EMU_EXPORT int execv(const char* path, char* const arguments[]) noexcept {
  return execve(path, arguments, environ);
}
EMU_EXPORT int execvp(const char* name, char* const arguments[]) noexcept {
  return execvpe(name, arguments, environ);
}

EMU_EXPORT int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = with_list(first, rest, [&](char** arguments) { return execv(path, arguments); });
  va_end(rest);
  return result;
}

EMU_EXPORT int execlp(const char* name, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = with_list(first, rest, [&](char** arguments) { return execvp(name, arguments); });
  va_end(rest);
  return result;
}

EMU_EXPORT int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result =
      with_list(first, rest, [&](char** arguments) { return execve(path, arguments, va_arg(rest, char**)); });
  va_end(rest);
  return result;
}
