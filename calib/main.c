// emucalib: measures a machine, for emufit to make a platform of.
//
// The work is cut into rounds, each with a turn for every kind of measurement. A job that is killed thus has
// some of everything, and a disturbance of a few seconds spoils a little of each kind, not the whole of one.
#include <math.h>
#include <mpi.h>
#include <stdlib.h>

#include "job.h"
#include "kernels.h"
#include "machine.h"
#include "messages.h"
#include "node.h"
#include "options.h"

typedef enum { kPair, kStreams, kKernels } Kind;

typedef struct {
  Kind kind;
  Link* link;
  double share;  // of a round's time, relative to the other turns
} Turn;

typedef struct {
  Job job;
  Options options;
  double start;
  Output messages;
  Link links[2];
  int link_count;
  Kernels kernels;
  Turn turns[5];
  int turn_count;
} Calibration;

static void check_job(const Job* job, const Options* options) {
  if (options->messages && job->ranks < 2)
    complain(
        "messages need two ranks, and this job has one. Start it with the mpiexec of the MPI that built it, "
        "as in "
        "mpiexec -n 4, or add --only kernels.");
  if (options->busy && !options->messages)
    complain("--busy affects only messages; drop it, or --only kernels.");
  if (options->busy && job->ranks == job->nodes)
    complain("--busy needs spare ranks on the nodes that exchange messages. Start one rank on every core.");
  if (options->busy && job->ranks == 2)
    complain("--busy needs ranks besides the two that exchange messages. Start one rank on every core.");
  stop_on_complaint();
}

static void plan_messages(Calibration* c) {
  const bool leads = c->job.rank == leading_rank(&c->job);
  if (leads) c->messages = create_output(c->options.folder, "messages.csv");
  stop_on_complaint();
  if (leads) record(&c->messages, "link,op,size_bytes,duration_s,delay_s,flows\n");

  for (int remote = 1; remote >= 0; --remote) {
    if (remote ? c->job.nodes == 1 : c->job.nodes == c->job.ranks) {
      if (leads)
        say(remote ? "all ranks are on one node, so messages between nodes are not measured."
                   : "no node has two ranks, so messages within a node are not measured.");
      continue;
    }
    Link* link = &c->links[c->link_count++];
    *link = open_link(&c->job, &c->options, remote, &c->messages);
    c->turns[c->turn_count++] = (Turn){kPair, link, remote ? 3 : 1};
    if (link->pairs > 1) c->turns[c->turn_count++] = (Turn){kStreams, link, 0.3};
  }
}

// The others must not send meanwhile, so they wait here. With --busy, they compute as they would in a
// program.
static void wait_for_all(Calibration* c, bool busy) {
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = !busy; !done; MPI_Test(&request, &done, MPI_STATUS_IGNORE)) keep_busy(&c->kernels);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void take_turn(Calibration* c, const Turn* turn, int count, double seconds, double seconds_left) {
  switch (turn->kind) {
    case kPair: measure_pair(&c->job, turn->link, count, seconds, seconds_left); break;
    case kStreams: measure_streams(turn->link, count / 30 + 1, seconds, seconds_left); break;
    case kKernels: measure_kernels(&c->kernels, count, seconds); break;
  }
  wait_for_all(c, c->options.busy && turn->kind == kPair && !is_in_first_pair(turn->link));
}

// Rank 0's clock decides for all. A little is kept for closing the files.
static double seconds_left(const Calibration* c) {
  double left = 0.98 * c->options.budget - (MPI_Wtime() - c->start);
  MPI_Bcast(&left, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  return left;
}

// Returns, on rank 0, the samples so far.
static long report_progress(const Calibration* c, int round, int rounds) {
  const long own[2] = {c->links[0].samples + c->links[1].samples, c->kernels.samples};
  long all[2] = {0, 0};
  MPI_Reduce(own, all, 2, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
  if (c->job.rank == 0)
    say("round %d of %d, %.1f of %g s: %ld samples of messages, %ld of kernels", round, rounds,
        MPI_Wtime() - c->start, c->options.budget, all[0], all[1]);
  return all[0] + all[1];
}

static void run_rounds(Calibration* c) {
  const int samples = c->options.samples;
  const int rounds = (int)fmin(samples, fmax(10, c->options.budget / 15));
  double shares_left = 0;
  for (int i = 0; i < c->turn_count; ++i) shares_left += rounds * c->turns[i].share;

  long taken = 0;
  for (int round = 0; round < rounds && seconds_left(c) > 0; ++round) {
    const int count = samples / rounds + (round < samples % rounds);
    // What one turn leaves unused, or overdraws, is spread over all the later ones.
    for (const Turn* turn = c->turns; turn < c->turns + c->turn_count; ++turn) {
      const double left = seconds_left(c);
      if (left > 0) take_turn(c, turn, count, left * turn->share / shares_left, left);
      shares_left -= turn->share;
    }
    taken = report_progress(c, round + 1, rounds);
  }
  if (c->job.rank == 0 && taken == 0)
    complain("setting up took the whole budget of %g s. Raise --budget, and name another folder.",
             c->options.budget);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Calibration* c = allocate(1, sizeof *c);
  c->start = MPI_Wtime();
  c->options = parse_options(argc, argv);
  c->job = join_job();
  check_job(&c->job, &c->options);
  claim_folder(c->options.folder);
  const int socket = describe_machine(&c->job, &c->options);

  if (c->options.messages) plan_messages(c);
  default_to_one_thread();
  measure_node(&c->job, &c->options, c->options.messages && c->job.nodes > 1 ? &c->links[0] : NULL);
  open_kernels(&c->kernels, &c->job, &c->options, socket);
  if (c->options.kernels) c->turns[c->turn_count++] = (Turn){kKernels, NULL, 5};
  MPI_Barrier(MPI_COMM_WORLD);
  run_rounds(c);

  close_kernels(&c->kernels);
  for (int i = 0; i < c->link_count; ++i) close_link(&c->links[i]);
  close_output(&c->messages);
  stop_on_complaint();
  if (c->job.rank == 0) say("done. Next: emufit %s -o my-cluster.toml", c->options.folder);
  free(c->job.node_of);
  free(c);
  MPI_Finalize();
  return 0;
}
