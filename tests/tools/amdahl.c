// Takes SERIAL + PARALLEL / ranks seconds, which it reads from its arguments, from the file that its only
// argument names, or from input.txt. A third word says how it misbehaves on 3 ranks.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "include/emu.h"

static void misbehave(const char* how) {
  if (strcmp(how, "deadlock") == 0) MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (strcmp(how, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 0);
  if (strcmp(how, "crash") == 0) raise(SIGSEGV);
  if (strcmp(how, "slow") == 0) emu_inject_seconds(1000);
  if (strcmp(how, "wait") != 0) return;
  FILE* note = fopen("pid", "w");
  fprintf(note, "%s\n", realpath("/proc/self", NULL) + strlen("/proc/"));
  fclose(note);
  while (access("gate/open", F_OK) != 0) system("sleep 0.05");
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char words[3][32] = {"0", "0", ""};
  for (int i = 1; argc > 2 && i < argc && i <= 3; ++i) snprintf(words[i - 1], sizeof *words, "%s", argv[i]);
  if (argc <= 2) {
    FILE* input = fopen(argc == 2 ? argv[1] : "input.txt", "r");
    if (!input || fscanf(input, "%31s %31s %31s", words[0], words[1], words[2]) < 2) return 9;
    fclose(input);
  }
  emu_inject_seconds(strtod(words[0], NULL) + strtod(words[1], NULL) / ranks);
  if (ranks == 3 && rank == 0) misbehave(words[2]);
  MPI_Finalize();
  if (ranks != 3 || rank != 0 || strcmp(words[2], "status") != 0) return 0;
  fputs("the residual is too large\n", stderr);
  return 7;
}
