// Three large tables that start alike in every rank: one in the executable, and two that constructors build.
// Each rank changes a few entries, and receives some from its neighbour.
#include <mpi.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <vector>

constexpr int kEntries = 1 << 20, kPage = 1024;

asm(".pushsection .data; .balign 4096; .globl stored; stored: .fill 1 << 20, 4, 7; .popsection");
extern "C" int stored[kEntries];

namespace {

int* cleared_and_filled() {
  std::free(std::calloc(kEntries, sizeof(int)));
  int* table = static_cast<int*>(std::calloc(kEntries, sizeof(int)));
  for (int i = 0; i < kEntries; ++i) table[i] += 7;
  return table;
}

const bool leaves_garbage = std::vector<int>(kEntries, 1).back() == 1;
std::vector<int> built(kEntries, 7);
int* const cleared = cleared_and_filled();

}  // namespace

int main(int argc, char** argv) {
  const bool protects = argc > 1;
  MPI_Init(&argc, &argv);
  int rank = 0, size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int left = (rank + size - 1) % size, own = (rank + 1) * kPage, received = kEntries / 2;
  bool is_right = leaves_garbage;
  for (int* table : {stored, built.data(), cleared}) {
    table[own] = 100 + rank;
    if (protects) mprotect(&stored[received + kPage], kPage * sizeof(int), PROT_READ);
    MPI_Sendrecv(&table[own], 1, MPI_INT, (rank + 1) % size, 0, &table[received], 1, MPI_INT, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < kEntries; ++i)
      is_right &= table[i] == (i == own ? 100 + rank : i == received ? 100 + left : 7);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  std::puts(is_right ? "right" : "wrong");
  MPI_Finalize();
}
