// Every clock shows simulated time, and every sleep and timed wait passes it.
#include <poll.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <threads.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <future>
#include <thread>
#include <vector>

#include "tests/support/check.h"

// clang-tidy has no omp.h of its own.
extern "C" double omp_get_wtime();

namespace {

template <typename Clock>
double seconds() {
  return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

std::vector<double> wall_clocks() {
  timeval day{};
  gettimeofday(&day, nullptr);
  timespec utc{};
  timespec_get(&utc, TIME_UTC);
  tms usage{};
  return {MPI_Wtime(),
          omp_get_wtime(),
          seconds<std::chrono::steady_clock>(),
          seconds<std::chrono::system_clock>(),
          static_cast<double>(day.tv_sec),
          static_cast<double>(utc.tv_sec),
          static_cast<double>(time(nullptr)),
          static_cast<double>(times(&usage)) / static_cast<double>(sysconf(_SC_CLK_TCK))};
}

// Over a link of 1 MB/s.
void time_a_send() {
  std::vector<char> data(100'000'000);
  const int size = static_cast<int>(data.size());
  const std::vector<double> before = wall_clocks();
  if (world_rank() == 0) MPI_Send(data.data(), size, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  if (world_rank() == 1) MPI_Recv(data.data(), size, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  const std::vector<double> after = wall_clocks();
  for (std::size_t i = 0; i < after.size(); ++i) CHECK_NEAR(after[i] - before[i], 100, 1.01);
}

template <typename Wait>
void takes_an_hour(Wait wait) {
  const double start = MPI_Wtime();
  const clock_t cpu = clock();
  wait();
  CHECK_NEAR(MPI_Wtime() - start, 3600, 1e-3);
  CHECK(clock() - cpu < CLOCKS_PER_SEC / 1000);
}

timespec in_an_hour(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  time.tv_sec += 3600;
  return time;
}

void sleep_in_every_way() {
  constexpr std::chrono::hours kHour(1);
  const timespec hour{3600, 0};
  takes_an_hour([] { sleep(3600); });
  takes_an_hour([] { usleep(3'600'000'000); });
  takes_an_hour([&] { thrd_sleep(&hour, nullptr); });
  takes_an_hour([&] { std::this_thread::sleep_for(kHour); });
  takes_an_hour([] { poll(nullptr, 0, 3'600'000); });
  takes_an_hour([] {
    timeval timeout{3600, 0};
    select(0, nullptr, nullptr, nullptr, &timeout);
  });
  takes_an_hour([] {
    const timespec end = in_an_hour(CLOCK_MONOTONIC);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, nullptr);
  });
  takes_an_hour([] {
    sem_t never;
    sem_init(&never, 0, 0);
    const timespec end = in_an_hour(CLOCK_REALTIME);
    CHECK(sem_timedwait(&never, &end) == -1 && errno == ETIMEDOUT);
  });
  takes_an_hour([&] {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    CHECK(!std::condition_variable().wait_for(lock, kHour, [] { return false; }));
  });
  takes_an_hour([&] {
    std::promise<int> never;
    CHECK(never.get_future().wait_for(kHour) == std::future_status::timeout);
  });
}

void spin_on_the_clock() {
  const double start = MPI_Wtime();
  while (MPI_Wtime() - start < 0.01) continue;
  CHECK_NEAR(MPI_Wtime() - start, 0.01, 1e-4);
}

template <typename Idle>
void wait_through_a_file(const char* name, Idle idle) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 1) {
    usleep(1000);
    fclose(fopen(name, "w"));
  }
  while (access(name, F_OK) != 0) idle();
}

void wait_for_a_thread() {
  std::future<double> slept = std::async(std::launch::async, [] {
    const double start = omp_get_wtime();
    usleep(5000);
    while (omp_get_wtime() - start < 0.006) continue;
    return omp_get_wtime() - start;
  });
  CHECK(slept.wait_for(std::chrono::minutes(1)) == std::future_status::ready);
  CHECK(slept.get() >= 0.006);
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  time_a_send();
  sleep_in_every_way();
  spin_on_the_clock();
  wait_through_a_file("sleep", [] { usleep(10); });
  wait_through_a_file("yield", sched_yield);
  wait_through_a_file("clock", MPI_Wtime);
  wait_for_a_thread();
  MPI_Finalize();
}
