// The patterns that the benchmarks time, from one source for MPICH's mpicc and for SimGrid's smpicc.
//
//     workloads PATTERN ROUNDS [BLOCK_BYTES]
//
// The patterns are pingpong, barrier, allreduce, allgather, alltoall, waitany, wildcards, scattered and
// stencil.
//
// With no rounds, it only starts and finishes. Rank 0 prints the simulated seconds that the rounds took it.
// There are no global variables, so that SimGrid can run it without privatization.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Under emurun, --fold-above does for malloc what SimGrid's shared allocation does.
#ifndef SMPI_SHARED_MALLOC
#define SMPI_SHARED_MALLOC malloc
#define SMPI_SHARED_FREE free
#endif

static void pingpong(int rank, int rounds) {
  double ball = 0;
  for (int round = 0; round < rounds; ++round) {
    if (rank == 1) MPI_Recv(&ball, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ++ball;
    MPI_Send(&ball, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
    if (rank == 0) MPI_Recv(&ball, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (ball != 2.0 * rounds) MPI_Abort(MPI_COMM_WORLD, 1);
}

static void allreduce(int ranks, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    const double terms[3] = {1, 2, round};
    double sums[3];
    MPI_Allreduce(terms, sums, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (sums[2] != (double)round * ranks) MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

typedef int BlockExchange(const void*, int, MPI_Datatype, void*, int, MPI_Datatype, MPI_Comm);

static void exchange_blocks(BlockExchange* exchange, int ranks, int rounds, int block_bytes) {
  char* sent = SMPI_SHARED_MALLOC((size_t)ranks * block_bytes);
  char* received = SMPI_SHARED_MALLOC((size_t)ranks * block_bytes);
  if (!sent || !received) MPI_Abort(MPI_COMM_WORLD, 1);
  for (int round = 0; round < rounds; ++round)
    exchange(sent, block_bytes, MPI_BYTE, received, block_bytes, MPI_BYTE, MPI_COMM_WORLD);
  SMPI_SHARED_FREE(sent);
  SMPI_SHARED_FREE(received);
}

// Rank 0 hands each of the others so many tasks, the next when it has the answer to the last.
static void master(int ranks, int rounds, int by_wildcard) {
  const int workers = ranks - 1;
  MPI_Request* requests = malloc(sizeof(MPI_Request) * workers);
  int* answers = calloc(workers, sizeof(int));
  for (int worker = 0; worker < workers && rounds > 0; ++worker) {
    MPI_Irecv(&answers[worker], 1, MPI_INT, by_wildcard ? MPI_ANY_SOURCE : worker + 1, 0, MPI_COMM_WORLD,
              &requests[worker]);
    MPI_Send(&rounds, 1, MPI_INT, worker + 1, 0, MPI_COMM_WORLD);
  }
  for (long awaited = (long)workers * rounds; awaited > 0; --awaited) {
    int slot = 0;
    MPI_Status status;
    MPI_Waitany(workers, requests, &slot, &status);
    const int left = answers[slot];
    if (left == 0) continue;
    MPI_Irecv(&answers[slot], 1, MPI_INT, by_wildcard ? MPI_ANY_SOURCE : status.MPI_SOURCE, 0, MPI_COMM_WORLD,
              &requests[slot]);
    MPI_Send(&left, 1, MPI_INT, status.MPI_SOURCE, 0, MPI_COMM_WORLD);
  }
  free(requests);
  free(answers);
}

static void worker(int rounds) {
  for (int left = rounds; left > 0;) {
    MPI_Recv(&left, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    --left;
    MPI_Send(&left, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
}

enum { kShortest = 1 << 16, kLongest = 1 << 20, kSide = 20, kFaces = 6, kLargePrime = 1000003 };

// Flows of unlike lengths end one by one, and each end changes the rates of the others.
static int drawn_length(unsigned* state) { return kShortest + rand_r(state) % (kLongest - kShortest); }

// Each rank sends to its neighbours in a periodic stack of squares, or to one far rank that changes every
// round.
static void congest(int rank, int ranks, int rounds, int to_neighbours) {
  char* sent = SMPI_SHARED_MALLOC(kLongest);
  char* received = SMPI_SHARED_MALLOC((size_t)kFaces * kLongest);
  const int peers = to_neighbours ? kFaces : 1;
  const long strides[] = {1, kSide, (long)kSide * kSide};
  unsigned state = rank;
  for (int round = 0; round < rounds; ++round) {
    MPI_Request requests[kFaces][2];
    MPI_Status statuses[kFaces][2];
    for (int peer = 0; peer < peers; ++peer) {
      const long neighbour = rank + strides[peer / 2] * (peer % 2 == 0 ? 1 : ranks - 1);
      const int to = (int)((to_neighbours ? neighbour : (long)(rank + round + 1) * kLargePrime) % ranks);
      const int tag = round * kFaces + peer;
      MPI_Irecv(received + (size_t)peer * kLongest, kLongest, MPI_BYTE, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD,
                &requests[peer][0]);
      MPI_Isend(sent, drawn_length(&state), MPI_BYTE, to, tag, MPI_COMM_WORLD, &requests[peer][1]);
    }
    MPI_Waitall(2 * peers, &requests[0][0], &statuses[0][0]);
  }
  SMPI_SHARED_FREE(sent);
  SMPI_SHARED_FREE(received);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const char* pattern = argc >= 3 ? argv[1] : "";
  const int rounds = argc >= 3 ? atoi(argv[2]) : 0;
  const int block_bytes = argc > 3 ? atoi(argv[3]) : 65536;

  const double start = rank == 0 ? MPI_Wtime() : 0;
  if (strcmp(pattern, "pingpong") == 0 && ranks == 2) {
    pingpong(rank, rounds);
  } else if (strcmp(pattern, "allreduce") == 0) {
    allreduce(ranks, rounds);
  } else if (strcmp(pattern, "alltoall") == 0) {
    exchange_blocks(MPI_Alltoall, ranks, rounds, block_bytes);
  } else if (strcmp(pattern, "allgather") == 0) {
    exchange_blocks(MPI_Allgather, ranks, rounds, block_bytes);
  } else if (strcmp(pattern, "barrier") == 0) {
    for (int round = 0; round < rounds; ++round) MPI_Barrier(MPI_COMM_WORLD);
  } else if (strcmp(pattern, "scattered") == 0 || strcmp(pattern, "stencil") == 0) {
    congest(rank, ranks, rounds, strcmp(pattern, "stencil") == 0);
  } else if (strcmp(pattern, "waitany") == 0 || strcmp(pattern, "wildcards") == 0) {
    rank == 0 ? master(ranks, rounds, strcmp(pattern, "wildcards") == 0) : worker(rounds);
  } else {
    fputs("usage: workloads PATTERN ROUNDS [BLOCK_BYTES]; pingpong takes two ranks\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  if (rank == 0) printf("%.9f\n", MPI_Wtime() - start);
  MPI_Finalize();
  return 0;
}
