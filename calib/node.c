// Every node does the same, and the leading rank writes down what its own did.
#include "node.h"

#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <time.h>

#include "rapl.h"

void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*,
            const int*, const double*, const int*, const double*, double*, const int*, size_t, size_t);

enum { kFewestRepeats = 3, kMostRepeats = 9, kCachedBytes = 64 << 10, kSide = 256 };

typedef struct {
  const Job* job;
  MPI_Comm node;
  Output output;   // open on the leading rank
  double seconds;  // for each figure
  double* data;
  size_t count;  // of each of its three arrays
} Bench;

static void note(const Bench* b, const char* figure, int ranks, double amount, double duration) {
  if (b->output.stream) record(&b->output, "%s,%d,%.0f,%.6e\n", figure, ranks, amount, duration);
}

// These return the bytes or the operations that they did.

static double triad(const Bench* b) {
  double* restrict to = b->data;
  const double* restrict one = to + b->count;
  const double* restrict other = one + b->count;
  const double factor = 1 + MPI_Wtime();
  for (size_t i = 0; i < b->count; ++i) to[i] = one[i] + factor * other[i];
  return 3.0 * sizeof(double) * (double)b->count;
}

static double product(const Bench* b) {
  enum { kCalls = 16 };
  const int side = kSide;
  const double one = 1, zero = 0;
  const double* factors = b->data + b->count;
  for (int call = 0; call < kCalls; ++call)
    dgemm_("N", "N", &side, &side, &side, &one, factors, &side, factors + b->count, &side, &zero, b->data,
           &side, 1, 1);
  return 2.0 * kCalls * kSide * kSide * kSide;
}

static double copy(const Bench* b) {
  enum { kCalls = 64 };
  for (int call = 0, position = 0; call < kCalls; ++call, position = 0)
    MPI_Pack(b->data + b->count, kCachedBytes, MPI_BYTE, b->data, kCachedBytes, &position, MPI_COMM_SELF);
  return (double)kCalls * kCachedBytes;
}

static double reduce(const Bench* b) {
  enum { kCalls = 64 };
  for (int call = 0; call < kCalls; ++call)
    MPI_Reduce_local(b->data + b->count, b->data, kCachedBytes / sizeof(double), MPI_DOUBLE, MPI_SUM);
  return (double)kCalls * kCachedBytes;
}

// On the first so many ranks of each node. The first run warms up.
static void time_together(const Bench* b, const char* figure, int ranks, double (*run)(const Bench*)) {
  const double begun = MPI_Wtime();
  for (int repeat = 0, goes_on = 1; goes_on; ++repeat) {
    MPI_Barrier(b->node);
    const double start = MPI_Wtime();
    const double amount = b->job->rank_on_node < ranks ? run(b) : 0;
    const double own[3] = {amount, amount > 0 ? MPI_Wtime() - start : 0, MPI_Wtime() - begun};
    double sums[3];
    MPI_Allreduce(own, sums, 3, MPI_DOUBLE, MPI_SUM, b->node);
    if (repeat > 0) note(b, figure, ranks, sums[0], sums[1] / ranks);
    goes_on =
        repeat < kFewestRepeats || (repeat < kMostRepeats && sums[2] / b->job->ranks_on_node < b->seconds);
  }
}

static double time_quantum(long turns) {
  const double start = MPI_Wtime();
  volatile double value = 1;
  for (long turn = 0; turn < turns; ++turn) value = value * 0.5 + 1;
  return MPI_Wtime() - start;
}

// A fixed quantum of work, over and over. One that takes twice as long was interrupted; the others add up to
// bursts, which show the scatter.
static void time_noise(const Bench* b) {
  enum { kQuantaInBurst = 100, kMostBursts = 2000 };
  double quantum = INFINITY;
  for (int i = 0; i < 20; ++i) quantum = fmin(quantum, time_quantum(10000));
  const long turns = (long)fmax(1, 10000 * 10e-6 / fmax(quantum, 1e-6));
  struct {
    double work, lost;
    int interruptions;
  }* bursts = allocate(kMostBursts, sizeof *bursts);
  MPI_Barrier(b->node);
  const double end = MPI_Wtime() + 2 * b->seconds;
  double usual = 10e-6;
  int count = 0;
  for (; count < kMostBursts && MPI_Wtime() < end; ++count) {
    for (int i = 0; i < kQuantaInBurst; ++i) {
      const double duration = time_quantum(turns);
      const bool was_interrupted = duration > 2 * usual;
      bursts[count].interruptions += was_interrupted;
      bursts[count].lost += was_interrupted ? duration - usual : 0;
      bursts[count].work += was_interrupted ? usual : duration;
      usual += (fmin(duration, 2 * usual) - usual) / 64;
    }
  }
  for (int i = 0; i < count; ++i) {
    note(b, "burst", b->job->ranks_on_node, 1, bursts[i].work);
    if (bursts[i].interruptions > 0)
      note(b, "interruptions", b->job->ranks_on_node, bursts[i].interruptions, bursts[i].lost);
  }
  free(bursts);
}

// So many pairs each send windows of small messages, and wait for an answer after the last.
static void time_message_rate(const Bench* b, const Link* link, int pairs) {
  enum { kWindow = 256, kWindows = 4, kBytes = 8, kTag = 99 };
  const bool receives = link->member >= link->pairs;
  const int partner = receives ? link->member - link->pairs : link->member + link->pairs;
  char data[kWindow][kBytes] = {0};
  MPI_Request requests[kWindow];
  MPI_Status statuses[kWindow];
  MPI_Barrier(link->team);
  const double start = MPI_Wtime();
  if (link->member % link->pairs < pairs) {
    for (int window = 0; window < kWindows; ++window) {
      for (int i = 0; i < kWindow; ++i)
        receives ? MPI_Irecv(data[i], kBytes, MPI_BYTE, partner, kTag, link->team, &requests[i])
                 : MPI_Isend(data[i], kBytes, MPI_BYTE, partner, kTag, link->team, &requests[i]);
      MPI_Waitall(kWindow, requests, statuses);
    }
    receives ? MPI_Send(NULL, 0, MPI_BYTE, partner, kTag, link->team)
             : MPI_Recv(NULL, 0, MPI_BYTE, partner, kTag, link->team, MPI_STATUS_IGNORE);
  }
  double duration = MPI_Wtime() - start, longest = 0;
  MPI_Reduce(&duration, &longest, 1, MPI_DOUBLE, MPI_MAX, 0, link->team);
  note(b, "messages", pairs, (double)pairs * kWindow * kWindows, longest);
}

typedef enum { kSleeps, kSpins, kWorks } Activity;

static void keep_up(const Bench* b, Activity activity, double seconds) {
  const double end = MPI_Wtime() + seconds;
  if (activity == kSleeps)
    nanosleep(&(struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)}, NULL);
  for (int found; MPI_Wtime() < end;) {
    if (activity == kWorks)
      product(b);
    else
      MPI_Iprobe(MPI_ANY_SOURCE, 0, b->node, &found, MPI_STATUS_IGNORE);
  }
}

// The first so many ranks do that, and the others sleep. The reading starts once the clock has settled, and
// ends before the others do.
static void time_power(const Bench* b, Rapl* rapl, const char* figure, int ranks, Activity activity) {
  const double seconds = fmax(b->seconds, 0.05);
  const Activity own = b->job->rank_on_node < ranks ? activity : kSleeps;
  MPI_Barrier(b->node);
  if (!rapl) {
    keep_up(b, own, 1.5 * seconds);
    return;
  }
  keep_up(b, own, 0.3 * seconds);
  joules_since_last(rapl);
  const double start = MPI_Wtime();
  keep_up(b, own, seconds);
  const double joules = joules_since_last(rapl);
  if (joules > 0) note(b, figure, ranks, 1e6 * joules, MPI_Wtime() - start);
}

// Under emurun, the system's counters are those of another machine.
static Rapl* find_rapl(const Options* options) {
  if (!options->powercap)
    return dlsym(RTLD_DEFAULT, "emu_replay_calls") ? NULL : open_rapl("/sys/class/powercap");
  Rapl* rapl = open_rapl(options->powercap);
  if (!rapl) complain("%s has no counters of RAPL that can be read. Check --powercap.", options->powercap);
  return rapl;
}

static void measure_power(const Bench* b, const Options* options) {
  Rapl* rapl = b->output.stream ? find_rapl(options) : NULL;
  int can_read = rapl != NULL;
  MPI_Allreduce(MPI_IN_PLACE, &can_read, 1, MPI_INT, MPI_MAX, b->node);
  if (!can_read) return;
  const int all = b->job->ranks_on_node;
  time_power(b, rapl, "idle_microjoules", all, kSleeps);
  time_power(b, rapl, "spinning_microjoules", all, kSpins);
  if (all > 1) time_power(b, rapl, "busy_microjoules", 1, kWorks);
  time_power(b, rapl, "busy_microjoules", all, kWorks);
  free(rapl);
}

static void measure_cores(Bench* b, const Options* options) {
  const bool runs_own_code = b->job->own_code_takes_time;
  const int all = b->job->ranks_on_node;
  b->count = (runs_own_code ? (size_t)options->matrix_bytes / 3 : kCachedBytes) / sizeof(double);
  b->data = allocate(3 * b->count, sizeof(double));
  Random random = random_stream(options->seed, b->job->rank);
  for (size_t i = 0; i < 3 * b->count; ++i) b->data[i] = draw_fraction(&random);
  time_together(b, "copy", all, copy);
  time_together(b, "reduce", all, reduce);
  if (runs_own_code) {
    time_together(b, "triad", 1, triad);
    time_together(b, "product", 1, product);
    if (all > 1) time_together(b, "triad", all, triad);
    if (all > 1) time_together(b, "product", all, product);
    time_noise(b);
    measure_power(b, options);
  }
  free(b->data);
}

void measure_node(const Job* job, const Options* options, const Link* remote) {
  Bench bench = {.job = job, .seconds = fmin(options->budget / 200, 2)};
  if (job->rank == leading_rank(job)) bench.output = create_output(options->folder, "node.csv");
  stop_on_complaint();
  if (bench.output.stream) record(&bench.output, "figure,ranks,amount,duration_s\n");
  MPI_Comm_split(MPI_COMM_WORLD, job->node_of[job->rank], 0, &bench.node);
  if (options->kernels) measure_cores(&bench, options);
  stop_on_complaint();
  MPI_Barrier(MPI_COMM_WORLD);
  if (remote && remote->member >= 0 && remote->pairs > 1) {
    for (int repeat = 0; repeat < kFewestRepeats; ++repeat)
      for (int pairs = remote->pairs; pairs > 0; pairs /= 2) time_message_rate(&bench, remote, pairs);
  }
  MPI_Comm_free(&bench.node);
  close_output(&bench.output);
}
