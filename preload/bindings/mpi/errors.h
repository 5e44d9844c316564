// Error codes, which are in the terms of the program's ABI.
#pragma once

#include <string>

#include "libemu/mpi/error.h"
#include "preload/bindings/mpi/constants.h"

namespace emu::shim {

int error_code(const mpi::Error& error);

// For a code other than MPI_SUCCESS that one of the program's callbacks returned.
mpi::Error callback_error(int code);

inline void raise_if_failed(int code) {
  if (code != kSuccess) throw callback_error(code);
}

int class_of_code(int code);
std::string describe_code(int code);
int add_error_class();
int add_error_code(int error_class);
void set_error_string(int code, const char* text);

// A string must be removed before its code or class, and the codes of a class before the class.
void remove_error_string(int code);
void remove_error_code(int code);
void remove_error_class(int error_class);

int& last_error_class();

}  // namespace emu::shim
