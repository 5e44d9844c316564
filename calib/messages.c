// Times point-to-point calls, after section 4 of Bédaride et al., "Improving Simulations of MPI Applications
// Using a Hybrid Network Model with Topology and Contention Support" (2013).
//
// An MPI library changes protocol at sizes that we do not know, and a machine drifts. So sizes are drawn at
// random over all orders of magnitude, operations come in shuffled order, and each duration is written as it
// is, with no averaging. The leader announces every trial to its partner, so that only one clock and one
// random stream matter.
#include "messages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
  kSend,
  kIsend,
  kRecv,
  kPingPong,
  kExchange,
  kLateSend,
  kIprobe,
  kTest,
  kWtime,
  kStop
} Operation;
static const char* const kNames[] = {"send",      "isend",  "recv", "pingpong", "exchange",
                                     "late_send", "iprobe", "test", "wtime"};
enum { kDataTag, kSignalTag, kTrialTag, kUnusedTag };
enum { kCallsPerSample = 100, kCommonSizes = 1 << 20 };

typedef struct {
  Operation operation;
  int size;
  int runs;  // the last is the one that counts
  double delay;
} Trial;

static int peer(const Link* link) { return (link->member + link->pairs) % (2 * link->pairs); }

bool is_in_first_pair(const Link* link) { return link->member == 0 || link->member == link->pairs; }

static void signal_peer(const Link* link) { MPI_Send(NULL, 0, MPI_BYTE, peer(link), kSignalTag, link->team); }

static void await_peer(const Link* link) {
  MPI_Recv(NULL, 0, MPI_BYTE, peer(link), kSignalTag, link->team, MPI_STATUS_IGNORE);
}

static void send_data(const Link* link, const char* data, int size) {
  MPI_Send(data, size, MPI_BYTE, peer(link), kDataTag, link->team);
}

static void receive_data(const Link* link, int size) {
  MPI_Recv(link->incoming, size, MPI_BYTE, peer(link), kDataTag, link->team, MPI_STATUS_IGNORE);
}

static void start_send(const Link* link, int size, MPI_Request* request) {
  MPI_Isend(link->outgoing, size, MPI_BYTE, peer(link), kDataTag, link->team, request);
}

static void start_receive(const Link* link, int size, MPI_Request* request) {
  MPI_Irecv(link->incoming, size, MPI_BYTE, peer(link), kDataTag, link->team, request);
}

// Each of the following runs on both ranks of the pair, and returns the duration on the leader.

static double send_to_ready_receiver(const Link* link, int size, bool blocking) {
  MPI_Request request = MPI_REQUEST_NULL;
  double duration = 0;
  if (link->member == 0) {
    await_peer(link);
    const double start = MPI_Wtime();
    if (blocking)
      send_data(link, link->outgoing, size);
    else
      start_send(link, size, &request);
    duration = MPI_Wtime() - start;
  } else {
    start_receive(link, size, &request);
    signal_peer(link);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return duration;
}

// The delay starts only when the signal arrives, so a send that waits for its receiver lasts longer than the
// delay.
static double send_to_late_receiver(const Job* job, const Link* link, const Trial* trial) {
  if (link->member != 0) {
    signal_peer(link);
    await_peer(link);
    let_time_pass(job, trial->delay);
    receive_data(link, trial->size);
    return 0;
  }
  await_peer(link);
  signal_peer(link);
  const double start = MPI_Wtime();
  send_data(link, link->outgoing, trial->size);
  return MPI_Wtime() - start;
}

static double receive_late(const Job* job, const Link* link, const Trial* trial) {
  if (link->member != 0) {
    await_peer(link);
    send_data(link, link->outgoing, trial->size);
    return 0;
  }
  signal_peer(link);
  let_time_pass(job, trial->delay);
  const double start = MPI_Wtime();
  receive_data(link, trial->size);
  return MPI_Wtime() - start;
}

// Each side sends what it has just received. Data that never changed would stay in the other core's cache.
static double ping_pong(const Link* link, int size) {
  const double start = link->member == 0 ? MPI_Wtime() : 0;
  if (link->member != 0) receive_data(link, size);
  send_data(link, link->incoming, size);
  if (link->member != 0) return 0;
  receive_data(link, size);
  return MPI_Wtime() - start;
}

static double exchange(const Link* link, int size) {
  MPI_Request sending, receiving;
  start_receive(link, size, &receiving);
  signal_peer(link);
  await_peer(link);
  const double start = MPI_Wtime();
  start_send(link, size, &sending);
  MPI_Wait(&sending, MPI_STATUS_IGNORE);
  MPI_Wait(&receiving, MPI_STATUS_IGNORE);
  return MPI_Wtime() - start;
}

// One such call is about as short as a reading of the clock, so a sample is the mean of many. None finds a
// message.
static double call_in_vain(const Link* link, Operation operation) {
  if (link->member != 0) {
    await_peer(link);
    send_data(link, link->outgoing, 0);
    return 0;
  }
  MPI_Request request;
  start_receive(link, 0, &request);
  const int source = peer(link);
  int found;
  const double start = MPI_Wtime();
  for (int call = 0; call < kCallsPerSample; ++call) {
    if (operation == kIprobe)
      MPI_Iprobe(source, kUnusedTag, link->team, &found, MPI_STATUS_IGNORE);
    else if (operation == kTest)
      MPI_Test(&request, &found, MPI_STATUS_IGNORE);
    else
      MPI_Wtime();
  }
  const double duration = MPI_Wtime() - start;
  signal_peer(link);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return duration / kCallsPerSample;
}

static double run_once(const Job* job, const Link* link, const Trial* trial) {
  switch (trial->operation) {
    case kSend:
    case kIsend: return send_to_ready_receiver(link, trial->size, trial->operation == kSend);
    case kRecv: return receive_late(job, link, trial);
    case kLateSend: return send_to_late_receiver(job, link, trial);
    case kPingPong: return ping_pong(link, trial->size);
    case kExchange: return exchange(link, trial->size);
    default: return call_in_vain(link, trial->operation);
  }
}

static double run_trial(const Job* job, const Link* link, const Trial* trial) {
  // The partner's signals tell the leader that it is listening, and then that nothing is left on the wire.
  const bool leads = link->member == 0;
  leads ? await_peer(link) : signal_peer(link);
  double duration = 0;
  for (int run = 0; run < trial->runs; ++run) duration = run_once(job, link, trial);
  // It speaks only when asked, or its signal could arrive during the call that is timed.
  if (leads) signal_peer(link);
  await_peer(link);
  if (!leads) signal_peer(link);
  return duration;
}

static double lead(const Job* job, const Link* link, Trial trial) {
  MPI_Send(&trial, sizeof trial, MPI_BYTE, peer(link), kTrialTag, link->team);
  return trial.operation == kStop ? 0 : run_trial(job, link, &trial);
}

static void follow(const Job* job, const Link* link) {
  for (;;) {
    Trial trial;
    MPI_Recv(&trial, sizeof trial, MPI_BYTE, peer(link), kTrialTag, link->team, MPI_STATUS_IGNORE);
    if (trial.operation == kStop) return;
    run_trial(job, link, &trial);
  }
}

static double rough_time(const Link* link, int size) { return link->latency + size * link->seconds_per_byte; }

static double one_way_at_best(const Job* job, const Link* link, int size, int tries) {
  double best = INFINITY;
  for (int i = 0; i < tries; ++i) best = fmin(best, lead(job, link, (Trial){kPingPong, size, 1, 0}) / 2);
  return best;
}

// Also opens the connections, which would spoil the first samples.
static void survey(const Job* job, const Options* options, Link* link) {
  const double longest_transfer = options->budget / 200;
  link->latency = one_way_at_best(job, link, 1, 5);
  for (int size = 1024; size <= link->largest && size <= 4 * kCommonSizes; size *= 4) {
    const double time = one_way_at_best(job, link, size, 2);
    link->seconds_per_byte = time / size;
    if (4 * time > longest_transfer) break;
  }
  const double affordable = fmax(1024, longest_transfer / link->seconds_per_byte);
  if (affordable < link->largest) {
    link->largest = (int)affordable;
    say("the budget allows %s messages of up to %d bytes only.", link->name, link->largest);
  }
  lead(job, link, (Trial){.operation = kStop});
}

// Beyond the sizes at which protocols change, few samples fix the line, and each costs as much as thousands
// of others.
static int draw_size(Link* link) {
  for (;;) {
    const int size = draw_exponential(&link->random, 1, link->largest);
    if (size <= kCommonSizes || draw_fraction(&link->random) < 0.125) return size;
  }
}

static Trial draw_trial(Link* link, Operation operation) {
  if (operation >= kIprobe) return (Trial){operation, 0, 1, 0};
  Trial trial = {operation, draw_size(link), 1, 0};
  const double time = rough_time(link, trial.size);
  if (operation == kRecv || operation == kLateSend) trial.delay = 50e-6 + 4 * link->latency + 2 * time;
  // Writing the last sample, and its other size, have left caches and buffers in a state that a program's
  // loop never sees. Only a short transfer notices.
  if (trial.delay == 0) trial.runs = time < 100e-6 ? 4 : time < 2e-3 ? 2 : 1;
  if (operation == kRecv && time < 100e-6) trial.runs = 2;
  return trial;
}

static void shuffle(Random* random, Operation* operations, int count) {
  for (int i = 0; i < count; ++i) {
    const int other = draw_uniform(random, 0, i);
    operations[i] = operations[other];
    operations[other] = (Operation)i;
  }
}

void measure_pair(const Job* job, Link* link, int count, double seconds, double seconds_at_most) {
  if (!is_in_first_pair(link)) return;
  if (link->member != 0) {
    follow(job, link);
    return;
  }
  const double start = MPI_Wtime();
  for (int pass = 0; pass < count && MPI_Wtime() - start < seconds; ++pass) {
    Operation operations[kStop] = {0};
    shuffle(&link->random, operations, kStop);
    for (int i = 0; i < kStop; ++i) {
      // Polls have no size to vary.
      if (operations[i] >= kIprobe && pass % 10 != 0) continue;
      const Trial trial = draw_trial(link, operations[i]);
      const double cost = trial.runs * (trial.delay + 2 * rough_time(link, trial.size));
      if (MPI_Wtime() - start + cost > seconds_at_most) continue;
      const double duration = lead(job, link, trial);
      char delay[32] = "";
      if (trial.delay > 0) snprintf(delay, sizeof delay, "%.6e", trial.delay);
      record(link->output, "%s,%s,%d,%.6e,%s,\n", link->name, kNames[trial.operation], trial.size, duration,
             delay);
      ++link->samples;
    }
  }
  lead(job, link, (Trial){.operation = kStop});
}

// Until the last receiver has its message.
static double stream(const Link* link, int flows, int size) {
  const bool receives = link->member >= link->pairs;
  MPI_Barrier(link->team);
  double duration = 0;
  if (link->member % link->pairs < flows) {
    const double start = MPI_Wtime();
    receives ? receive_data(link, size) : send_data(link, link->outgoing, size);
    if (receives) duration = MPI_Wtime() - start;
  }
  double longest = 0;
  MPI_Reduce(&duration, &longest, 1, MPI_DOUBLE, MPI_MAX, 0, link->team);
  return longest;
}

void measure_streams(Link* link, int count, double seconds, double seconds_at_most) {
  if (link->member < 0 || link->pairs < 2) return;
  const double start = MPI_Wtime();
  for (int sample = 0;; ++sample) {
    struct {
      int flows, size;
    } trial = {0, 0};
    if (link->member == 0 && sample < count && MPI_Wtime() - start < seconds) {
      // Long enough that the skew of a barrier does not count, and no longer together than the largest
      // message.
      trial.flows = draw_exponential(&link->random, 2, link->pairs);
      const int most = link->largest / trial.flows + 1;
      trial.size = draw_exponential(&link->random, most / 16 + 1, most);
      if (MPI_Wtime() - start + trial.flows * rough_time(link, trial.size) > seconds_at_most) trial.flows = 0;
    }
    MPI_Bcast(&trial, sizeof trial, MPI_BYTE, 0, link->team);
    if (trial.flows == 0) return;
    const double duration = stream(link, trial.flows, trial.size);
    if (link->member != 0) continue;
    record(link->output, "%s,streams,%d,%.6e,,%d\n", link->name, trial.size, duration, trial.flows);
    ++link->samples;
  }
}

static int ranks_on(const Job* job, int node) {
  int count = 0;
  for (int rank = 0; rank < job->ranks; ++rank) count += job->node_of[rank] == node;
  return count;
}

// The first rank of the first node that has two, so that one rank sees both links.
int leading_rank(const Job* job) {
  for (int rank = 0; job->nodes < job->ranks && rank < job->ranks; ++rank) {
    if (ranks_on(job, job->node_of[rank]) > 1) return rank;
  }
  return 0;
}

static void form_team(const Job* job, bool remote, Link* link) {
  const int home = job->node_of[leading_rank(job)];
  const int away = home == 0 ? 1 : 0;
  const int node = job->node_of[job->rank];
  const int place = job->rank_on_node;
  link->member = -1;
  if (remote) {
    link->pairs = (int)fmin(ranks_on(job, home), ranks_on(job, away));
    if (place < link->pairs && (node == home || node == away))
      link->member = place + (node == away) * link->pairs;
  } else {
    // Neighbours make a pair.
    link->pairs = ranks_on(job, home) / 2;
    if (node == home && place < 2 * link->pairs) link->member = place / 2 + place % 2 * link->pairs;
  }
  MPI_Comm_split(MPI_COMM_WORLD, link->member < 0 ? MPI_UNDEFINED : 0, link->member, &link->team);
}

// Written to, since untouched pages all map to one page of zeros.
static char* message_buffer(int size) { return memset(allocate(size, 1), 0x5a, size); }

Link open_link(const Job* job, const Options* options, bool remote, const Output* output) {
  Link link = {.name = remote ? "remote" : "local",
               .output = output,
               .random = random_stream(options->seed, remote ? -1 : -2),
               .largest = options->largest_message};
  form_team(job, remote, &link);
  if (link.member < 0) return link;
  if (is_in_first_pair(&link)) {
    link.outgoing = message_buffer(link.largest);
    link.incoming = message_buffer(link.largest);
    link.member == 0 ? survey(job, options, &link) : follow(job, &link);
  } else {
    *(link.member < link.pairs ? &link.outgoing : &link.incoming) = message_buffer(link.largest / 2 + 1);
  }
  if (link.pairs > 1) stream(&link, link.pairs, 1);
  return link;
}

void close_link(Link* link) {
  if (link->member >= 0) MPI_Comm_free(&link->team);
  free(link->outgoing);
  free(link->incoming);
}
