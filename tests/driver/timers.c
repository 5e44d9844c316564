// Each rank's timers and signals. Every case expects times of MPI_Wtime, within the margin of its second
// argument.
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/check.h"

static volatile sig_atomic_t rings, value_of_ring;
static char* volatile frame_of_handler;
static volatile long turns;
static sigjmp_buf way_out;
static double began, margin;

static void count_ring(int signal, siginfo_t* details, void* context) {
  (void)signal, (void)context;
  ++rings;
  value_of_ring = details->si_value.sival_int;
  frame_of_handler = __builtin_frame_address(0);
}

static void jump_out(int signal) { siglongjmp(way_out, signal); }

static void handle(int signal, int flags) {
  CHECK(sigaction(signal, &(struct sigaction){.sa_sigaction = count_ring, .sa_flags = SA_SIGINFO | flags},
                  NULL) == 0);
}

static struct timespec span(double seconds) {
  return (struct timespec){(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
}

static void arm(int which, double first, double interval) {
  const struct itimerval timer = {{0, (long)(interval * 1e6)}, {0, (long)(first * 1e6)}};
  CHECK(setitimer(which, &timer, NULL) == 0);
}

static void expect_at(double seconds) { CHECK_NEAR(MPI_Wtime() - began, seconds, margin); }

static sigset_t block(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_BLOCK, &only, NULL);
  return only;
}

// Each rank has another, so a signal that strikes the wrong one shows.
static double delay(void) { return 0.2 * (world_rank() + 1); }

static void cut_sleep(void) {
  handle(SIGALRM, SA_RESTART);
  arm(ITIMER_REAL, delay(), 0);
  struct timespec left;
  CHECK(nanosleep(&(struct timespec){3, 0}, &left) == -1 && errno == EINTR && rings == 1);
  expect_at(delay());
  CHECK_NEAR((double)left.tv_sec + 1e-9 * (double)left.tv_nsec, 3 - delay(), margin);
  CHECK(alarm(100) == 0 && alarm(0) == 100);
}

static void posix_timer(void) {
  handle(SIGUSR1, 0);
  timer_t id;
  struct sigevent event = {
      .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_int = 40 + world_rank()};
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &id) == 0);
  CHECK(timer_settime(id, 0, &(struct itimerspec){span(0.1), span(delay())}, NULL) == 0);
  while (rings < 3) pause();
  expect_at(delay() + 0.2);
  CHECK(value_of_ring == 40 + world_rank() && timer_delete(id) == 0);
}

static void timer_descriptor(void) {
  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  CHECK(timerfd_settime(timer, 0, &(struct itimerspec){{0, 0}, span(delay())}, NULL) == 0);
  CHECK(poll(&(struct pollfd){timer, POLLIN, 0}, 1, 50) == 0);
  uint64_t count = 0;
  CHECK(read(timer, &count, sizeof count) == sizeof count && count == 1);
  expect_at(delay());
}

static void cut_read(void) {
  int ends[2];
  char byte;
  CHECK(pipe(ends) == 0);
  handle(SIGALRM, 0);
  arm(ITIMER_REAL, delay(), 0);
  CHECK(read(ends[0], &byte, 1) == -1 && errno == EINTR);
  expect_at(delay());
}

static void blocked_signal(void) {
  const sigset_t only = block(SIGALRM);
  arm(ITIMER_REAL, delay(), 0);
  const struct timespec timeout = span(0.05);
  CHECK(sigtimedwait(&only, NULL, &timeout) == -1 && errno == EAGAIN);
  int signal = 0;
  CHECK(sigwait(&only, &signal) == 0 && signal == SIGALRM);
  expect_at(delay());
}

static void spin_on_flag(void) {
  handle(SIGALRM, 0);
  arm(ITIMER_REAL, delay(), 0);
  while (rings == 0) continue;
  expect_at(delay());
}

static void poll_mpi(void) {
  handle(SIGALRM, 0);
  arm(ITIMER_REAL, delay(), 0);
  for (int found = 0; rings == 0;) MPI_Iprobe(MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  expect_at(delay());
}

static void leave_computation(void) {
  signal(SIGALRM, jump_out);
  arm(ITIMER_REAL, delay(), 0);
  if (sigsetjmp(way_out, 1) == 0)
    while (1) ++turns;
  expect_at(delay());
}

static void cpu_timer(void) {
  handle(SIGVTALRM, 0);
  arm(ITIMER_VIRTUAL, 0.05, 0);
  CHECK(usleep(300000) == 0 && rings == 0);
  while (rings == 0) ++turns;
  CHECK(MPI_Wtime() - began > 0.34);
}

static void signal_from_rank(void) {
  handle(SIGUSR2, 0);
  block(SIGUSR2);
  int waiter = getpid();
  MPI_Bcast(&waiter, 1, MPI_INT, 1, MPI_COMM_WORLD);
  if (world_rank() == 0) CHECK(usleep(300000) == 0 && kill(waiter, SIGUSR2) == 0);
  sigset_t none;
  sigemptyset(&none);
  if (world_rank() == 1) CHECK(sigsuspend(&none) == -1 && rings == 1);
  expect_at(0.3);
}

static void signal_stack(void) {
  enum { kBytes = 1 << 17 };
  char* stack = malloc(kBytes);
  CHECK(sigaltstack(&(stack_t){stack, 0, kBytes}, NULL) == 0);
  handle(SIGUSR1, SA_ONSTACK);
  MPI_Barrier(MPI_COMM_WORLD);
  raise(SIGUSR1);
  CHECK(frame_of_handler > stack && frame_of_handler < stack + kBytes);
  stack_t former;
  CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &former) == 0 && former.ss_sp == stack);
  free(stack);
}

static void unhandled(void) {
  if (world_rank() == 1) alarm(2);
  sleep(10);
}

static void stuck_in_mpi(void) {
  handle(SIGALRM, SA_RESTART);
  arm(ITIMER_REAL, 0.001, 0.001);
  MPI_Recv(NULL, 0, MPI_INT, 1 - world_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int count, char** arguments) {
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {{"sleep", cut_sleep},       {"posix", posix_timer},      {"descriptor", timer_descriptor},
               {"read", cut_read},         {"blocked", blocked_signal}, {"spin", spin_on_flag},
               {"poll", poll_mpi},         {"jump", leave_computation}, {"cpu", cpu_timer},
               {"kill", signal_from_rank}, {"stack", signal_stack},     {"unhandled", unhandled},
               {"stuck", stuck_in_mpi}};
  MPI_Init(&count, &arguments);
  CHECK(count == 3);
  margin = atof(arguments[2]);
  MPI_Barrier(MPI_COMM_WORLD);
  began = MPI_Wtime();
  size_t chosen = 0;
  while (strcmp(cases[chosen].name, arguments[1]) != 0) CHECK(++chosen < sizeof cases / sizeof *cases);
  cases[chosen].run();
  MPI_Finalize();
}
