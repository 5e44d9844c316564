// Splits the time between MPI calls into work, which a faster core shortens; sleep, which nothing does; and
// waiting, which the replay works out for itself.
//
// Polling is the hard part: how long a loop spins depends on the network, so it must not be recorded, but
// programs also poll between slices of real work. So after a fruitless poll, only a gap of some length is
// work. The rest is held back: it was waiting if a poll then succeeds, and is kept as sleep if the program
// gives up and makes another call.
#include <pthread.h>
#include <sys/resource.h>
#include <time.h>

#include "replay/record/recorder.h"

// A real machine adds interrupts and system calls to the loop's own instructions.
static const double kShortestEmulatedWork = 1e-6, kShortestRealWork = 1e-5;
// Going to sleep and waking up take CPU time too.
static const double kShortestWorkBesideSleep = 1e-4;
// The CPU clock takes a system call to read, so it is read no more often than this.
static const double kCheckInterval = 2e-5;

struct clock {
  struct emu_reading now, mark;
  double work, sleep, surcharge, traffic;  // since the last action
  bool polling;
  double held_back, last_poll;
  struct call call;

  // Of a real run.
  pthread_t thread;
  time_t origin;
  double checked_at, off_core, preempted;
  long voluntary_switches;
};

static struct clock* state;

static double read_seconds(clockid_t which, time_t origin) {
  struct timespec time;
  clock_gettime(which, &time);
  return (double)(time.tv_sec - origin) + 1e-9 * (double)time.tv_nsec;
}

// Time off the core is sleep if the rank asked for it. Otherwise it went to another process and is left out,
// so that a run may be recorded on fewer cores than it has ranks.
static void read_real_clock(void) {
  const double now = read_seconds(CLOCK_MONOTONIC, state->origin);
  if (now - state->checked_at >= kCheckInterval) {
    const double off_core = now - read_seconds(CLOCK_THREAD_CPUTIME_ID, 0);
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    *(usage.ru_nvcsw != state->voluntary_switches ? &state->now.slept : &state->preempted) +=
        off_core - state->off_core;
    state->voluntary_switches = usage.ru_nvcsw;
    state->off_core = off_core;
    state->checked_at = now;
  }
  state->now.elapsed = now - state->preempted;
}

static void stop_clock(void) { emulator ? emulator->stop_clock(&state->now) : read_real_clock(); }

static double positive(double value) { return value > 0 ? value : 0; }

size_t size_of_clock(void) { return sizeof(struct clock); }

// An emulated rank's clock started at 0. A real one has no time before the end of MPI_Init.
void start_clock(struct clock* zeroed) {
  state = zeroed;
  if (emulator) {
    stop_clock();
    state->sleep = state->now.slept;
    state->work = positive(state->now.elapsed - state->now.slept);
    state->surcharge = state->now.surcharge;
    state->traffic = state->now.traffic;
  } else {
    state->thread = pthread_self();
    state->origin = (time_t)read_seconds(CLOCK_MONOTONIC, 0) - 1;
  }
}

void before_call(struct call call) {
  if (!state)
    stop_recording(
        "%s is called, but the recorder saw no MPI_Init.\n"
        "Initialize MPI with MPI_Init or MPI_Init_thread, and link with no other PMPI tool.",
        call.function);
  if (!emulator && !pthread_equal(state->thread, pthread_self()))
    stop_recording("%s is called from a second thread.\nOnly a rank's main thread may communicate.",
                   call.function);
  stop_clock();
  state->call = call;
  const double slept = positive(state->now.slept - state->mark.slept);
  const double busy = positive(state->now.elapsed - state->mark.elapsed - slept);
  state->surcharge += state->now.surcharge - state->mark.surcharge;
  state->traffic += state->now.traffic - state->mark.traffic;
  state->mark = state->now;
  if (!state->polling) {
    state->work += busy;
    state->sleep += slept;
    return;
  }
  const double shortest = emulator ? kShortestEmulatedWork : kShortestRealWork;
  if (busy < (slept > 0 ? kShortestWorkBesideSleep : shortest)) {
    state->held_back += busy + slept;
    return;
  }
  // A poll between two slices of work is part of it.
  const double poll = state->last_poll < kShortestEmulatedWork ? state->last_poll : 0;
  state->work += busy + poll;
  state->held_back += slept - poll;
}

struct call current_call(void) {
  return state->call;
}

void resume_clock(void) {
  if (emulator) emulator->restart_clock();
}

void after_call(const char* function, int result) {
  stop_clock();
  if (result != MPI_SUCCESS)
    stop_recording("%s returned an error, so what it sent is unknown.\nRecord a run in which no call fails.",
                   function);
}

int leave_call(void) {
  if (!emulator) {
    read_real_clock();
    state->now.elapsed = read_seconds(CLOCK_MONOTONIC, state->origin) - state->preempted;
  }
  state->mark = state->now;
  resume_clock();
  return MPI_SUCCESS;
}

int poll_failed(void) {
  state->polling = true;
  state->last_poll = positive(state->now.elapsed - state->mark.elapsed);
  state->held_back += state->last_poll;
  return leave_call();
}

void poll_succeeded(void) { state->held_back = 0; }

void put_time_since_last_action(void) {
  // Below this lies the rounding of the subtractions above.
  const double noise = 1e-15 * state->now.elapsed;
  const double sleep = state->sleep + state->held_back;
  const double speed = emulator ? emulator->relative_speed() : 1;
  if (writes_lesson) {
    put_lesson_prefix(positive(state->work - state->surcharge) * speed, state->traffic, positive(sleep));
  } else {
    if (state->work > noise) put_duration("compute", state->work * speed);
    if (sleep > noise) put_duration("sleep", sleep);
  }
  state->work = state->sleep = state->held_back = state->surcharge = state->traffic = 0;
  state->polling = false;
}
