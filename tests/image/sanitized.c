// For AddressSanitizer. Without an argument it is correct; an argument names a mistake that rank 1 makes.
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), abort()))

enum { kCount = 100 };
int global[kCount];
static int large[1 << 18];  // enough to be swapped by remapping
static int rank, size, constructions;
static volatile int beyond = kCount;
static jmp_buf landing;

__attribute__((constructor)) static void construct(void) { ++constructions; }

static void shift(const int* out, int* in, int count) {
  MPI_Sendrecv(out, count, MPI_INT, (rank + 1) % size, 0, in, count, MPI_INT, (rank + size - 1) % size, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void jump_from(int depth) {
  char guarded[40];
  snprintf(guarded, sizeof guarded, "%d", depth);
  if (depth > 0) jump_from(depth - 1);
  MPI_Barrier(MPI_COMM_WORLD);
  if (beyond) longjmp(landing, 1);
}

// Lies where the frames that a jump has left were.
static void use_stack(void) {
  char wide[8192];
  memset(wide, 1, sizeof wide);
  CHECK(wide[beyond] == 1);
}

static void* overrun_if_asked(void* asked) {
  int local[kCount] = {0};
  local[asked ? beyond : 0] = 1;  // thread
  return strdup(local[0] ? "done" : "");
}

static void run_thread(void* argument) {
  pthread_t thread;
  void* result;
  CHECK(pthread_create(&thread, NULL, overrun_if_asked, argument) == 0 && pthread_join(thread, &result) == 0);
  free(result);
}

static void behave(void) {
  int local[kCount], *heap = calloc(kCount, sizeof(int)), *from_mpi, sum;
  MPI_Alloc_mem(sizeof local, MPI_INFO_NULL, &from_mpi);
  for (int i = 0; i < kCount; ++i) local[i] = rank + i;
  shift(local, heap, kCount);
  shift(heap, global, kCount);
  shift(global, large, kCount);
  shift(large, from_mpi, kCount);
  CHECK(constructions == 1 && from_mpi[7] == (rank + 4 * size - 4) % size + 7);
  MPI_Free_mem(from_mpi);
  free(realloc(heap, 1 << 20));
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(sum == size * (size - 1) / 2);

  // What lies between the blocks of a datatype need not be the program's.
  MPI_Datatype apart;
  MPI_Aint places[2];
  int *first = calloc(1, sizeof(int)), *second = calloc(1, sizeof(int));
  MPI_Get_address(first, &places[0]);
  MPI_Get_address(second, &places[1]);
  MPI_Type_create_hindexed_block(2, 1, places, MPI_INT, &apart);
  MPI_Type_commit(&apart);
  *second = rank + 5;
  MPI_Bcast(MPI_BOTTOM, 1, apart, 0, MPI_COMM_WORLD);
  CHECK(*second == 5);
  MPI_Type_free(&apart);
  free(first);
  free(second);

  if (setjmp(landing) == 0) jump_from(20);
  use_stack();
  run_thread(NULL);
  const char* options = getenv("ASAN_OPTIONS");
  printf("rank %d has %s\n", rank, options ? options : "no options");
}

static int* volatile escaped;

__attribute__((noinline)) static void let_escape(void) {
  int local[kCount];
  escaped = local;
}

static void err(const char* mistake) {
  int local[kCount] = {0};
  int* volatile heap = malloc(sizeof local);                                  // allocation
  if (strcmp(mistake, "heap") == 0) heap[beyond] = 1;                         // heap
  if (strcmp(mistake, "stack") == 0) local[beyond] = 1;                       // stack
  if (strcmp(mistake, "global") == 0) global[beyond] = 1;                     // global
  if (strcmp(mistake, "large") == 0) large[(1 << 18) + beyond - kCount] = 1;  // large
  if (strcmp(mistake, "libc") == 0) memset(heap, 0, sizeof local + beyond);   // libc
  if (strcmp(mistake, "thread") == 0) run_thread(local);
  let_escape();
  if (strcmp(mistake, "returned") == 0) *escaped = 1;  // returned
  if (strcmp(mistake, "child") == 0) {
    int status;
    if (fork() == 0) _exit(heap[beyond]);  // child
    wait(&status);
    printf("the child ended with %d\n", WEXITSTATUS(status));
  }
  free(heap);
  if (strcmp(mistake, "freed") == 0) local[0] = heap[0];  // freed
  if (strcmp(mistake, "twice") == 0) free(heap);          // twice
}

// Rank 1 waits first, so that it is rank 0 that copies the message.
static void misuse_buffer(const char* mistake) {
  int* volatile heap = malloc(sizeof global);
  MPI_Request request;
  if (rank == 0) {
    MPI_Recv(large, kCount + 1, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(large, strcmp(mistake, "mpi-freed") == 0 ? kCount : kCount + 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else if (rank == 1) {
    if (strcmp(mistake, "mpi-send") == 0)
      MPI_Send(heap, kCount + 1, MPI_INT, 0, 1, MPI_COMM_WORLD);  // mpi-send
    MPI_Irecv(strcmp(mistake, "mpi-global") == 0 ? global : heap, kCount + 1, MPI_INT, 0, 0, MPI_COMM_WORLD,
              &request);
    if (strcmp(mistake, "mpi-freed") == 0) free(heap);
    MPI_Send(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);  // wait
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* mistake = argc > 1 ? argv[1] : "";
  behave();
  MPI_Barrier(MPI_COMM_WORLD);
  if (strcmp(mistake, "sleep") == 0) sleep(1000);
  if (strncmp(mistake, "mpi-", 4) == 0) misuse_buffer(mistake);
  if (rank == 1) err(mistake);
  MPI_Finalize();
  exit(0);
}
