// The conversions of Open MPI's Fortran library, which abi/generate_fortran.py writes.
#pragma once

#include <alloca.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef void* Handle;
typedef int64_t Wide;  // an MPI_Aint, MPI_Count or MPI_Offset

extern int mpi_fortran_bottom_, mpi_fortran_in_place_, mpi_fortran_unweighted_, mpi_fortran_weights_empty_,
    mpi_fortran_errcodes_ignore_, mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_,
    mpi_fortran_buffer_automatic_;
extern char mpi_fortran_argv_null_, mpi_fortran_argvs_null_;

// As in translated/look_ups.h.
enum { kBitOfMadeHandles = 62 };

// Defines KIND_in() and KIND_out(). The other arguments are the predefined handles, by their integers.
#define HANDLES(Kind, ...)                                                                              \
  int PMPI_##Kind##_c2f(Handle handle);                                                                 \
  static Handle const k##Kind##s[] = {__VA_ARGS__};                                                     \
  static inline Handle Kind##_in(int integer) {                                                         \
    if ((unsigned)integer < sizeof k##Kind##s / sizeof(Handle) && k##Kind##s[integer])                  \
      return k##Kind##s[integer];                                                                       \
    return (Handle)((uintptr_t)1 << kBitOfMadeHandles | (unsigned)integer);                             \
  }                                                                                                     \
  static inline int Kind##_out(Handle handle) {                                                         \
    return (uintptr_t)handle >> kBitOfMadeHandles ? (int)(uintptr_t)handle : PMPI_##Kind##_c2f(handle); \
  }

static inline void* buffer_in(void* address) {
  if (address == &mpi_fortran_buffer_automatic_) return (void*)4;
  return address == &mpi_fortran_bottom_ ? NULL : address == &mpi_fortran_in_place_ ? (void*)1 : address;
}

static inline int* weights_in(int* address) {
  return address == &mpi_fortran_unweighted_      ? (int*)2
         : address == &mpi_fortran_weights_empty_ ? (int*)3
                                                  : address;
}

// For statuses and error codes.
static inline int* unless_ignored(int* address) {
  return address == &mpi_fortran_status_ignore_ || address == &mpi_fortran_statuses_ignore_ ||
                 address == &mpi_fortran_errcodes_ignore_
             ? NULL
             : address;
}

static inline void free_at(void* pointer) { free(*(void**)pointer); }

// Declares an array of `length` words that lasts until the function returns. A long one may not fit the
// stack.
enum { kMostWordsOnStack = 512 };
#define WORDS(Type, name, length)                                                    \
  const size_t name##_count = (length) > 0 ? (length) : 0;                           \
  __attribute__((cleanup(free_at))) void* name##_heap =                              \
      name##_count > kMostWordsOnStack ? malloc(name##_count * sizeof(Wide)) : NULL; \
  __typeof__(Type)* name = name##_heap ? name##_heap : alloca((name##_count + 1) * sizeof(Wide))

// Without the blanks at its ends. The caller frees it.
static inline char* text_in(const char* text, int length) {
  while (length > 0 && text[length - 1] == ' ') --length;
  while (length > 0 && *text == ' ') ++text, --length;
  return strndup(text, length);
}

// Room for any text that a call returns. It begins with kUnwritten, so a call may leave the program's as it
// is.
enum { kLongestText = 1024, kUnwritten = 1 };

static inline void text_out(const char* from, char* to, int length) {
  if (*from == kUnwritten) return;
  memset(to, ' ', length);
  memcpy(to, from, strnlen(from, length));
}
