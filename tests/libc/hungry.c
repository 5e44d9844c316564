// Uses memory as its arguments say, with no thought of emurun:
//
//     hungry field MIB TOUCHED_MIB    a block on each rank, whose end it writes and sends round a ring
//     hungry list MIB                 the same amount in small nodes
//     hungry scratch                  frees 3 GiB of blocks, and prints by how much the heap shrinks
//     hungry static                   a global array, written throughout
//     hungry mappings                 mappings that cannot merge, without end
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/check.h"

enum { kMiB = 1 << 20, kPage = 4096 };

struct Node {
  struct Node* next;
  char payload[200];
};

volatile char table[16 * kMiB];
struct Node* list;

static void touch(volatile char* memory, size_t size) {
  for (size_t i = 0; i < size; i += kPage) memory[i] = 1;
}

__attribute__((noinline)) static char* make_field(size_t size) {
  char* field = malloc(size);
  CHECK(field);
  return field;
}

static void use_field(size_t size, size_t touched) {
  const int rank = world_rank();
  const int ranks = world_size();
  char* field = make_field(size);
  char* end = field + size - touched;
  touch(end, touched);
  const int halo = touched < kMiB ? (int)touched : kMiB;
  MPI_Sendrecv(end, halo, MPI_CHAR, (rank + 1) % ranks, 0, field, halo, MPI_CHAR, (rank + ranks - 1) % ranks,
               0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  int* sum = malloc(sizeof *sum);
  MPI_Allreduce(&rank, sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(*sum == ranks * (ranks - 1) / 2);
  free(sum);
  free(field);
}

__attribute__((noinline)) static void grow_list(size_t size) {
  for (size_t i = 0; i < size / sizeof *list; ++i) {
    struct Node* node = malloc(sizeof *node);
    CHECK(node);
    node->next = list;
    list = node;
  }
}

static void free_scratch(void) {
  enum { kBlocks = 192 };
  char* blocks[kBlocks];
  for (int i = 0; i < kBlocks; ++i) touch(blocks[i] = make_field((size_t)16 * kMiB), 1);
  const char* top = sbrk(0);
  for (int i = 0; i < kBlocks; ++i) free(blocks[i]);
  printf("%td\n", top - (char*)sbrk(0));
}

static void unexpected(int signal) { _Exit(signal); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  // The watch on memory must neither reach a program's handler nor be displaced by it.
  if (getenv("HANDLE_SIGURG")) signal(SIGURG, unexpected);
  if (strcmp(argv[1], "field") == 0) use_field(atol(argv[2]) * kMiB, atol(argv[3]) * kMiB);
  if (strcmp(argv[1], "list") == 0) grow_list(atol(argv[2]) * kMiB);
  if (strcmp(argv[1], "scratch") == 0) free_scratch();
  if (strcmp(argv[1], "static") == 0) touch(table, sizeof table);
  if (strcmp(argv[1], "mappings") == 0)
    for (int i = 0;; ++i)
      CHECK(mmap(NULL, kPage, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
            MAP_FAILED);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
