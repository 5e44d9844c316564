// An erroneous MPI call. The bindings turn it into an error code and call the error handler.
#pragma once

#include <string>

#include "libemu/base/format.h"

namespace emu::mpi {

enum class ErrorClass : char {
  None,
  Access,
  Amode,
  Argument,
  Assert,
  BadFile,
  Base,
  Buffer,
  Comm,
  Conversion,
  Count,
  Dims,
  Displacement,
  DuplicateDatarep,
  File,
  FileExists,
  FileInUse,
  Group,
  Info,
  InfoKey,
  InfoNoKey,
  InfoValue,
  InStatus,
  Internal,
  Io,
  Keyval,
  LockType,
  Name,
  NoMemory,
  NoSpace,
  NoSuchFile,
  NotSame,
  Op,
  Other,
  Pending,
  Port,
  ProcessAborted,
  Quota,
  Rank,
  ReadOnly,
  Request,
  RmaAttach,
  RmaConflict,
  RmaFlavor,
  RmaRange,
  RmaShared,
  RmaSync,
  Root,
  Service,
  Session,
  Size,
  Spawn,
  Tag,
  Topology,
  Truncate,
  Type,
  Unknown,
  UnsupportedDatarep,
  UnsupportedOperation,
  ValueTooLarge,
  Win,
};

struct Error {
  ErrorClass kind;
  std::string message;
  // Only the bindings know what these mean. 0 leaves them to be derived from the kind and from the call.
  int bindings_code = 0;
  int bindings_object = 0;
};

template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void raise(ErrorClass kind, fmt::format_string<Args...> pattern,
                                                  Args... values) {
  throw Error{kind, emu::vformat(emu::text_of(pattern), fmt::make_format_args(values...))};
}

}  // namespace emu::mpi
