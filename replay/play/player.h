// emureplay: an MPI program whose ranks each make the calls that a trace lists, on folded buffers.
//
// It is C because every rank has its own copy of the variables of the program and of its libraries.
#pragma once

#include "replay/common.h"
#include "replay/play/reader.h"

// One rank can fold 2 TiB, and the buffers that were outgrown are kept.
#define MOST_BYTES ((int64_t)1 << 39)
#define LONGEST_TIME 1e9

extern const struct emu_replay_calls* emulator;

// Two folded buffers of at least that size, which stay valid for ever.
void* outgoing_buffer(int64_t bytes);
void* incoming_buffer(int64_t bytes);

// Stops at the reader's line unless the call succeeded.
void check(const struct reader* reader, int result);

void play_recording(const char* folder);
void play_simgrid(const char* path);
void play_script(const char* folder);
void describe_seat(void);

// Any but `finalize` and `end`.
void play_recorded(struct reader* reader, const char* verb);

// sites.c. False if the verb is none of those that say where calls were made.
bool play_site(struct reader* reader, const char* verb);
void go_to_site_of(const char* verb);

// collectives.c. Both formats are read into this.
// clang-format off
enum collective_kind {
  kBarrier, kBcast, kGather, kGatherv, kScatter, kScatterv, kAllgather, kAllgatherv, kAlltoall, kAlltoallv,
  kAlltoallw, kNeighborAllgather, kNeighborAllgatherv, kNeighborAlltoall, kNeighborAlltoallv,
  kNeighborAlltoallw, kReduce, kAllreduce, kScan, kExscan, kReduceScatterBlock, kReduceScatter,
};
// clang-format on
enum form { kBlocking, kImmediate, kPersistent };
enum operation { kBuiltin, kCommutative, kOrdered };

// In bytes, but for a reduction, whose `outgoing` counts elements.
struct blocks {
  int64_t each;
  MPI_Count* list;  // of a v form
  int length;
  bool in_place;
};

struct collective {
  enum collective_kind kind;
  enum form form;
  MPI_Request* request;
  MPI_Comm comm;
  int root;
  struct blocks outgoing, incoming;
  int element;  // its size
  enum operation operation;
};

// Frees the lists.
void run_collective(const struct reader* reader, const struct collective* call);

// fields.c: those of our own format.
struct list {
  MPI_Count* items;
  int length;
};

int read_rank(struct reader* reader, const char* what);
int read_tag(struct reader* reader);
int64_t read_bytes(struct reader* reader);
// The reader's last word is its length.
struct list as_list(struct reader* reader, int64_t least, int64_t most);

MPI_Comm* read_comm(struct reader* reader);
MPI_Comm* read_new_comm(struct reader* reader);
MPI_Request* as_request(const struct reader* reader);
MPI_Request* read_new_request(struct reader* reader);
MPI_Message* read_message(struct reader* reader);
MPI_Message* read_new_message(struct reader* reader);

// Each is false if the verb is none of its own.
bool play_collective(struct reader* reader, const char* verb);
bool play_constructor(struct reader* reader, const char* verb);
