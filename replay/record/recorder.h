// The recorder: a PMPI library that writes one file of actions for each rank.
// docs/reference/files.md has the format.
//
// Every wrapper has the same shape:
//
//   PASS(PMPI_Barrier(comm));   // accounts for the time since the last call, and makes this one
//   begin_action("barrier");    // the clock is now stopped
//   put_comm(comm);
//   return end_action();
//
// It is C because under emurun each rank has its own copy of this library's variables, and of those of every
// library that it needs. While the program polls, they may change only with the clock stopped, or emurun
// would take the loop for one that counts.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "replay/common.h"
#include "replay/record/stop.h"

// Null under a real MPI.
extern const struct emu_replay_calls* emulator;
extern bool writes_lesson;

// A call of the program's. THIS_CALL belongs in the exported function itself.
struct call {
  const char* function;
  const void* return_address;
};
#define THIS_CALL ((struct call){__func__, __builtin_return_address(0)})

#define PASS(call)                \
  do {                            \
    before_call(THIS_CALL);       \
    resume_clock();               \
    after_call(__func__, (call)); \
  } while (0)

// clock.c: what the time between calls was spent on.
struct clock;
size_t size_of_clock(void);
void start_clock(struct clock* zeroed);
void before_call(struct call call);
void resume_clock(void);
void after_call(const char* function, int result);
void poll_succeeded(void);
void put_time_since_last_action(void);
struct call current_call(void);
// Each lets the program go on, and returns MPI_SUCCESS.
int poll_failed(void);
int leave_call(void);

// file.c: the rank's file.
void* resized(void* block, size_t count, size_t size);
void put_text(const char* text);
void put_word(const char* word);
void put_number(int64_t number);
void put_rank(int rank);
void put_tag(int tag);
void put_duration(const char* verb, double seconds);
void put_lesson_prefix(double work, double traffic, double sleep);
void put_list(int length, int64_t (*item)(const void* source, int index), const void* source);
void put_ints(int length, const int* items);
int64_t position_in_file(void);
void overwrite(int64_t position, const char* text);

// sites.c: says where the current call was made, unless the last action with this verb was made there too.
void put_site(const char* verb);
void put_site_of_init(struct call call);

// fortran.c: where the Fortran call that is under way will return, or null.
extern const void* fortran_return_address;

// real_places.c: what emurun knows of an emulated program, found out under a real MPI.
struct emu_place describe_real_place(const void* return_address,
                                     void (*take)(struct emu_place place, struct emu_source source));

static inline void begin_action(const char* verb) {
  put_time_since_last_action();
  put_site(verb);
  put_text(verb);
}

static inline int end_action(void) {
  put_text("\n");
  return leave_call();
}

static inline int64_t bytes_in(MPI_Count count, MPI_Datatype type) {
  MPI_Count size = 0;
  if (count > 0) PMPI_Type_size_x(type, &size);
  return count * size;
}

// communicators.c
int number_of_comm(MPI_Comm comm);
static inline void put_comm(MPI_Comm comm) { put_number(number_of_comm(comm)); }

// requests.c: the numbers of requests, and of the messages that probes have reserved.
struct envelope {
  int comm;  // its number
  int peer;
  int tag;
  int64_t bytes;
};

void put_envelope(struct envelope envelope);
// Both begin an action, and give it the request's number.
void begin_request(const char* verb, MPI_Request* request);
void begin_persistent_collective(const char* verb, MPI_Request* request);
void put_transfer(const char* verb, struct envelope envelope, MPI_Request* request);
void keep_transfer(const char* verb, struct envelope envelope, MPI_Request* request);
bool has_persistent_transfer(int comm);
int number_message(MPI_Message message);
int forget_message(MPI_Message message);
