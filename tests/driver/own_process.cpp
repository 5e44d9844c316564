// What a process has to itself, and clocks that it might reach by a detour.
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "tests/support/check.h"

namespace {

char** arguments = nullptr;
char** third_argument = nullptr;

void barrier() { MPI_Barrier(MPI_COMM_WORLD); }

double seconds_on(clockid_t clock) {
  timespec now{};
  CHECK(clock_gettime(clock, &now) == 0);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

void raw_clocks() {
  const auto by_libc = reinterpret_cast<time_t (*)(time_t*)>(dlsym(dlopen("libc.so.6", RTLD_NOW), "time"));
  const double began = MPI_Wtime();
  const timespec nap{0, 200'000'000};
  timespec now{};
  CHECK(syscall(SYS_nanosleep, &nap, nullptr) == 0 && MPI_Wtime() - began >= 0.2);
  CHECK(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now) == 0);
  CHECK_NEAR(static_cast<double>(now.tv_sec), seconds_on(CLOCK_MONOTONIC), 2);
  CHECK(std::labs(syscall(SYS_time, nullptr) - time(nullptr)) <= 1 &&
        std::labs(by_libc(nullptr) - time(nullptr)) <= 1);
}

void deep_binding() {
  void* library = dlopen(arguments[2], RTLD_LAZY | RTLD_DEEPBIND);
  CHECK(library);
  const double began = MPI_Wtime();
  const double slept = reinterpret_cast<double (*)(unsigned)>(dlsym(library, "seconds_of_sleep"))(300'000);
  CHECK(slept >= 0.29 && MPI_Wtime() - began >= 0.29);
}

void cpu_clocks() {
  int sleeper = getpid();
  MPI_Bcast(&sleeper, 1, MPI_INT, 0, MPI_COMM_WORLD);
  clockid_t of_sleeper = 0, own = 0;
  CHECK(clock_getcpuclockid(sleeper, &of_sleeper) == 0 && pthread_getcpuclockid(pthread_self(), &own) == 0);
  const double sleeper_before = seconds_on(of_sleeper), own_before = seconds_on(own);
  if (world_rank() == 0) usleep(400'000);
  while (world_rank() == 1 && seconds_on(own) < own_before + 0.2) continue;
  CHECK_NEAR(seconds_on(of_sleeper) - sleeper_before, 0, 0.05);
}

void stack_bounds() {
  pthread_attr_t attributes;
  void* bottom = nullptr;
  std::size_t size = 0;
  rlimit limit{};
  CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0 &&
        pthread_attr_getstack(&attributes, &bottom, &size) == 0);
  const std::ptrdiff_t room = static_cast<char*>(__builtin_frame_address(0)) - static_cast<char*>(bottom);
  CHECK(room > 0 && static_cast<std::size_t>(room) < size);
  // A guard against recursion would use nearly all of it.
  CHECK(getrlimit(RLIMIT_STACK, &limit) == 0 && size <= limit.rlim_cur);
  if (limit.rlim_cur != RLIM_INFINITY) CHECK(size > limit.rlim_cur / 2);
}

long mebibytes_in_status(const std::string& path, const std::string& key) {
  std::ifstream status(path);
  long kibibytes = -1;
  for (std::string word; status >> word;)
    if (word == key) status >> kibibytes;
  CHECK(kibibytes > 0);
  return kibibytes / 1024;
}

void memory_figures() {
  constexpr long kMebibytes = 96;
  const std::string status = "/proc/" + std::to_string(getpid()) + "/status";
  const long before = mebibytes_in_status(status, "VmRSS:");
  barrier();
  const std::size_t size = (world_rank() + 1) * kMebibytes << 20;
  void* block = world_rank() == 0
                    ? malloc(size)
                    : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memset(block, 1, size);
  asm volatile("" : : "r"(block) : "memory");
  barrier();
  const auto expected = static_cast<double>(before + (world_rank() + 1) * kMebibytes);
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  CHECK_NEAR(static_cast<double>(pages) / 256, expected, 16);
  world_rank() == 0 ? free(block) : static_cast<void>(munmap(block, size));
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  CHECK_NEAR(static_cast<double>(usage.ru_maxrss) / 1024, expected, 16);
  CHECK_NEAR(static_cast<double>(mebibytes_in_status(status, "VmHWM:")), expected, 16);
  CHECK_NEAR(static_cast<double>(mebibytes_in_status(status, "VmRSS:")), static_cast<double>(before), 16);
}

// Rank 0 sees the end of its sockets although rank 1's child lives, and its own child gets them.
void children() {
  int ends[2] = {-1, -1};
  pid_t child = 0;
  if (world_rank() == 0) CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  barrier();
  const char* const sleeper[] = {"sleep", "20", nullptr};
  if (world_rank() == 1)
    CHECK(posix_spawnp(&child, "sleep", nullptr, nullptr, const_cast<char**>(sleeper), third_argument) == 0);
  barrier();
  if (world_rank() == 0) {
    CHECK(system(("printf x >>/dev/null && test -e /proc/self/fd/" + std::to_string(ends[1])).c_str()) == 0);
    CHECK(fcntl(ends[1], F_GETFD) == 0 && close(ends[1]) == 0);
    pollfd end{ends[0], POLLIN, 0};
    CHECK(poll(&end, 1, 3000) == 1);
  }
  barrier();
  if (child > 0) CHECK(kill(child, SIGKILL) == 0 && waitpid(child, nullptr, 0) == child);
}

void variables() {
  const std::string rank = std::to_string(world_rank());
  bool is_in_argument = false;
  for (char** entry = third_argument; *entry; ++entry) is_in_argument |= *entry == "PMI_RANK=" + rank;
  CHECK(is_in_argument);
  CHECK(system(("test $PMI_RANK = " + rank).c_str()) == 0);
  std::string line;
  for (char** name = arguments + 2; *name; ++name)
    line += std::string(" ") + (getenv(*name) ? getenv(*name) : "unset");
  std::printf("%d:%s\n", world_rank(), line.c_str());
}

void entropy() {
  std::vector<unsigned> drawn(6);
  CHECK(getrandom(drawn.data(), sizeof drawn[0], 0) > 0 && getentropy(&drawn[1], sizeof drawn[1]) == 0);
  CHECK(syscall(SYS_getrandom, &drawn[2], sizeof drawn[2], 0) > 0);
  drawn[3] = std::random_device()();
  CHECK(std::ifstream("/dev/urandom").read(reinterpret_cast<char*>(&drawn[4]), sizeof drawn[4]));
  FILE* device = std::fopen("/dev/random", "r");
  CHECK(std::fread(&drawn[5], sizeof drawn[5], 1, device) == 1 && std::fclose(device) == 0);
  for (std::size_t way = 0; way < drawn.size(); ++way)
    std::printf("%d.%zu %u\n", world_rank(), way, drawn[way]);
}

[[gnu::noinline]] void give_up() {
  if (world_rank() == 1) MPI_Abort(MPI_COMM_WORLD, 3);
  barrier();
  std::puts("not aborted");
}

// As libgfortran asks where it was built before glibc 2.33. It would seek in a file, over other ranks'
// output.
void old_status() {
  struct stat status {};
  const auto ask = reinterpret_cast<int (*)(int, int, struct stat*)>(dlsym(RTLD_DEFAULT, "__fxstat64"));
  CHECK(ask(1, STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode));
}

// From glibc 2.40 on, the list of open files has links in both directions.
void reopened_errors() {
  FILE* other = world_rank() == 0 ? std::fopen("/dev/null", "w") : nullptr;
  barrier();
  CHECK(std::freopen(("errors." + std::to_string(world_rank())).c_str(), "w", stderr));
  barrier();
  std::fprintf(stderr, "of %d", world_rank());
  CHECK(std::fflush(nullptr) == 0 && (!other || std::fclose(other) == 0));
}

// As many as the case "stack" of timers.c has.
void barriers() {
  barrier();
  barrier();
  std::printf("%d has passed\n", world_rank());
}

// What a wrapper may have set apart for this rank.
void surroundings() {
  std::string input(64, '\0');
  input.resize(std::max<ssize_t>(read(STDIN_FILENO, input.data(), input.size()), 0));
  char folder[4096];
  std::printf("%d: %s %s %s %s\n", world_rank(), arguments[2], getenv("MARK") ? getenv("MARK") : "unset",
              std::strrchr(getcwd(folder, sizeof folder), '/') + 1, input.c_str());
}

}  // namespace

int main(int count, char** words, char** environment) {
  const std::map<std::string, void (*)()> cases = {
      {"raw-clocks", raw_clocks},    {"deep", deep_binding},      {"cpu-clocks", cpu_clocks},
      {"stack", stack_bounds},       {"memory", memory_figures},  {"children", children},
      {"variables", variables},      {"entropy", entropy},        {"abort", give_up},
      {"old-status", old_status},    {"reopen", reopened_errors}, {"barriers", barriers},
      {"surroundings", surroundings}};
  arguments = words;
  third_argument = environment;
  MPI_Init(&count, &words);
  cases.at(arguments[1])();
  MPI_Finalize();
}
