// A solver of electromagnetic transients, after Le-Huy, Guérette and Guay (IPST 2023): a power grid cut into
// 172 tasks so small that a time step is mostly a burst of tiny messages.
//
// The paper gives the number of tasks, their total work, and that none of it is serial. We assume the rest:
// the tasks are equal, each rank has a block of them, each task trades the voltages and currents of three
// phases with four others, in one message for each pair of ranks, and a barrier ends the step.
#include <mpi.h>
#include <stdlib.h>

#include "emu.h"
#include "skeleton.h"

enum { kValues = 6, kLines = 4, kMostTasks = 1000000, kUncachedSlowdown = 3 };

// Task t has a line to each t + offset, around the ring of tasks.
static const int offsets[kLines] = {-13, -1, 1, 13};

static int tasks = 172;
static int steps = 1000;
static int work = 100;
static int cached = kMostTasks;
static int no_barrier;
static int check;

// Lines run both ways, so as many values go out as come in.
struct peer {
  int rank, lines;
  int *own_ends, *far_ends;  // the tasks whose values are sent, and received, in order
  double *outgoing, *incoming;
};

static int wrapped(int task) { return (task % tasks + tasks) % tasks; }

static int owner(int task) {
  const int size = tasks / world_size(), in_larger = tasks % world_size() * (size + 1);
  return task < in_larger ? task / (size + 1) : tasks % world_size() + (task - in_larger) / size;
}

// Counts the lines from one rank to another, and lists the tasks where they start.
static int list_lines(int from, int to, int* starts) {
  const struct part part = part_of(tasks, world_size(), from);
  int count = 0;
  for (int task = part.first; task < part.first + part.size; ++task)
    for (int line = 0; line < kLines; ++line) {
      if (owner(wrapped(task + offsets[line])) != to) continue;
      if (starts) starts[count] = task;
      ++count;
    }
  return count;
}

static int find_peers(struct peer* peers) {
  int count = 0;
  for (int rank = 0; rank < world_size(); ++rank) {
    const int lines = rank == world_rank() ? 0 : list_lines(world_rank(), rank, NULL);
    if (lines == 0) continue;
    int* ends = calloc(2 * (size_t)lines, sizeof *ends);
    double* values = calloc(2 * (size_t)lines * kValues, sizeof *values);
    list_lines(world_rank(), rank, ends);
    list_lines(rank, world_rank(), ends + lines);
    peers[count++] = (struct peer){rank, lines, ends, ends + lines, values, values + (size_t)lines * kValues};
  }
  return count;
}

static void solve(int own_tasks) {
  const int uncached = own_tasks > cached ? own_tasks - cached : 0;
  const double seconds = work * 1e-6 / tasks * (own_tasks + (kUncachedSlowdown - 1) * uncached);
  if (emu_is_emulated()) {
    emu_inject_seconds(seconds);
    return;
  }
  for (const double until = MPI_Wtime() + seconds; MPI_Wtime() < until;) continue;
}

static double value_of(int task, int step, int index) {
  return ((double)step * tasks + task) * kValues + index % kValues;
}

static void exchange(const struct peer* peers, int count, int step) {
  MPI_Request requests[2 * count + 1];
  for (int i = 0; i < count; ++i) {
    const struct peer* peer = &peers[i];
    const int values = peer->lines * kValues;
    for (int j = 0; check && j < values; ++j)
      peer->outgoing[j] = value_of(peer->own_ends[j / kValues], step, j);
    MPI_Irecv(peer->incoming, values, MPI_DOUBLE, peer->rank, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Isend(peer->outgoing, values, MPI_DOUBLE, peer->rank, 0, MPI_COMM_WORLD, &requests[count + i]);
  }
  for (int i = 0; i < 2 * count; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  for (int i = 0; check && i < count; ++i)
    for (int j = 0; j < peers[i].lines * kValues; ++j)
      expect(peers[i].incoming[j], value_of(peers[i].far_ends[j / kValues], step, j));
}

int main(int argc, char** argv) {
  static const struct option_spec options[] = {
      {"tasks", 1, &tasks, "N         that the grid is cut into (172)"},
      {"steps", 1, &steps, "N         time steps (1000)"},
      {"work", 1, &work, "US         the microseconds that all tasks take in one step (100)"},
      {"cached", 1, &cached, "N        the tasks that fit a core's cache; others take 3 times as long (all)"},
      {"no-barrier", 0, &no_barrier, "     wait for the neighbours only"},
      {"check", 0, &check, "          verify the values received"},
      {0}};
  start(argc, argv, options);
  if (tasks > kMostTasks) usage_error("--tasks is too large. Use %d or less.", kMostTasks);
  if (world_size() > tasks)
    usage_error("%d tasks cannot occupy %d ranks. Use fewer ranks, or more --tasks.", tasks, world_size());

  // Only tasks within the longest offset of a block's two edges are its neighbours.
  struct peer peers[2 * offsets[kLines - 1]];
  const int count = find_peers(peers);
  const int own_tasks = part_of(tasks, world_size(), world_rank()).size;

  // Emulated ranks start together, and start_clock() would add its wait to the time that a sweep compares.
  const double started = emu_is_emulated() ? MPI_Wtime() : start_clock();
  for (int step = 0; step < steps; ++step) {
    solve(own_tasks);
    exchange(peers, count, step);
    if (!no_barrier) MPI_Barrier(MPI_COMM_WORLD);
  }
  const double seconds = MPI_Wtime() - started;

  for (int i = 0; i < count; ++i) {
    free(peers[i].own_ends);
    free(peers[i].outgoing);
  }
  finish(seconds, "tasks=%d steps=%d", tasks, steps);
}
