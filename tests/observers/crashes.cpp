// Rank 3 crashes in the way that the argument names. The tests find lines by their comments.
#undef NDEBUG
#include <sys/mman.h>
#include <unistd.h>

#include <cassert>
#include <cstring>
#include <stdexcept>

#include "tests/support/check.h"

namespace {

const char* name;
int* volatile nowhere;
void (*volatile no_function)();
volatile int zero;

bool is(const char* wanted) { return std::strcmp(name, wanted) == 0; }

[[gnu::always_inline]] inline void store(int value) {
  *nowhere = value;  // store
}

[[gnu::noinline]] int pong(int depth);

[[gnu::noinline]] int ping(int depth) {  // NOLINT(misc-no-recursion)
  volatile char frame[64] = {};
  return depth < 0 ? 0 : pong(depth + 1) + frame[0];  // ping
}

int pong(int depth) {  // NOLINT(misc-no-recursion)
  volatile char frame[64] = {};
  return ping(depth + 1) + frame[0];  // pong
}

[[gnu::noinline]] void smash_stack() {
  std::memset(__builtin_frame_address(0), 0x41, 64);
  store(1);
}

// Takes all the free blocks, then overwrites the top of the heap.
[[gnu::noinline]] void smash_heap() {
  char* volatile block = nullptr;
  for (int i = 0; i < 500'000; ++i) block = static_cast<char*>(std::malloc(8));
  std::memset(block, 0x41, static_cast<char*>(sbrk(0)) - block);
  asm volatile("" : : "r"(block) : "memory");  // or the compiler drops it
  store(1);
}

}  // namespace

namespace solver {

[[gnu::noinline]] void step(int rank) {
  if (is("null")) store(rank);  // step
  if (is("divide")) zero = rank / zero;
  if (is("trap")) __builtin_trap();
  if (is("call")) no_function();                          // call
  assert(!is("assert"));                                  // assert
  if (is("throw")) throw std::runtime_error("no pivot");  // throw
  if (is("recursion")) zero = ping(0);
  if (is("stack")) smash_stack();
  if (is("heap")) smash_heap();
  zero = 0;
}

}  // namespace solver

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  name = argv[1];
  const int rank = world_rank();
  sleep(2);
  if (rank == 3) solver::step(rank);  // main
  if (is("buffer")) {
    static char good[1 << 17];
    void* bad = mmap(nullptr, sizeof good, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (rank == std::atoi(argv[2])) sleep(1);
    if (rank == 0) MPI_Send(good, sizeof good, MPI_CHAR, 3, 0, MPI_COMM_WORLD);                    // send
    if (rank == 3) MPI_Recv(bad, sizeof good, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);  // receive
  }
  MPI_Finalize();
}
