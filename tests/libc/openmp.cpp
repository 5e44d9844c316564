// OpenMP, with C++ streams and threads. The first argument names the case.
#include <dlfcn.h>
#include <unistd.h>

#include <iostream>
#include <sstream>
#include <string_view>
#include <thread>

#include "tests/support/check.h"
#include "tests/support/host_clock.h"

// clang-tidy does not find the <omp.h> of GCC.
extern "C" int omp_get_max_threads();
extern "C" int omp_get_num_procs();
extern "C" int omp_get_num_threads();
extern "C" int omp_get_thread_num();

extern "C" void dscal_(const int* count, const double* factor, double* vector, const int* stride);
extern "C" int openblas_get_num_threads();
extern "C" void openblas_set_num_threads(int count);

namespace {

int rank;

void reduce(int threads) {
  long sum = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : sum)
  for (int i = 1; i <= 1000; ++i) sum += i + rank;
  long total = 0;
  MPI_Allreduce(&sum, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  const long size = world_size();
  CHECK(total == 500500 * size + 1000 * size * (size - 1) / 2);

  std::ostringstream text;
  text << "threads " << threads << " total " << total;
  if (rank == 0) std::cout << text.str() << '\n';
}

void communicate_inside_region() {
  const int expected = rank;
#pragma omp parallel num_threads(4)
  for (int round = 0; round < 20; ++round) {
#pragma omp masked
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(rank == expected && omp_get_num_threads() == 4);
#pragma omp barrier
  }
}

// A raw system call reads the host's clock, so this takes the same CPU time on any host.
void work(double seconds) {
  const auto cpu_time = [] {
    timespec time{};
    read_host_clock(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
  };
  for (const double end = cpu_time() + seconds; cpu_time() < end;) continue;
}

// The margins tell the right answer from a sum, and from the main thread's time alone.
void check_charges() {
  double start = MPI_Wtime();
#pragma omp parallel num_threads(4)
  work(omp_get_thread_num() == 0 ? 0.02 : 0.1);
  CHECK_NEAR(MPI_Wtime() - start, 0.1, 0.04);

  start = MPI_Wtime();
  work(0.1);
  std::thread(work, 0.1).join();
  work(0.1);
  CHECK_NEAR(MPI_Wtime() - start, 0.3, 0.05);
}

void check_one_core() {
  CHECK(omp_get_num_procs() == 1 && std::thread::hardware_concurrency() == 1);
  CHECK(sysconf(_SC_NPROCESSORS_ONLN) == 1 && openblas_get_num_threads() == 1);
  openblas_set_num_threads(2);
  CHECK(openblas_get_num_threads() == 1);
}

void scale_on_thread() {
  const int one = 1;
  const double factor = 3;
  double value = 2;
  std::thread([&] { dscal_(&one, &factor, &value, &one); }).join();
  CHECK(value == 6);
}

// The numbers are never touched.
void scale_in_parallel() {
  const int one = 1, count = 1'000'000'000;
  double factor = 3;
#pragma omp parallel num_threads(4)
  {
    // The first call makes the threads take turns, from wherever the host's scheduler has left them.
    dscal_(&one, &factor, &factor, &one);
#pragma omp barrier
    dscal_(&count, &factor, &factor, &one);
  }
}

// Each rank has the library's variable to itself, and each thread its thread-local one.
void open_on_thread(const char* path) {
  int (*add)(int) = nullptr;
  int (*add_to_own)(int) = nullptr;
  std::thread([&] {
    void* library = dlopen(path, RTLD_NOW);
    CHECK(library);
    add = reinterpret_cast<int (*)(int)>(dlsym(library, "add"));
    add_to_own = reinterpret_cast<int (*)(int)>(dlsym(library, "add_to_own"));
    CHECK(add(rank) == 10 + rank && add_to_own(5) == 25);
  }).join();
  CHECK(add_to_own(rank) == 20 + rank);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(add(0) == 10 + rank && add_to_own(0) == 20 + rank);
}

}  // namespace

int main(int count, char** arguments) {
  int provided = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
  rank = world_rank();
  MPI_Barrier(MPI_COMM_WORLD);
  const std::string_view name = arguments[1];
  if (name == "four") reduce(4);
  if (name == "default") reduce(omp_get_max_threads());
  if (name == "inside") communicate_inside_region();
  if (name == "charges") check_charges();
  if (name == "one-core") check_one_core();
  if (name == "blas") scale_on_thread();
  if (name == "modelled-blas") scale_in_parallel();
  if (name == "dlopen") open_on_thread(arguments[2]);
  MPI_Finalize();
}
