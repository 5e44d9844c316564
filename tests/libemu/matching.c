// Random programs of sends and receives, checked against MPI's rules of matching. It passes under the real
// MPICH too, which checks the checker.
//
// Every rank draws the whole program: a list of messages, in an order in which each rank takes its own turns.
// That order is one way to finish, so the program cannot deadlock, provided that no wildcard steals a message
// that a stricter receive needs. So, within a phase, all the receives of one rank on one communicator have
// the same wildcards. A phase ends when all its requests are complete, with a barrier.
//
// A status tells the source. The rules then leave no choice: a receive gets the earliest message from that
// source that fits it and that no earlier receive has got. Lengths and contents show which one it did get.
#include <stdbool.h>
#include <string.h>

#include "tests/libemu/property.h"

enum {
  kComms = 3,
  kMostRanks = 16,
  kMostMessages = 160,
  kBufferBytes = 1 << 24,
  kGuard = 8,
  kUntouched = 0xee
};
enum { kAnySource = 1, kAnyTag = 2 };
enum mode { kStandard, kSynchronous, kBuffered, kModes };
enum form { kBlocking, kImmediate, kPersistent, kProbed, kPolled, kMatchedProbe, kForms };

struct message {
  int comm, from, to, tag, size;  // the ranks are the world's
  enum mode mode;
  enum form send, receive;
  int pause;  // calls that its sender makes first, to let time pass
  bool taken;
};

struct reception {
  const struct message* planned;  // it may get another
  unsigned char* data;
  MPI_Status status;
};

static int rank, ranks;
static MPI_Comm comms[kComms];
static int wildcards[kComms][kMostRanks];
static struct message messages[kMostMessages];
static int count;

// Of the running rank. A message to itself takes two operations.
static struct reception receptions[kMostMessages];
static MPI_Request requests[2 * kMostMessages];
static MPI_Status* status_for[2 * kMostMessages];
static void* buffers[2 * kMostMessages];
static int received, started, allocated;

// The last communicator has the ranks in reverse, so this converts both ways.
static int rank_in(int comm, int other) { return comm == kComms - 1 ? ranks - 1 - other : other; }

static unsigned char byte_of(const struct message* message, int index) {
  return (unsigned char)((message - messages) + index + (index >> 8));
}

// Mostly short; else around a power of two, where libraries change their protocol.
static int draw_size(void) { return below(4) ? below(40) : (1 << between(6, 16)) + between(-1, 1); }

static void draw_phase(void) {
  for (int comm = 0; comm < kComms; ++comm)
    for (int i = 0; i < ranks; ++i) wildcards[comm][i] = below(4);
  // Some phases pile messages or receives up at one rank, without waiting for any.
  const bool crowded = below(4) == 0;
  const int hub = below(ranks), tags = between(1, crowded ? 20 : 3);
  count = crowded ? between(kMostMessages / 2, kMostMessages) : between(1, 30);
  for (struct message* message = messages; message < messages + count; ++message) {
    message->comm = crowded && below(8) ? 0 : below(kComms);
    message->from = below(ranks);
    message->to = crowded ? hub : below(ranks);
    message->tag = below(tags);
    message->size = draw_size();
    message->mode = below(kModes);
    message->send = crowded ? kImmediate : below(kProbed);
    message->receive = crowded ? kImmediate : below(kForms);
    message->pause = below(8) ? 0 : below(200);
    message->taken = false;
    // A wildcard may take a later message in its place, and leave the sender waiting for a later receive.
    const bool may_be_passed_over = wildcards[message->comm][message->to] & kAnySource;
    if (message->send == kBlocking && message->mode != kBuffered &&
        (may_be_passed_over || message->from == message->to))
      message->send = kImmediate;
  }
}

static MPI_Request* new_request(MPI_Status* status) {
  status_for[started] = status;
  return &requests[started++];
}

static void send_message(const struct message* message) {
  static int (*const blocking[])(const void*, int, MPI_Datatype, int, int, MPI_Comm) = {MPI_Send, MPI_Ssend,
                                                                                        MPI_Bsend};
  static int (*const others[][kModes])(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*) = {
      [kImmediate] = {MPI_Isend, MPI_Issend, MPI_Ibsend},
      [kPersistent] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init}};
  unsigned char* data = buffers[allocated++] = malloc(message->size + 1);
  for (int i = 0; i < message->size; ++i) data[i] = byte_of(message, i);
  for (int i = 0; i < message->pause; ++i) MPI_Wtime();
  const int to = rank_in(message->comm, message->to);
  const MPI_Comm comm = comms[message->comm];
  if (message->send == kBlocking) {
    blocking[message->mode](data, message->size, MPI_BYTE, to, message->tag, comm);
    memset(data, 0, message->size);
    return;
  }
  MPI_Request* request = new_request(NULL);
  others[message->send][message->mode](data, message->size, MPI_BYTE, to, message->tag, comm, request);
  if (message->send == kPersistent) MPI_Start(request);
}

static int size_in(const MPI_Status* status) {
  int size = 0;
  MPI_Get_count(status, MPI_BYTE, &size);
  return size;
}

static void receive_message(const struct message* planned) {
  const int wild = wildcards[planned->comm][rank];
  const int from = wild & kAnySource ? MPI_ANY_SOURCE : rank_in(planned->comm, planned->from);
  const int tag = wild & kAnyTag ? MPI_ANY_TAG : planned->tag;
  const MPI_Comm comm = comms[planned->comm];
  int room = 0;
  for (int i = 0; i < count; ++i)
    if (messages[i].to == rank && messages[i].size > room) room = messages[i].size;
  struct reception* reception = &receptions[received++];
  unsigned char* data = buffers[allocated++] = memset(malloc(room + kGuard), kUntouched, room + kGuard);
  *reception = (struct reception){.planned = planned, .data = data};
  MPI_Status* status = &reception->status;

  MPI_Status probed;
  MPI_Message reserved = MPI_MESSAGE_NULL;
  switch (planned->receive) {
    case kBlocking: MPI_Recv(data, room, MPI_BYTE, from, tag, comm, status); return;
    case kImmediate: MPI_Irecv(data, room, MPI_BYTE, from, tag, comm, new_request(status)); return;
    case kPersistent:
      MPI_Recv_init(data, room, MPI_BYTE, from, tag, comm, new_request(status));
      MPI_Start(&requests[started - 1]);
      return;
    case kProbed: MPI_Probe(from, tag, comm, &probed); break;
    case kPolled:
      for (int found = 0; !found;) MPI_Iprobe(from, tag, comm, &found, &probed);
      break;
    default: MPI_Mprobe(from, tag, comm, &reserved, &probed);
  }
  if (reserved != MPI_MESSAGE_NULL)
    MPI_Mrecv(data, size_in(&probed), MPI_BYTE, &reserved, status);
  else
    MPI_Recv(data, size_in(&probed), MPI_BYTE, probed.MPI_SOURCE, probed.MPI_TAG, comm, status);
  EXPECT(status->MPI_SOURCE, probed.MPI_SOURCE);
  EXPECT(status->MPI_TAG, probed.MPI_TAG);
  EXPECT(size_in(status), size_in(&probed));
}

static void complete_requests(int way) {
  static MPI_Status statuses[2 * kMostMessages];
  static int indices[2 * kMostMessages];
  for (int left = started; left > 0;) {
    int done = 1, flag = 1;
    for (int i = 0; i < started; ++i) indices[i] = i;
    switch (way) {
      case 0: MPI_Waitall(done = started, requests, statuses); break;
      case 1: MPI_Testall(done = started, requests, &flag, statuses); break;
      case 2: MPI_Waitany(started, requests, indices, statuses); break;
      case 3: MPI_Testany(started, requests, indices, &flag, statuses); break;
      case 4: MPI_Waitsome(started, requests, &done, indices, statuses); break;
      case 5: MPI_Testsome(started, requests, &done, indices, statuses); break;
      default: MPI_Wait(&requests[indices[0] = left - 1], statuses);
    }
    HOLDS(done >= 0);
    for (int i = 0; flag && i < done; ++i, --left) {
      HOLDS(indices[i] >= 0);
      if (status_for[indices[i]]) *status_for[indices[i]] = statuses[i];
    }
  }
  for (int i = 0; i < started; ++i)
    if (requests[i] != MPI_REQUEST_NULL) MPI_Request_free(&requests[i]);
}

// There are as many receives as messages, so if each takes a different one, every message comes exactly once.
static void check(const struct reception* reception) {
  const struct message* planned = reception->planned;
  const int wild = wildcards[planned->comm][rank];
  const int from = rank_in(planned->comm, reception->status.MPI_SOURCE);
  if (!(wild & kAnySource)) EXPECT(from, planned->from);
  struct message* due = messages;
  while (due < messages + count && (due->taken || due->comm != planned->comm || due->from != from ||
                                    due->to != rank || (!(wild & kAnyTag) && due->tag != planned->tag)))
    ++due;
  HOLDS(due < messages + count);
  due->taken = true;
  EXPECT(reception->status.MPI_TAG, due->tag);
  EXPECT(size_in(&reception->status), due->size);
  for (int i = 0; i < due->size + kGuard; ++i)
    EXPECT(reception->data[i], i < due->size ? byte_of(due, i) : kUntouched);
}

static void run_phase(void) {
  draw_phase();
  received = started = allocated = 0;
  // Where nothing blocks, the receives may as well come all first, or all last, and in reverse.
  bool blocks = false;
  for (int i = 0; i < count; ++i)
    blocks |= messages[i].send != kImmediate || messages[i].receive != kImmediate;
  const int order = blocks ? 0 : below(3);
  for (int i = count; order == 1 && i-- > 0;)
    if (messages[i].to == rank) receive_message(&messages[i]);
  if (order == 1) MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < count; ++i) {
    if (messages[i].from == rank) send_message(&messages[i]);
    if (messages[i].to == rank && order == 0) receive_message(&messages[i]);
  }
  if (order == 2) MPI_Barrier(MPI_COMM_WORLD);
  for (int i = count; order == 2 && i-- > 0;)
    if (messages[i].to == rank) receive_message(&messages[i]);

  complete_requests((below(7) + rank) % 7);
  for (int i = 0; i < received; ++i) check(&receptions[i]);
  for (int i = 0; i < allocated; ++i) free(buffers[i]);
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  HOLDS(argc == 2 && ranks <= kMostRanks);
  MPI_Buffer_attach(malloc(kBufferBytes), kBufferBytes);
  const struct seeds seeds = seeds_to_try(strtoul(argv[1], NULL, 10));
  for (seed = seeds.first; seed <= seeds.last; ++seed) {
    begin_seed(rank);
    // New ones, since emurun treats a communicator differently once it has seen a wildcard or a probe.
    for (int i = 0; i < kComms; ++i) MPI_Comm_split(MPI_COMM_WORLD, 0, rank_in(i, rank), &comms[i]);
    for (int phases = between(1, 3); phases > 0; --phases) run_phase();
    for (int i = 0; i < kComms; ++i) {
      int left_over = 0;
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], &left_over, MPI_STATUS_IGNORE);
      EXPECT(left_over, 0);
      MPI_Comm_free(&comms[i]);
    }
  }
  MPI_Finalize();
}
