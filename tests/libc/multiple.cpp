// Threads that call MPI, on two ranks: multiple MARGIN CASE...
// Each case takes a known number of units of time, to within MARGIN seconds.
#include <omp.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#include "include/emu.h"
#include "tests/support/check.h"

namespace {

constexpr double kUnit = 0.01;
constexpr int kThreads = 4;
constexpr int kLarge = 1 << 17;  // waits for its receive

int rank;
double margin, start;
thread_local int own_number = -1;

void pass(int units) { usleep(static_cast<useconds_t>(units * kUnit * 1e6)); }

#define CHECK_TIME(units) CHECK_NEAR(MPI_Wtime() - start, (units)*kUnit, margin)

void send(int value, int tag) { MPI_Send(&value, 1, MPI_INT, 1 - rank, tag, MPI_COMM_WORLD); }

int receive(int tag) {
  int value = -1;
  MPI_Recv(&value, 1, MPI_INT, 1 - rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return value;
}

void on_threads(const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int own = 0; own < kThreads; ++own) threads.emplace_back(body, own);
}

// A thread gets a message after two units and calls `release`, and then lives two more. The main one waits.
void main_waits(const std::function<void()>& release, const std::function<void()>& wait,
                const std::function<void()>& prepare = {}) {
  if (rank == 1) {
    pass(2);
    return send(7, 0);
  }
  int value = 0;
  std::promise<void> is_prepared;
  const std::jthread thread([&] {
    if (prepare) prepare();
    is_prepared.set_value();
    value = receive(0);
    release();
    pass(2);
  });
  if (prepare) is_prepared.get_future().wait();
  wait();
  CHECK(value == 7);
  CHECK_TIME(2);
}

template <typename Mutex>
void main_waits_for_lock() {
  Mutex mutex;
  main_waits([&] { mutex.unlock(); }, [&] { const std::lock_guard lock(mutex); }, [&] { mutex.lock(); });
}

void main_waits_for_flag(const std::function<void()>& turn) {
  std::atomic<bool> is_set = false;
  main_waits([&] { is_set = true; },
             [&] {
               while (!is_set) turn();
             });
}

void condition(bool is_timed) {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_set = false;
  main_waits(
      [&] {
        const std::lock_guard lock(mutex);
        is_set = true;
        changed.notify_one();
      },
      [&] {
        std::unique_lock lock(mutex);
        const auto done = [&] { return is_set; };
        if (!is_timed) return changed.wait(lock, done);
        const bool was_early = changed.wait_for(lock, std::chrono::duration<double>(kUnit), done);
        if (!was_early) CHECK_TIME(1);
        CHECK(changed.wait_for(lock, std::chrono::hours(1), done));
      });
}

void descriptor(const std::function<void(int)>& wait) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  main_waits([&] { CHECK(write(ends[1], "x", 1) == 1); }, [&] { wait(ends[0]); });
}

// Thread N of rank 1 sends after N + 1 units.
void all_wait_at_once(const std::function<int(int)>& get) {
  on_threads([&](int own) {
    own_number = own;
    if (rank == 1) {
      pass(own + 1);
      send(100 + own, own);
    } else {
      CHECK(get(own) == 100 + own);
    }
    CHECK_TIME(own + 1);
    CHECK(own_number == own);
  });
  CHECK(own_number == -1);
  CHECK_TIME(kThreads);
}

int receive_by_testing(int tag, const std::function<void(const std::function<void()>&)>& around) {
  int value = 0, is_done = 0;
  MPI_Request request;
  around([&] { MPI_Irecv(&value, 1, MPI_INT, 1, tag, MPI_COMM_WORLD, &request); });
  while (!is_done) around([&] { MPI_Test(&request, &is_done, MPI_STATUS_IGNORE); });
  return value;
}

void collectives() {
  MPI_Comm comms[kThreads];
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  on_threads([&](int own) {
    // The ranks come to them in opposite orders.
    pass(rank == 0 ? own : kThreads - 1 - own);
    int sum = own + rank;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comms[own]);
    CHECK(sum == 2 * own + 1);
    CHECK_TIME(std::max(own, kThreads - 1 - own));
    MPI_Comm_free(&comms[own]);
  });
}

void openmp() {
  int in_turn = 0;
#pragma omp parallel num_threads(kThreads)
  {
    const int own = omp_get_thread_num();
    if (own == 2) rank == 1 ? (pass(2), send(7, 0)) : CHECK(receive(0) == 7);
#pragma omp barrier
    CHECK_TIME(2);
#pragma omp critical
    {
      pass(1);
      ++in_turn;
      MPI_Barrier(MPI_COMM_WORLD);
    }
  }
  CHECK(in_turn == kThreads);
  CHECK_TIME(2 + kThreads);
}

void tasks() {
  int values[kThreads] = {};
#pragma omp parallel num_threads(kThreads)
#pragma omp single
  {
    for (int own = 0; own < kThreads; ++own) {
#pragma omp task shared(values)
      rank == 1 ? (pass(1), send(100 + own, own)) : static_cast<void>(values[own] = receive(own));
    }
#pragma omp taskwait
    for (int own = 0; own < kThreads && rank == 0; ++own) CHECK(values[own] == 100 + own);
  }
  CHECK_TIME(1);
}

// A large message moves only while some thread of the receiver is in MPI, which is after two units.
void progress() {
  std::vector<char> data(kLarge);
  if (rank == 1) {
    MPI_Send(data.data(), kLarge, MPI_CHAR, 0, 1, MPI_COMM_WORLD);
    CHECK_TIME(2);
    pass(2);
    return send(7, 0);
  }
  MPI_Request request;
  std::thread([&] { MPI_Irecv(data.data(), kLarge, MPI_CHAR, 1, 1, MPI_COMM_WORLD, &request); }).join();
  std::thread([] {
    pass(2);
    receive(0);
  }).join();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_TIME(4);
}

// The main thread is in MPI before the other has made its first call.
void main_in_mpi() {
  const std::jthread thread([] {
    pass(1 + rank);
    send(7, 0);
  });
  CHECK(receive(0) == 7);
  CHECK_TIME(2 - rank);
}

// The same, while the main thread passes simulated time at no cost to the host.
void main_works() {
  const std::jthread thread([] {
    rank == 0 ? send(7, 0) : CHECK(receive(0) == 7);
    CHECK_TIME(0);
  });
  emu_is_emulated() ? emu_inject_seconds(2 * kUnit) : pass(2);
  CHECK_TIME(2);
}

void window() {
  int values[kThreads] = {};
  MPI_Win win;
  MPI_Win_create(values, sizeof values, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_lock_all(0, win);
  on_threads([&](int own) {
    const int value = 100 + own;
    MPI_Put(&value, 1, MPI_INT, 1 - rank, own, 1, MPI_INT, win);
    MPI_Win_flush(1 - rank, win);
  });
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
  for (int own = 0; own < kThreads; ++own) CHECK(values[own] == 100 + own);
}

void cancel() {
  static sem_t never;
  sem_init(&never, 0, 0);
  void* (*const bodies[])(void*) = {[](void*) -> void* {
                                      for (MPI_Barrier(MPI_COMM_SELF);;) sleep(100);
                                    },
                                    [](void*) -> void* {
                                      for (MPI_Barrier(MPI_COMM_SELF);;) sem_wait(&never);
                                    }};
  for (const auto body : bodies) {
    pthread_t thread;
    void* result = nullptr;
    pthread_create(&thread, nullptr, body, nullptr);
    pass(1);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    CHECK(result == PTHREAD_CANCELED);
  }
  CHECK_TIME(2);
}

void await_signal() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  std::jthread thread([&] {
    MPI_Barrier(MPI_COMM_WORLD);
    int signal = 0;
    CHECK(sigwait(&set, &signal) == 0 && signal == SIGUSR1);
    CHECK_TIME(2);
  });
  pass(2);
  pthread_kill(thread.native_handle(), SIGUSR1);
}

void ends_of_threads() {
  static std::atomic<int> destroyed;
  struct Local {
    ~Local() { ++destroyed; }
  };
  pthread_key_t key;
  pthread_key_create(&key, [](void*) { ++destroyed; });
  for (int round = 0; round < 20; ++round)
    on_threads([&](int own) {
      [[maybe_unused]] thread_local const Local local;
      pthread_setspecific(key, &key);
      int is_main = 1;
      MPI_Is_thread_main(&is_main);
      CHECK(!is_main);
      rank == 0 ? send(own, own) : CHECK(receive(own) == own);
      if (own == 0) pthread_exit(nullptr);
    });
  CHECK(destroyed == 2 * 20 * kThreads);
}

void lock_two(std::mutex& first, std::mutex& second, std::barrier<>& both_hold_one) {
  const std::lock_guard lock(first);
  both_hold_one.arrive_and_wait();
  const std::lock_guard stuck(second);
}

void deadlock_of_locks() {
  std::mutex first, second;
  std::barrier both_hold_one(2);
  if (rank == 1) return;
  const std::jthread thread([&] { lock_two(second, first, both_hold_one); });
  lock_two(first, second, both_hold_one);
}

void work(long steps) {
  unsigned long value = 3;
  for (long i = 0; i < steps; ++i) asm volatile("imul %0, %0" : "+r"(value));
}

// Prints the time of threads that work and exchange messages, over that of one that does all their work.
void compare_work(bool in_turn) {
  constexpr long kSteps = 10'000'000;
  work(kThreads * kSteps);
  MPI_Barrier(MPI_COMM_WORLD);
  const double middle = MPI_Wtime();
  std::mutex mutex;
  on_threads([&](int own) {
    send(own, own);
    std::unique_lock lock(mutex, std::defer_lock);
    if (in_turn) lock.lock();
    work(kSteps);
    if (in_turn) lock.unlock();
    receive(own);
  });
  if (rank == 0) printf("%f\n", (MPI_Wtime() - middle) / (middle - start));
}

void only_main_calls() {
  long sum = 0;
  for (int step = 0; step < 10; ++step) {
#pragma omp parallel num_threads(kThreads) reduction(+ : sum)
    ++sum;
    on_threads([](int) { work(1000); });
    MPI_Barrier(MPI_COMM_WORLD);
  }
  CHECK(sum == 10 * kThreads);
  // An adopted thread would run on the first one of the process.
  const long first = syscall(SYS_gettid);
  std::thread([&] { CHECK(syscall(SYS_gettid) != first); }).join();
}

const std::map<std::string, std::function<void()>> kCases = {
    {"join",
     [] {
       std::thread([] { rank == 1 ? (pass(2), send(7, 0)) : CHECK(receive(0) == 7); }).join();
       CHECK_TIME(2);
     }},
    {"mutex", main_waits_for_lock<std::mutex>},
    {"timed-mutex", main_waits_for_lock<std::recursive_timed_mutex>},
    {"spinlock",
     [] {
       pthread_spinlock_t lock;
       pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
       main_waits([&] { pthread_spin_unlock(&lock); }, [&] { pthread_spin_lock(&lock); },
                  [&] { pthread_spin_lock(&lock); });
     }},
    {"rwlock", main_waits_for_lock<std::shared_mutex>},
    {"condition", [] { condition(false); }},
    {"timed-condition", [] { condition(true); }},
    {"barrier",
     [] {
       pthread_barrier_t barrier;
       pthread_barrier_init(&barrier, nullptr, 2);
       main_waits([&] { pthread_barrier_wait(&barrier); }, [&] { pthread_barrier_wait(&barrier); });
     }},
    {"semaphore",
     [] {
       sem_t semaphore;
       sem_init(&semaphore, 0, 0);
       main_waits([&] { sem_post(&semaphore); }, [&] { sem_wait(&semaphore); });
     }},
    {"future",
     [] {
       std::promise<void> promise;
       const std::future<void> future = promise.get_future();
       main_waits([&] { promise.set_value(); },
                  [&] {
                    if (future.wait_for(std::chrono::duration<double>(kUnit)) != std::future_status::ready)
                      CHECK_TIME(1);
                    future.wait();
                  });
     }},
    {"read", [] { descriptor([](int end) { CHECK(read(end, &end, 1) == 1); }); }},
    {"poll",
     [] {
       descriptor([](int end) {
         pollfd wanted{end, POLLIN, 0};
         if (poll(&wanted, 1, static_cast<int>(1000 * kUnit)) == 0) CHECK_TIME(1);
         CHECK(poll(&wanted, 1, 1000'000) == 1);
       });
     }},
    {"spin", [] { main_waits_for_flag([] {}); }},
    {"spin-yielding", [] { main_waits_for_flag(std::this_thread::yield); }},
    {"spin-locking",
     [] {
       std::mutex mutex;
       main_waits_for_flag([&] { const std::lock_guard lock(mutex); });
     }},
    {"spin-probing",
     [] {
       main_waits_for_flag([] {
         int found = 0;
         MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
       });
     }},
    {"spin-counting",
     [] {
       static volatile long turns = 0;
       main_waits_for_flag([] { turns = turns + 1; });
     }},
    {"receives", [] { all_wait_at_once(receive); }},
    {"probes",
     [] {
       all_wait_at_once([](int tag) {
         MPI_Probe(1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
         return receive(tag);
       });
     }},
    {"tests",
     [] { all_wait_at_once([](int tag) { return receive_by_testing(tag, [](auto& call) { call(); }); }); }},
    {"serialized",
     [] {
       std::mutex mutex;
       all_wait_at_once([&](int tag) {
         return receive_by_testing(tag, [&](auto& call) {
           const std::lock_guard lock(mutex);
           call();
         });
       });
     }},
    {"collectives", collectives},
    {"openmp", openmp},
    {"tasks", tasks},
    {"progress", progress},
    {"main-in-mpi", main_in_mpi},
    {"main-works", main_works},
    {"window", window},
    {"critical-tests",
     [] {
       all_wait_at_once([](int tag) {
         return receive_by_testing(tag, [](auto& call) {
#pragma omp critical
           call();
         });
       });
     }},
    {"cancel", cancel},
    {"signal", await_signal},
    {"ends", ends_of_threads},
    {"left-behind",
     [] {
       std::thread([] {
         for (MPI_Barrier(MPI_COMM_SELF);;) pause();
       }).detach();
       pass(2);
     }},
    {"exit",
     [] {
       std::thread([] {
         MPI_Barrier(MPI_COMM_WORLD);
         if (rank == 1) exit(3);
       }).join();
     }},
    {"deadlock-of-locks", deadlock_of_locks},
    {"deadlock-in-mpi", [] { std::thread([] { receive(5); }).join(); }},
    {"work-side-by-side", [] { compare_work(false); }},
    {"work-in-turn", [] { compare_work(true); }},
    {"only-main-calls", only_main_calls},
};

void run(int count, char** arguments) {
  int provided = -1, is_main = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  MPI_Is_thread_main(&is_main);
  CHECK(provided == MPI_THREAD_MULTIPLE && is_main);
  rank = world_rank();
  for (int i = 0; i < count; ++i) {
    MPI_Barrier(MPI_COMM_WORLD);
    start = MPI_Wtime();
    kCases.at(arguments[i])();
  }
  MPI_Finalize();
}

}  // namespace

int main(int count, char** arguments) {
  margin = atof(arguments[1]);
  if (std::string(arguments[2]) == "from-thread")
    std::thread(run, count - 3, arguments + 3).join();
  else
    run(count - 2, arguments + 2);
}
