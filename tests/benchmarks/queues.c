// Rank 0 receives COUNT messages through one long queue, in the order that is worst for a linear search.
//
//     queues COUNT [WORD...] [then COUNT [WORD...]]...
//
// On 2 ranks the messages differ in their tags, and on COUNT + 1 ranks in their sources. With no words, they
// all arrive unexpected, and are received last first.
//
//     any-source, any-tag   the receives have that wildcard; with both, they take the messages as they came
//     probe, mprobe         each receive follows an MPI_Probe, or is an MPI_Mprobe and an MPI_Mrecv
//     posted                the receives are posted first, and the messages come last first
//     in-order              nothing is reversed
//     burst                 the messages are sent all at once, and so also share the network
//     testall, waitsome, wait   what completes posted receives, in place of MPI_Waitall
//
// MPI_Waitany and MPI_Waitsome read their whole array, so a call for each message is quadratic in any MPI.
// Hence there is no waitany, and waitsome rests between its calls, of which it makes about ten.
#include <string.h>
#include <time.h>

#include "tests/support/check.h"

// Far longer than a message takes, so that each crosses an idle network and the order of arrival is known.
static const double kGapSeconds = 1e-4;

struct Case {
  int count, senders;
  int any_source, any_tag, probe, mprobe, posted, in_order, burst, testall, waitsome, wait;
};

static struct Case parse(int argc, char** argv) {
  CHECK(argc >= 1);
  struct Case c = {.count = atoi(argv[0]), .senders = world_size() - 1};
  const struct {
    const char* name;
    int* flag;
  } words[] = {
      {"any-source", &c.any_source}, {"any-tag", &c.any_tag},   {"probe", &c.probe}, {"mprobe", &c.mprobe},
      {"posted", &c.posted},         {"in-order", &c.in_order}, {"burst", &c.burst}, {"testall", &c.testall},
      {"waitsome", &c.waitsome},     {"wait", &c.wait}};
  int known_words = 0;
  for (int given = 1; given < argc; ++given)
    for (size_t i = 0; i < sizeof words / sizeof *words; ++i)
      if (strcmp(argv[given], words[i].name) == 0) known_words += *words[i].flag = 1;
  CHECK(known_words == argc - 1);
  CHECK(c.count > 0 && (c.senders == 1 || c.senders == c.count));
  return c;
}

static void rest(double gaps) {
  const long nanoseconds = (long)(gaps * kGapSeconds * 1e9);
  nanosleep(&(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, NULL);
}

static int source_of(const struct Case* c, int message) { return 1 + message % c->senders; }
static int tag_of(const struct Case* c, int message) { return message / c->senders; }
static int wanted_source(const struct Case* c, int message) {
  return c->any_source ? MPI_ANY_SOURCE : source_of(c, message);
}
static int wanted_tag(const struct Case* c, int message) {
  return c->any_tag ? MPI_ANY_TAG : tag_of(c, message);
}

// Whether the receives name what tells the messages apart.
static int is_selective(const struct Case* c) { return c->senders == 1 ? !c->any_tag : !c->any_source; }

static int in_reverse(const struct Case* c, int turn) {
  return c->in_order || !is_selective(c) ? turn : c->count - 1 - turn;
}

static void send_all(const struct Case* c) {
  const int mine = c->count / c->senders;
  int* values = malloc(sizeof(int) * mine);
  MPI_Request* requests = malloc(sizeof(MPI_Request) * mine);
  CHECK(values && requests);
  const int rank_turn = c->senders == 1 ? 0 : c->posted ? in_reverse(c, world_rank() - 1) : world_rank() - 1;
  rest(c->count + (c->burst ? 0 : rank_turn));
  for (int i = 0; i < mine; ++i) {
    values[i] = c->posted ? in_reverse(c, rank_turn + i) : rank_turn + i;
    MPI_Isend(&values[i], 1, MPI_INT, 0, tag_of(c, values[i]), MPI_COMM_WORLD, &requests[i]);
    if (!c->burst) rest(1);
  }
  MPI_Waitall(mine, requests, MPI_STATUSES_IGNORE);
  free(requests);
  free(values);
}

static void receive_unexpected(const struct Case* c, int* values) {
  rest(3.0 * c->count);
  for (int turn = 0; turn < c->count; ++turn) {
    const int message = in_reverse(c, turn);
    const int source = wanted_source(c, message);
    const int tag = wanted_tag(c, message);
    if (c->probe) {
      MPI_Status status;
      MPI_Probe(source, tag, MPI_COMM_WORLD, &status);
      CHECK(status.MPI_SOURCE == source_of(c, message) && status.MPI_TAG == tag_of(c, message));
    }
    if (c->mprobe) {
      MPI_Message matched = MPI_MESSAGE_NULL;
      MPI_Mprobe(source, tag, MPI_COMM_WORLD, &matched, MPI_STATUS_IGNORE);
      MPI_Mrecv(&values[message], 1, MPI_INT, &matched, MPI_STATUS_IGNORE);
    } else {
      MPI_Recv(&values[message], 1, MPI_INT, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
}

static void wait_for_some_at_a_time(int count, MPI_Request* requests) {
  int* indices = malloc(sizeof(int) * count);
  CHECK(indices);
  for (int left = count, completed = 0; left > 0; left -= completed) {
    rest(count / 10.0);
    MPI_Waitsome(count, requests, &completed, indices, MPI_STATUSES_IGNORE);
  }
  free(indices);
}

static void receive_posted(const struct Case* c, int* values) {
  MPI_Request* requests = malloc(sizeof(MPI_Request) * c->count);
  CHECK(requests);
  for (int i = 0; i < c->count; ++i)
    MPI_Irecv(&values[i], 1, MPI_INT, wanted_source(c, i), wanted_tag(c, i), MPI_COMM_WORLD, &requests[i]);
  if (c->testall) {
    for (int done = 0; !done;) MPI_Testall(c->count, requests, &done, MPI_STATUSES_IGNORE);
  } else if (c->waitsome) {
    wait_for_some_at_a_time(c->count, requests);
  } else if (c->wait) {
    for (int i = 0; i < c->count; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  } else {
    MPI_Waitall(c->count, requests, MPI_STATUSES_IGNORE);
  }
  free(requests);
}

static void receive_all(const struct Case* c) {
  int* values = calloc(c->count, sizeof(int));
  CHECK(values);
  (c->posted ? receive_posted : receive_unexpected)(c, values);
  for (int i = 0; i < c->count; ++i) CHECK(values[i] == i);
  free(values);
}

// For callgrind's --dump-before, which then counts each case apart.
__attribute__((noinline)) void case_begins(void) { __asm__ volatile(""); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  CHECK(argc >= 2);
  for (int first = 1, end = 1; first < argc; first = ++end) {
    while (end < argc && strcmp(argv[end], "then") != 0) ++end;
    const struct Case c = parse(end - first, argv + first);
    const double start = MPI_Wtime();
    if (world_rank() == 0 && first == 1) case_begins();
    (world_rank() == 0 ? receive_all : send_all)(&c);
    // A timetable keeps the cases apart, since a barrier would send more messages than they do.
    if (end == argc) break;
    // The count changes over while all other ranks sleep, or their waking would fall on either side of it.
    if (world_rank() == 0) {
      rest(9.0 * c.count - (MPI_Wtime() - start) / kGapSeconds);
      case_begins();
    }
    rest(10.0 * c.count - (MPI_Wtime() - start) / kGapSeconds);
  }
  MPI_Finalize();
  return 0;
}
