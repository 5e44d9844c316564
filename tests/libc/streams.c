// Uses the standard streams in the way that its argument names. test_streams.py checks what comes out.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>
#include <wchar.h>

#include "tests/support/check.h"

static int rank;
static char buffer[4096];

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

static const char* own_file(const char* stem) {
  static char name[32];
  snprintf(name, sizeof name, "%s.%d", stem, rank);
  return name;
}

static void* print_word(void* word) {
  fputs(word, stdout);
  return NULL;
}

static void pieces(void) {
  printf("%d printf", rank);
  fprintf(stderr, "%d error", rank);
  barrier();
  CHECK(write(1, " write", 6) == 6);
  barrier();
  const struct iovec parts[] = {{" wri", 4}, {"tev", 3}};
  CHECK(writev(1, parts, 2) == 7);
  barrier();
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, print_word, " thread") == 0 && pthread_join(thread, NULL) == 0);
  barrier();
  dprintf(1, " dprintf %d\n", rank);
  fprintf(stderr, " %d\n", rank);
  printf("%d unfinished", rank);
}

static void wide(void) {
  if (rank >= 2) setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  CHECK((rank % 2 ? wprintf(L"%d wide", rank) : printf("%d narrow", rank)) > 0);
  barrier();
  CHECK((rank % 2 ? wprintf(L" %d\n", rank) : printf(" %d\n", rank)) > 0);
}

static void redirect(void) {
  const int saved = dup(1);
  if (rank == 0) CHECK(fclose(stdout) == 0);
  if (rank == 1) CHECK(freopen(own_file("log"), "w", stdout));
  if (rank == 2) CHECK(dup2(creat(own_file("log"), 0600), 1) == 1);
  if (rank == 3) CHECK(close(1) == 0 && creat(own_file("log"), 0600) == 1);
  if (rank == 4) CHECK(freopen("/dev/null", "w", stdout));
  CHECK(freopen(own_file("errors"), "w", stderr));
  barrier();
  if (rank == 0) CHECK(write(1, "x", 1) == -1);
  if (rank != 0) CHECK(printf("%d parent\n", rank) > 0 && fflush(stdout) == 0);
  barrier();
  if (rank != 0) CHECK(system("echo child") == 0);
  if (rank == 2) CHECK(dup2(saved, 1) == 1 && puts("2 is back") >= 0);
  fprintf(stderr, "%d error\n", rank);
}

static void input(void) {
  char line[32];
  if (rank != 0) CHECK(read(0, line, 1) == 0 && getchar() == EOF && system("cat") == 0);
  barrier();
  if (rank == 0) CHECK(fgets(line, sizeof line, stdin) && strcmp(line, "first\n") == 0);
  barrier();
  if (rank == 1) CHECK(getchar() == EOF);
  if (rank == 2) CHECK(freopen("input", "r", stdin) && getchar() == 'f');
  barrier();
  if (rank == 0) CHECK(fgets(line, sizeof line, stdin) && strcmp(line, "second\n") == 0);
  if (rank == 2) CHECK(getchar() == 'i');
}

static void* read_for_ever(void* file) {
  fgetc(file);
  return NULL;
}

static void blocked_reader(void) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  FILE* file = fdopen(ends[0], "r");
  pthread_t thread;
  CHECK(file && pthread_create(&thread, NULL, read_for_ever, file) == 0);
  while (ftrylockfile(file) == 0) {
    funlockfile(file);
    sched_yield();
  }
}

// Leaves output in a buffer among the rank's variables.
static void unflushed(void) {
  FILE* file = fopen(own_file("data"), "w");
  CHECK(file && setvbuf(file, buffer, _IOFBF, sizeof buffer) == 0);
  fprintf(file, "%d data", rank);
  printf("%d unfinished", rank);
  barrier();
  if (rank == 0) fflush(NULL);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = world_rank();
  const char* name = argv[1];
  if (strcmp(name, "pieces") == 0)
    pieces();
  else if (strcmp(name, "wide") == 0)
    wide();
  else if (strcmp(name, "redirect") == 0)
    redirect();
  else if (strcmp(name, "input") == 0)
    input();
  else
    unflushed();
  if (strcmp(name, "reader") == 0) blocked_reader();
  if (strcmp(name, "abort") == 0 && rank == 1) MPI_Abort(MPI_COMM_WORLD, 7);
  if (strcmp(name, "deadlock") == 0) MPI_Recv(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  while (strcmp(name, "endless") == 0) barrier();
  barrier();
  MPI_Finalize();
  return 0;
}
