// What attributes, error handlers, error codes and the environment need of each other.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "preload/bindings/mpi/handles.h"

namespace emu::shim {

// Raises an error unless the handle names a live communicator, datatype or window, or looks like a file's.
void check_object(HandleKind kind, int handle);

struct NamedType {
  MPI_Datatype handle;
  const char* name;
};
std::span<const NamedType> named_types();

// Ends the run over a mistake of the running rank. Call it inside an EmulatorScope.
[[noreturn]] void stop_with_backtrace(std::string message);

// For mpi::on_disagreement.
void report_disagreement(const mpi::Comm& comm, const std::string& message);

void forget_name(int object);
void forget_error_handler(int object);

// Those of MPI_COMM_SELF first, as the standard wants, then of MPI_COMM_WORLD and the predefined datatypes.
void delete_attributes_at_finalize();

int class_of_code(int code);
std::string describe_code(int code);
int add_error_class();
int add_error_code(int error_class);
void set_error_string(int code, const char* text);
int& last_error_class();

// `room` counts the terminator. Returns the length of what was written.
inline int write_text(std::string_view text, char* to, std::size_t room) {
  const std::size_t length = text.copy(&required(to), room - 1);
  to[length] = '\0';
  return static_cast<int>(length);
}

}  // namespace emu::shim
