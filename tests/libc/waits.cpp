// Threads that wait for each other. Prints the time of four threads over that of one that does all their
// work.
#include <omp.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "tests/support/check.h"

namespace {

constexpr int kThreads = 4, kTurns = 16;

// One of kTurns pieces, or a part of one.
void work(int parts = 1) {
  unsigned long value = 3;
  for (int i = 0; i < 6'000'000 / parts; ++i) asm volatile("imul %0, %0" : "+r"(value));
}

void on_threads(const std::function<void(int)>& body) {
  std::array<std::jthread, kThreads - 1> threads;
  for (int own = 1; own < kThreads; ++own) threads[own - 1] = std::jthread(body, own);
  body(0);
}

// Thread 0 takes turns 0, 4 and so on; `end_turn` is called by all.
void in_turns(int own, const std::function<void()>& end_turn) {
  for (int turn = 0; turn < kTurns; ++turn) {
    if (turn % kThreads == own) work();
    end_turn();
  }
}

void at_barriers() {
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, kThreads);
  on_threads([&](int own) { in_turns(own, [&] { pthread_barrier_wait(&barrier); }); });
}

void under_lock(bool works_inside) {
  std::mutex mutex;
  on_threads([&](int) {
    for (int piece = 0; piece < 100 * kTurns / kThreads; ++piece) {
      std::unique_lock lock(mutex);
      if (!works_inside) lock.unlock();
      work(100);
    }
  });
}

void by_condition() {
  std::mutex mutex;
  std::condition_variable changed;
  int present = 0;
  on_threads([&](int own) {
    for (int turn = own; turn < kTurns; turn += kThreads) {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return present == turn; });
      lock.unlock();
      work();
      lock.lock();
      ++present;
      changed.notify_all();
    }
  });
}

void by_semaphores() {
  std::array<sem_t, kThreads> go{};
  for (int own = 0; own < kThreads; ++own) sem_init(&go[own], 0, own == 0);
  on_threads([&](int own) {
    for (int turn = own; turn < kTurns; turn += kThreads) {
      sem_wait(&go[own]);
      work();
      sem_post(&go[(own + 1) % kThreads]);
    }
  });
}

void omp_barriers() {
#pragma omp parallel num_threads(kThreads)
  in_turns(omp_get_thread_num(), [] {
#pragma omp barrier
  });
}

void omp_regions() {
  for (int turn = 0; turn < kTurns; ++turn) {
#pragma omp parallel num_threads(kThreads)
    if (omp_get_thread_num() == turn % kThreads) work();
  }
}

void omp_critical() {
#pragma omp parallel for num_threads(kThreads)
  for (int turn = 0; turn < kTurns; ++turn) {
#pragma omp critical
    work();
  }
}

void omp_balanced() {
#pragma omp parallel num_threads(kThreads)
  for (int piece = 0; piece < 20 * kTurns / kThreads; ++piece) {
    work(20);
#pragma omp barrier
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void()>> cases = {
      {"barriers", at_barriers},     {"long-locks", [] { under_lock(true); }},
      {"condition", by_condition},   {"short-locks", [] { under_lock(false); }},
      {"semaphores", by_semaphores}, {"omp-barriers", omp_barriers},
      {"omp-regions", omp_regions},  {"omp-critical", omp_critical},
      {"omp-balanced", omp_balanced}};
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  cpu_set_t cores{};
  CHECK(syscall(SYS_sched_getaffinity, 0, sizeof cores, &cores) > 0 && CPU_COUNT(&cores) == 1);
  CHECK(omp_get_num_procs() == 1);
  const double start = MPI_Wtime();
  for (int turn = 0; turn < kTurns; ++turn) work();
  const double middle = MPI_Wtime();
  cases.at(argv[1])();
  printf("%g\n", (MPI_Wtime() - middle) / (middle - start));
  return MPI_Finalize();
}
