// Does what its arguments say, one after another. Each is RANK:ACTION:AMOUNT, where the rank may be "all".
//
//   work, sleep, spawn                         seconds; the last works in a new rank
//   send; receive, test, probe, iprobe, nap    the peer of a message of 1 MB, awaited in that way
//   ring, timed, burn                          turns of a loop; the last runs it in two threads
//   sampled                                    seconds of sleep beside one of work, in a block that runs 50
//   times threads                                    nothing: two threads call MPI dgemm the length of a
//   product of two vectors
//
// With -DFOR_SIMGRID it builds under smpicc, on hosts of 1 Gflop/s.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef FOR_SIMGRID
static void work(double seconds) { smpi_execute_flops(1e9 * seconds); }
#else
#include <pthread.h>

#include "emu.h"

void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*,
            const int*, const double*, const int*, const double*, double*, const int*, size_t, size_t);
#pragma weak dgemm_

static void work(double seconds) { emu_inject_seconds(seconds); }

static void* burn(void* turns) {
  for (volatile long turn = 0; turn < *(const long*)turns; turn = turn + 1) continue;
  return NULL;
}

static void* call_mpi(void* nothing) {
  MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  return nothing;
}

static void run_twice(void* (*body)(void*), void* argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, body, argument);
  body(argument);
  pthread_join(thread, NULL);
}

static void act_under_emurun(const char* action, double amount, char* program) {
  long turns = (long)amount;
  if (strcmp(action, "dgemm") == 0) {
    // Only for --kernels model, which does not look at the operands.
    const int one = 1, length = (int)amount;
    dgemm_("N", "N", &one, &one, &length, &amount, &amount, &one, &amount, &length, &amount, &amount, &one, 1,
           1);
  }
  for (int turn = 0; strcmp(action, "sampled") == 0 && turn < 50; ++turn) {
    if (emu_sample_local("block", 1, 1)) {
      work(1);
      usleep((useconds_t)(1e6 * amount));
      emu_sample_end();
    }
  }
  if (strcmp(action, "burn") == 0) run_twice(burn, &turns);
  if (strcmp(action, "threads") == 0) run_twice(call_mpi, NULL);
  if (strcmp(action, "spawn") == 0) {
    char order[64];
    snprintf(order, sizeof order, "all:work:%g", amount);
    MPI_Comm child;
    MPI_Comm_spawn(program, (char*[]){order, NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &child,
                   MPI_ERRCODES_IGNORE);
  }
}
#endif

enum { kBytes = 1000000 };

static void receive(const char* how, int peer, char* buffer) {
  if (strcmp(how, "probe") == 0) MPI_Probe(peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int found = strcmp(how, "iprobe") != 0; !found;)
    MPI_Iprobe(peer, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  MPI_Request request;
  MPI_Irecv(buffer, kBytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
  const int naps = strcmp(how, "nap") == 0;
  for (int done = !naps && strcmp(how, "test") != 0; !done;) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (naps && !done) usleep(100);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  int rank, ranks, provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char* buffer = calloc(2, kBytes);
  for (int i = 1; i < argc; ++i) {
    char who[16], action[16];
    double amount;
    if (sscanf(argv[i], "%15[^:]:%15[^:]:%lf", who, action, &amount) != 3) MPI_Abort(MPI_COMM_WORLD, 2);
    if (strcmp(who, "all") != 0 && atoi(who) != rank) continue;
    if (strcmp(action, "work") == 0) {
      work(amount);
    } else if (strcmp(action, "sleep") == 0) {
      usleep((useconds_t)(1e6 * amount));
    } else if (strcmp(action, "send") == 0) {
      MPI_Send(buffer, kBytes, MPI_BYTE, (int)amount, 0, MPI_COMM_WORLD);
    } else if (strstr("receive test iprobe nap", action)) {
      receive(action, (int)amount, buffer);
    } else if (strcmp(action, "ring") == 0) {
      for (int step = 0; step < amount; ++step) {
        work(1e-3 * (1 + (7 * rank + 3 * step) % 5));
        MPI_Sendrecv(buffer, kBytes, MPI_BYTE, (rank + 1) % ranks, 0, buffer + kBytes, kBytes, MPI_BYTE,
                     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
    } else if (strcmp(action, "timed") == 0) {
      for (int step = 0; step < amount; ++step) {
        work(1e-4);
        MPI_Wtime();
      }
    } else {
#ifndef FOR_SIMGRID
      act_under_emurun(action, amount, argv[0]);
#endif
    }
  }
  free(buffer);
  MPI_Finalize();
  return 0;
}
