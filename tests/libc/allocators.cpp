// For `--fold-above 4KiB`: every way of allocating folds from that size on, and no buffer of a library does.
#include <malloc.h>

#include <cstdint>
#include <fstream>
#include <sstream>
#include <vector>

#include "tests/libc/folded.h"

namespace {

constexpr std::size_t kThreshold = 4096;
constexpr std::size_t kAlignment = 8192;

void check_and_free(void* block, std::size_t size, std::size_t alignment = 16) {
  CHECK(block && reinterpret_cast<std::uintptr_t>(block) % alignment == 0);
  CHECK(malloc_usable_size(block) >= size);
  CHECK(is_folded(block, size) == (size >= kThreshold));
  free(block);
}

void check_c(std::size_t size) {
  check_and_free(malloc(size), size);
  check_and_free(calloc(size, 1), size);
  check_and_free(realloc(malloc(10), size), size);
  check_and_free(reallocarray(malloc(1 << 20), size, 1), size);
  check_and_free(aligned_alloc(kAlignment, size), size, kAlignment);
  check_and_free(memalign(kAlignment, size), size, kAlignment);
  check_and_free(valloc(size), size, 4096);
  void* block = nullptr;
  CHECK(posix_memalign(&block, kAlignment, size) == 0);
  check_and_free(block, size, kAlignment);
}

void check_cpp(std::size_t size) {
  const bool expected = size >= kThreshold;
  for (char* block : {new char[size], new (std::nothrow) char[size]}) {
    CHECK(is_folded(block, size) == expected);
    delete[] block;
  }
  void* aligned = operator new (size, std::align_val_t{64});
  CHECK(is_folded(aligned, size) == expected);
  operator delete (aligned, std::align_val_t{64});
  std::vector<char> vector(size);
  CHECK(is_folded(vector.data(), size) == expected);
}

void check_mpi(std::size_t size) {
  void* block = nullptr;
  MPI_Alloc_mem(static_cast<MPI_Aint>(size), MPI_INFO_NULL, &block);
  CHECK(is_folded(block, size) == (size >= kThreshold));
  MPI_Free_mem(block);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(static_cast<MPI_Aint>(size), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &block, &window);
  CHECK(is_folded(block, size) == (size >= kThreshold));
  MPI_Win_free(&window);
}

// Each stream holds its text while the other ranks fill theirs.
void check_streams() {
  const int rank = world_rank();
  const std::string name = "stream-" + std::to_string(rank);
  std::ofstream file(name);
  std::stringstream text;
  FILE* plain = fopen((name + ".c").c_str(), "w+");
  CHECK(plain);
  constexpr int kLines = 3000;
  for (int line = 0; line < kLines; ++line) {
    file << rank << '\n';
    text << rank << '\n';
    fprintf(plain, "%d\n", rank);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  file.close();
  rewind(plain);
  std::ifstream again(name);
  for (int line = 0; line < kLines; ++line) {
    int values[3] = {-1, -1, -1};
    CHECK(again >> values[0] && text >> values[1] && fscanf(plain, "%d", &values[2]) == 1);
    for (const int value : values) CHECK(value == rank);
    if (line == 0) MPI_Barrier(MPI_COMM_WORLD);
  }
  fclose(plain);
}

// Small buffers on both sides of the transfers keep their contents.
void check_neighbours() {
  const int rank = world_rank();
  const std::vector<char> expected(1000, static_cast<char>(rank + 1));
  std::vector<char> small = expected;
  constexpr std::size_t kLarge = std::size_t{1} << 30;
  char* large = static_cast<char*>(malloc(kLarge));
  const int other = rank ^ 1;
  MPI_Sendrecv(large + kLarge / 2, 500, MPI_CHAR, other, 0, &small[250], 500, MPI_CHAR, other, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(&small[250], 500, MPI_CHAR, other, 0, large + kLarge / 2, 500, MPI_CHAR, other, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK(memcmp(&small[0], expected.data(), 250) == 0 && memcmp(&small[750], expected.data(), 250) == 0);

  char* shrunk = static_cast<char*>(realloc(large, 1000));
  CHECK(shrunk);
  memcpy(shrunk, expected.data(), 1000);
  shrunk = static_cast<char*>(realloc(shrunk, kThreshold - 1));
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(shrunk && memcmp(shrunk, expected.data(), 1000) == 0);
  free(shrunk);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  check_streams();
  for (const std::size_t size : {kThreshold - 64, kThreshold, std::size_t{3} << 20}) {
    check_c(size);
    check_cpp(size);
    check_mpi(size);
  }
  check_and_free(pvalloc(1), 4096, 4096);
  check_neighbours();
  MPI_Finalize();
}
