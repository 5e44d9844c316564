// Locks of every family, between ranks. Usage: locks PACE CASE [FAMILY...]
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/sem.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "meeting.h"

static Name path;
static int file, semaphore_set = -1;
static sem_t* semaphore;
static struct {
  pthread_mutex_t mutex;
  pthread_rwlock_t rwlock;
  pthread_spinlock_t spin;
  sem_t semaphore;
  atomic_int word;
} * shared;

static void make_name(void) { path = unique_name(""); }

static void make_file(void) {
  make_name();
  CHECK((file = open(path.text, O_RDWR | O_CREAT, 0600)) >= 0);
}

static void make_page(void) { shared = shared_page(); }

static void make_mutex_of(int type, int robustness) {
  make_page();
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_settype(&attributes, type);
  pthread_mutexattr_setrobust(&attributes, robustness);
  if (rank == 0) CHECK(pthread_mutex_init(&shared->mutex, &attributes) == 0);
}

static void make_mutex(void) { make_mutex_of(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED); }
static void make_recursive(void) { make_mutex_of(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED); }
static void make_checking(void) { make_mutex_of(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED); }
static void make_robust(void) { make_mutex_of(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST); }

static void make_rwlock(void) {
  make_page();
  pthread_rwlockattr_t attributes;
  pthread_rwlockattr_init(&attributes);
  pthread_rwlockattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  if (rank == 0) CHECK(pthread_rwlock_init(&shared->rwlock, &attributes) == 0);
}

static void make_spin(void) {
  make_page();
  if (rank == 0) CHECK(pthread_spin_init(&shared->spin, PTHREAD_PROCESS_SHARED) == 0);
}

static void make_semaphore(void) {
  make_page();
  semaphore = &shared->semaphore;
  if (rank == 0) CHECK(sem_init(semaphore, 1, 1) == 0);
}

static void make_named(void) {
  path = unique_name("/");
  CHECK((semaphore = sem_open(path.text, O_CREAT, 0600, 1)) != SEM_FAILED);
  barrier();
  if (rank == 0) CHECK(sem_unlink(path.text) == 0);
}

static void remove_set(void) {
  if (semaphore_set >= 0) semctl(semaphore_set, 0, IPC_RMID);
  semaphore_set = -1;
}

static void make_set(void) {
  CHECK((semaphore_set = semget(unique_number(), 1, IPC_CREAT | 0600)) >= 0);
  if (rank == 0) CHECK(semctl(semaphore_set, 0, SETVAL, 1) == 0);
}

static int set_range(int command, short type, off_t start, off_t length) {
  struct flock range = {.l_type = type, .l_start = start, .l_len = length};
  const int error = fcntl(file, command, &range) == 0 ? 0 : errno;
  return error;
}

// Each gives whether it has succeeded.
typedef enum { kTake, kTry, kGive } Step;

static int use_record(Step step) {
  return set_range(step == kTake ? F_SETLKW : F_SETLK, step == kGive ? F_UNLCK : F_WRLCK, 0, 0) == 0;
}

static int use_description(Step step) {
  return set_range(step == kTake ? F_OFD_SETLKW : F_OFD_SETLK, step == kGive ? F_UNLCK : F_WRLCK, 0, 0) == 0;
}

static int use_lockf(Step step) {
  return lockf(file, step == kTake ? F_LOCK : step == kTry ? F_TLOCK : F_ULOCK, 0) == 0;
}

static int use_flock(Step step) {
  return flock(file, step == kTake ? LOCK_EX : step == kTry ? LOCK_EX | LOCK_NB : LOCK_UN) == 0;
}

static int owner_died;

static int use_mutex(Step step) {
  if (step == kGive) return pthread_mutex_unlock(&shared->mutex) == 0;
  if (step == kTry) return pthread_mutex_trylock(&shared->mutex) == 0;
  const int error = pthread_mutex_lock(&shared->mutex);
  owner_died = error == EOWNERDEAD;
  return owner_died ? pthread_mutex_consistent(&shared->mutex) == 0 : error == 0;
}

static int use_rwlock(Step step) {
  if (step == kGive) return pthread_rwlock_unlock(&shared->rwlock) == 0;
  if (step == kTry) return pthread_rwlock_trywrlock(&shared->rwlock) == 0;
  return pthread_rwlock_wrlock(&shared->rwlock) == 0;
}

static int use_spin(Step step) {
  if (step == kGive) return pthread_spin_unlock(&shared->spin) == 0;
  if (step == kTry) return pthread_spin_trylock(&shared->spin) == 0;
  return pthread_spin_lock(&shared->spin) == 0;
}

static int use_semaphore(Step step) {
  if (step == kGive) return sem_post(semaphore) == 0;
  if (step == kTry) return sem_trywait(semaphore) == 0;
  return sem_wait(semaphore) == 0;
}

static int use_set(Step step) {
  struct sembuf operation = {0, step == kGive ? 1 : -1, step == kTry ? SEM_UNDO | IPC_NOWAIT : SEM_UNDO};
  return semop(semaphore_set, &operation, 1) == 0;
}

static int use_futex(Step step) {
  if (step == kGive) {
    shared->word = 0;
    return syscall(SYS_futex, &shared->word, FUTEX_WAKE, 1) >= 0;
  }
  while (atomic_exchange(&shared->word, 1) != 0) {
    if (step == kTry) return 0;
    syscall(SYS_futex, &shared->word, FUTEX_WAIT, 1, NULL);
  }
  return 1;
}

static int use_atomic(Step step) {
  if (step == kGive) return atomic_exchange(&shared->word, 0);
  while (atomic_exchange(&shared->word, 1) != 0)
    if (step == kTry) return 0;
  return 1;
}

static int use_folder(Step step) {
  if (step == kGive) return rmdir(path.text) == 0;
  while (mkdir(path.text, 0700) != 0)
    if (step == kTry) return 0;
  return 1;
}

static int use_exclusive(Step step) {
  if (step == kGive) return unlink(path.text) == 0;
  while ((file = open(path.text, O_WRONLY | O_CREAT | O_EXCL, 0600)) < 0)
    if (step == kTry) return 0;
  return close(file) == 0;
}

typedef struct {
  const char* name;
  void (*make)(void);
  int (*use)(Step);
  int polls;
} Family;

static const Family kFamilies[] = {
    {"record", make_file, use_record, 0},
    {"lockf", make_file, use_lockf, 0},
    {"description", make_file, use_description, 0},
    {"flock", make_file, use_flock, 0},
    {"mutex", make_mutex, use_mutex, 0},
    {"recursive", make_recursive, use_mutex, 0},
    {"checking", make_checking, use_mutex, 0},
    {"robust", make_robust, use_mutex, 0},
    {"rwlock", make_rwlock, use_rwlock, 0},
    {"spin", make_spin, use_spin, 0},
    {"semaphore", make_semaphore, use_semaphore, 0},
    {"named", make_named, use_semaphore, 0},
    {"system-v", make_set, use_set, 0},
    {"futex", make_page, use_futex, 0},
    {"atomic", make_page, use_atomic, 1},
    {"folder", make_name, use_folder, 1},
    {"exclusive", make_name, use_exclusive, 1},
};

typedef struct {
  double taken, given;
} Turn;

static int by_start(const void* left, const void* right) {
  const double gap = ((const Turn*)left)->taken - ((const Turn*)right)->taken;
  return (gap > 0) - (gap < 0);
}

// Each rank works once with the lock. The turns must follow each other, with no overlap and no gap.
static void take_turns(const Family* family, Step step) {
  barrier();
  const double began = now();
  while (!family->use(step)) CHECK(step == kTry);
  Turn own = {.taken = now()};
  work();
  own.given = now();
  CHECK(family->use(kGive));

  Turn* turns = calloc(size, sizeof own);
  MPI_Gather(&own, 2, MPI_DOUBLE, turns, 2, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    const int polls = family->polls || step == kTry;
    qsort(turns, size, sizeof own, by_start);
    for (int i = 1; i < size; ++i)
      CHECK_END(turns[i].taken, turns[i - 1].given, polls * (turns[i].taken - began));
    if (pace == kSleep)
      CHECK_NEAR(turns[size - 1].given - began, size * work_time, size * (polls ? 2e-3 : 2e-5));
    remove_set();
  }
  free(turns);
}

static void queue(const Family* family) { take_turns(family, kTake); }
static void keep_trying(const Family* family) { take_turns(family, kTry); }

static void hold_on_rank_1(const Family* family) {
  barrier();
  if (rank == 1) CHECK(family->use(kTake));
  barrier();
}

static void end_with_lock(const Family* family) {
  hold_on_rank_1(family);
  double began = host_clock();
  MPI_Bcast(&began, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD);
  if (rank == 0) CHECK(!family->use(kTry));
  MPI_Finalize();
  if (rank == 1) work();
  if (rank == 0) {
    CHECK(family->use(kTake));
    remove_set();
    CHECK_END(host_clock(), began + work_time, 0.01);
    CHECK(owner_died == (family->make == make_robust));
    CHECK(family->use == use_set || family->use(kGive));
  }
  exit(0);
}

static void wait_in_vain(const Family* family, Step step) {
  hold_on_rank_1(family);
  if (rank == 0) {
    // The run will not get to remove it.
    if (semaphore_set >= 0) CHECK(printf("%d\n", semaphore_set) > 0 && fflush(stdout) == 0);
    while (!family->use(step)) CHECK(step == kTry);
  }
  barrier();
}

static void deadlock(const Family* family) { wait_in_vain(family, kTake); }
static void try_for_ever(const Family* family) { wait_in_vain(family, kTry); }

static struct flock lock_in_the_way(short type, off_t start, off_t length) {
  struct flock range = {.l_type = type, .l_start = start, .l_len = length};
  CHECK(fcntl(file, F_GETLK, &range) == 0);
  return range;
}

static void ranges(const Family* unused) {
  (void)unused;
  int holder = getpid();
  MPI_Bcast(&holder, 1, MPI_INT, 1, MPI_COMM_WORLD);
  if (rank == 1) {
    CHECK(set_range(F_SETLK, F_WRLCK, 10, 30) == 0 && set_range(F_SETLK, F_UNLCK, 20, 10) == 0);
    CHECK(set_range(F_SETLK, F_RDLCK, 50, 10) == 0);
    CHECK(lock_in_the_way(F_WRLCK, 0, 0).l_type == F_UNLCK);
  }
  barrier();
  if (rank == 0) {
    const struct flock found = lock_in_the_way(F_RDLCK, 25, 10);
    CHECK(found.l_type == F_WRLCK && found.l_start == 30 && found.l_len == 10 && found.l_pid == holder);
    CHECK(set_range(F_SETLK, F_RDLCK, 19, 1) == EAGAIN && set_range(F_OFD_SETLK, F_RDLCK, 19, 1) == EAGAIN);
    CHECK(set_range(F_SETLK, F_WRLCK, 20, 10) == 0);
    CHECK(set_range(F_SETLK, F_RDLCK, 50, 10) == 0 && set_range(F_SETLK, F_WRLCK, 50, 10) == EAGAIN);
    CHECK(lock_in_the_way(F_WRLCK, 50, 10).l_pid == holder);
    CHECK(lseek(file, 10, SEEK_SET) == 10 && lockf(file, F_TEST, 1) == -1 && lockf(file, F_TEST, -5) == 0);
    CHECK(lseek(file, 50, SEEK_SET) == 50 && lockf(file, F_TEST, 1) == 0);
    CHECK(set_range(F_SETLK, F_WRLCK, -1, 1) == EINVAL);
    CHECK(flock(file, LOCK_EX | LOCK_NB) == 0);
  }
  barrier();
}

// A record lock goes with any descriptor of its file, and the others with the last of their own.
static void close_to_release(const Family* family) {
  const int is_record = family->use == use_record || family->use == use_lockf;
  hold_on_rank_1(family);
  double closed = 0;
  if (rank == 1) {
    const int copy = dup(file);
    if (!is_record) CHECK(close(file) == 0);
    work();
    closed = now();
    CHECK(close(copy) == 0);
    work();
  }
  if (rank == 0) CHECK(family->use(kTake));
  const double taken = now();
  MPI_Bcast(&closed, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD);
  if (rank == 0) CHECK_END(taken, closed, 0);
}

// Each rank holds a byte and wants the next one's. Only the last to ask is refused.
static void cycle(const Family* unused) {
  (void)unused;
  CHECK(set_range(F_SETLK, F_WRLCK, rank, 1) == 0);
  barrier();
  const int error = set_range(F_SETLKW, F_WRLCK, (rank + 1) % size, 1);
  CHECK((error == 0 || error == EDEADLK) && close(file) == 0);
  int refused = error == EDEADLK;
  MPI_Allreduce(MPI_IN_PLACE, &refused, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(refused == 1);
}

static void ownership(const Family* family) {
  const int is_recursive = family->make == make_recursive;
  hold_on_rank_1(family);
  if (rank == 1) CHECK(pthread_mutex_lock(&shared->mutex) == (is_recursive ? 0 : EDEADLK));
  if (rank == 1 && is_recursive) CHECK(family->use(kGive));
  barrier();
  if (rank == 0) CHECK(pthread_mutex_unlock(&shared->mutex) == EPERM && !family->use(kTry));
  barrier();
  if (rank == 1) CHECK(family->use(kGive));
  barrier();
  if (rank == 0) CHECK(family->use(kTry) && family->use(kGive));
}

// All wait for one writer, and then hold the lock together.
static void readers(const Family* family) {
  hold_on_rank_1(family);
  const double began = now();
  if (rank == 1) {
    work();
    CHECK(family->use(kGive));
  }
  if (family->use == use_rwlock) CHECK(pthread_rwlock_rdlock(&shared->rwlock) == 0);
  if (family->use == use_flock) CHECK(flock(file, LOCK_SH) == 0);
  if (family->use == use_record) CHECK(set_range(F_SETLKW, F_RDLCK, 0, 0) == 0);
  if (pace == kSleep) CHECK_NEAR(now() - began, work_time, 2e-5);
  barrier();
  if (rank == 0) CHECK(!family->use(kTry));
  barrier();
}

static void time_out(const Family* family) {
  hold_on_rank_1(family);
  if (rank == 0) {
    const double began = now();
    const struct timespec end = deadline_in(work_time), span = {0, (long)(1e9 * work_time)};
    struct sembuf take = {0, -1, 0};
    if (family->use == use_mutex) CHECK(pthread_mutex_timedlock(&shared->mutex, &end) == ETIMEDOUT);
    if (family->use == use_rwlock) CHECK(pthread_rwlock_timedrdlock(&shared->rwlock, &end) == ETIMEDOUT);
    if (family->use == use_semaphore) CHECK(sem_timedwait(semaphore, &end) == -1 && errno == ETIMEDOUT);
    if (family->use == use_set) CHECK(semtimedop(semaphore_set, &take, 1, &span) == -1 && errno == EAGAIN);
    if (family->use == use_futex)
      CHECK(syscall(SYS_futex, &shared->word, FUTEX_WAIT, 1, &span) == -1 && errno == ETIMEDOUT);
    CHECK_END(now(), began + work_time, 0);
    remove_set();
  }
  barrier();
}

static const struct {
  const char* name;
  void (*run)(const Family*);
} kCases[] = {{"queue", queue},         {"try", keep_trying},           {"end", end_with_lock},
              {"deadlock", deadlock},   {"try-for-ever", try_for_ever}, {"ranges", ranges},
              {"cycle", cycle},         {"close", close_to_release},    {"readers", readers},
              {"ownership", ownership}, {"timeout", time_out}};

int main(int argc, char** argv) {
  start(&argc, &argv);
  for (int i = 3; i < argc; ++i) {
    size_t test = 0, family = 0;
    while (strcmp(kCases[test].name, argv[2]) != 0) CHECK(++test < COUNT(kCases));
    while (strcmp(kFamilies[family].name, argv[i]) != 0) CHECK(++family < COUNT(kFamilies));
    kFamilies[family].make();
    kCases[test].run(&kFamilies[family]);
  }
  MPI_Finalize();
}
