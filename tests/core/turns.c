// Small schedules whose times on shared cores follow from arithmetic. Each rank prints when it ended.
#include <emu.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int rank;

static void send_to(int peer) { MPI_Send(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD); }
static void receive_from(int peer) { MPI_Recv(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

static void poll_for(int peer) {
  for (int found = 0; !found;) MPI_Iprobe(peer, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  receive_from(peer);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char* schedule = argv[1];
  if (strcmp(schedule, "work") == 0) emu_inject_seconds(rank == 0 ? 3 : 1);
  if (strcmp(schedule, "sleep") == 0) rank == 0 ? (void)sleep(5) : emu_inject_seconds(2);
  if (strcmp(schedule, "receive") == 0 || strcmp(schedule, "poll") == 0) {
    if (rank == 0) schedule[0] == 'p' ? poll_for(1) : receive_from(1);
    emu_inject_seconds(1);
    if (rank == 1) send_to(0);
  }
  if (strcmp(schedule, "early") == 0) {
    // Rank 2 has another core, and its message is there before rank 0 asks.
    if (rank == 2) send_to(0);
    emu_inject_seconds(1);
    if (rank == 0) receive_from(2), emu_inject_seconds(1);
  }
  if (strcmp(schedule, "deadlock") == 0) poll_for(1 - rank);
  printf("%d %.4f\n", rank, MPI_Wtime());
  return MPI_Finalize();
}
