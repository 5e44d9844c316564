// What libc and the processor keep for a process. The first argument names the case. Wherever a rank could
// notice another's state, a barrier lets the others run.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fenv.h>
#include <getopt.h>
#include <limits.h>
#include <locale.h>
#include <netdb.h>
#include <pthread.h>
#include <pwd.h>
#include <search.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/check.h"

int __cxa_thread_atexit_impl(void (*function)(void*), void* argument, void* object);
extern void* __dso_handle;

static int rank;
static char digit[2];
static char** words;

static void others_run(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
}

static int same(const char* a, const char* b) { return a && strcmp(a, b) == 0; }

// The driver compares this with what the real libc prints under mpiexec.
static void generators(void) {
  static char table[64];
  unsigned short parameters[7] = {1, 2, 3, 5 + rank, 6, 7, 8};
  unsigned short own[3] = {4, 5, 6};
  char* usual = NULL;
  for (int step = 0; step < 6; ++step) {
    if (step == 1) srand(rank + 2), srand48(rank);
    if (step == 2) usual = initstate(rank + 9, table, sizeof table), lcong48(parameters);
    if (step == 3) CHECK(setstate(usual) == table);
    if (step == 4) printf("%d seed %d\n", rank, seed48(own)[1]), srandom(77);
    others_run();
    printf("%d %d %d %ld %a %ld %ld", rank, step, rand(), random(), drand48(), lrand48(), mrand48());
    printf(" %a %ld %ld\n", erand48(own), nrand48(own), jrand48(own));
  }
}

// Likewise. Each rank starts at another place, so that no two are in the same state.
static void options(void) {
  int flag = 0;
  const struct option table[] = {
      {"flag", no_argument, &flag, 1}, {"size", required_argument, NULL, 's'}, {0}};
  for (int parser = 0; parser < 3; ++parser) {
    char* line[] = {"p",      "-cab",  "one",    "-abc", "-s", "4", "two",
                    "--flag", "-xbs5", "--si=6", "--",   "-a", NULL};
    opterr = 0;
    optind = 1 + rank;
    for (int letter = 0; letter != -1;) {
      flag = 0;
      letter = parser == 0   ? getopt(12, line, "abcs:")
               : parser == 1 ? getopt_long(12, line, "abcs:", table, NULL)
                             : getopt_long_only(12, line, "abcs:", table, NULL);
      others_run();
      printf("%d %d: %d %d %d %s %d\n", rank, parser, letter, optind, optopt, optarg ? optarg : "-", flag);
      // The ranks make different numbers of calls, but must pass the same number of barriers.
      int done = letter == -1, all_done = 0;
      do MPI_Allreduce(&done, &all_done, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
      while (done && !all_done && (others_run(), 1));
    }
    for (int i = 0; i < 12; ++i) printf("%d %d word %d %s\n", rank, parser, i, line[i]);
  }
}

static void arguments(void) {
  CHECK(same(words[0], "--help") && same(words[1], "-np") && same(words[2], ""));
  CHECK(same(words[3], "a  b\n\xc3\xa9") && !words[4]);
  words[0][0] = digit[0];
  others_run();
  CHECK(words[0][0] == digit[0]);
}

static void statics(void) {
  char text[] = {'a', ' ', digit[0], 0};
  strtok(text, " ");
  const time_t day = (time_t)86400 * rank;
  const struct tm* calendar = gmtime(&day);
  const char* date = asctime(calendar);
  const struct passwd* user = getpwuid(rank % 2);
  CHECK(hcreate(8) && hsearch((ENTRY){"key", digit}, ENTER)->data == digit);
  hsearch((ENTRY){digit, NULL}, ENTER);
  others_run();
  CHECK(same(strtok(NULL, " "), digit));
  CHECK(calendar->tm_mday == 1 + rank && date[9] == '1' + rank);
  CHECK(!user || user->pw_uid == (uid_t)rank % 2);
  hdestroy();
}

static void environment(void) {
  char zone[] = {'A', 'B', 'C', '-', digit[0], 0};
  if (rank == 0) CHECK(unsetenv("PATH") == 0 && putenv("ONLY=zero") == 0);
  if (rank == 1) CHECK(clearenv() == 0);
  CHECK(setenv("MINE", digit, 1) == 0 && setenv("MINE", "no", 0) == 0 && setenv("A=", "", 1) == -1);
  setenv("TZ", zone, 1);
  tzset();
  others_run();
  CHECK(same(getenv("MINE"), digit) && !getenv("PATH") == (rank < 2) && !getenv("ONLY") == (rank != 0));
  if (rank == 1) CHECK(same(environ[0], "MINE=1") && !environ[2]);
  const time_t start = 0;
  struct tm calendar;
  CHECK(localtime_r(&start, &calendar)->tm_hour == rank);
  CHECK(WEXITSTATUS(system("exit $MINE")) == rank);
}

static void folders(void) {
  char before[PATH_MAX], after[PATH_MAX];
  CHECK(getcwd(before, sizeof before));
  if (rank != 0) CHECK(mkdir(digit, 0700) == 0 && chdir(digit) == 0);
  if (rank == 2) CHECK(rmdir("../2") == 0);
  umask(rank);
  others_run();
  CHECK(umask(0) == (mode_t)rank);
  if (rank == 0) CHECK(same(getcwd(after, sizeof after), before));
  if (rank == 1) CHECK(getcwd(after, sizeof after) && same(after + strlen(before), "/1"));
  if (rank == 2) CHECK(!fopen("file", "w"));
}

static void locales(void) {
  if (rank == 0) CHECK(setlocale(LC_CTYPE, "C.UTF-8"));
  if (rank == 1) CHECK(uselocale(newlocale(LC_ALL_MASK, "C.UTF-8", NULL)));
  others_run();
  CHECK(same(setlocale(LC_CTYPE, NULL), rank == 0 ? "C.UTF-8" : "C"));
  CHECK((MB_CUR_MAX > 1) == (rank < 2));
}

static void arithmetic(void) {
  const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TONEAREST};
  feclearexcept(FE_ALL_EXCEPT);
  fesetround(modes[rank]);
  if (rank == 0) feraiseexcept(FE_OVERFLOW);
  if (rank == 1) feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  others_run();
  volatile double one = 1, tiny = 1e-30;
  CHECK(fegetround() == modes[rank] && (one + tiny > 1) == (rank == 0) && (one - tiny < 1) == (rank == 1));
  CHECK(!!fetestexcept(FE_OVERFLOW) == (rank == 0) && !!fegetexcept() == (rank == 1));
}

static void error_number(void) {
  errno = 100 + rank;
  others_run();
  CHECK(errno == 100 + rank);
}

static void clock_after_rounding(void) {
  if (words[0]) fesetround(FE_UPWARD), feenableexcept(FE_ALL_EXCEPT);
  for (int i = 0; i < 100; ++i) others_run();
  fedisableexcept(FE_ALL_EXCEPT), fesetround(FE_TONEAREST);
  printf("%d %a\n", rank, MPI_Wtime());
}

static void identity(void) {
  int pids[3] = {0}, all[3], length = 0;
  pids[rank] = getpid();
  MPI_Allreduce(pids, all, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(all[rank] != all[(rank + 1) % 3] && kill(all[(rank + 1) % 3], 0) == 0);
  char host[256], processor[MPI_MAX_PROCESSOR_NAME];
  struct utsname names;
  MPI_Get_processor_name(processor, &length);
  CHECK(gethostname(host, sizeof host) == 0 && uname(&names) == 0);
  CHECK(same(host, processor) && same(names.nodename, processor));
  others_run();
}

static volatile sig_atomic_t caught;
static void count_one(int signal) { caught += signal == SIGUSR2; }
static void count_ten(int signal) { caught += 10 * (signal == SIGUSR2); }

static void signals(void) {
  void (*const handlers[])(int) = {count_one, count_ten, SIG_IGN};
  CHECK(signal(SIGUSR2, handlers[rank]) == SIG_DFL);
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR2);
  if (rank == 1) sigprocmask(SIG_BLOCK, &mask, NULL);
  others_run();
  raise(SIGUSR2);
  others_run();
  CHECK(caught == (rank == 0));
  sigprocmask(SIG_UNBLOCK, &mask, NULL);
  CHECK(caught == (rank == 0 ? 1 : rank == 1 ? 10 : 0));
  int target = getpid();
  MPI_Bcast(&target, 1, MPI_INT, 0, MPI_COMM_WORLD);
  others_run();
  if (rank == 2) kill(target, SIGUSR2);
  for (int seen = 0; seen != 2; MPI_Bcast(&seen, 1, MPI_INT, 0, MPI_COMM_WORLD)) others_run(), seen = caught;
  CHECK(signal(SIGUSR2, SIG_DFL) == handlers[rank]);
}

static int forks;
static void count_fork(void) { ++forks; }
static char large[8 << 20];

static void children(void) {
  FILE* file = fopen(digit, "w");
  fputs("once", file);
  pthread_atfork(count_fork, NULL, NULL);
  srand(rank + 5);
  const int first = rand(), parent = getpid();
  srand(rank + 5);
  others_run();
  fflush(file);
  volatile char* global = &large[sizeof large / 2];
  *global = 1;
  const pid_t child = fork();
  if (child == 0)
    exit(rand() == first && getppid() == parent && forks == 1 && (*global)++ == 1 ? 10 + rank : 1);
  others_run();
  int status = 0;
  CHECK(wait(&status) == child && WEXITSTATUS(status) == 10 + rank && *global == 1);
  CHECK(waitpid(-1, &status, WNOHANG) == -1 && errno == ECHILD);
  CHECK(ftell(file) == 4 && fclose(file) == 0);

  if (vfork() == 0) {  // NOLINT(bugprone-unsafe-functions)
    execlp("sh", "sh", "-c", "exit $0", digit, NULL);
    _exit(99);
  }
  others_run();
  CHECK(wait(&status) > 0 && WEXITSTATUS(status) == rank);
  CHECK(posix_spawnp(NULL, "sh", NULL, NULL, (char*[]){"sh", "-c", "exit $0", digit, NULL}, environ) == 0);
  FILE* output = popen("echo x", "r");
  others_run();
  char line[8];
  CHECK(same(fgets(line, sizeof line, output), "x\n") && pclose(output) == 0);
  CHECK(wait(&status) > 0 && WEXITSTATUS(status) == rank);
}

static void say(void* what) { printf("%d %s\n", rank, (char*)what), fflush(stdout); }
static void say_atexit(void) { say("atexit"); }
static void say_quick(void) { say("quick"); }
static void say_status(int status, void* what) { say(status == 0 ? what : "failed"); }
static int says_destructor;
__attribute__((destructor)) static void say_destructor(void) {
  if (says_destructor) say("destructor");
}

static void ending(void) {
  says_destructor = 1;
  __cxa_thread_atexit_impl(say, "thread_local", &__dso_handle);
  atexit(say_atexit);
  on_exit(say_status, "on_exit");
  at_quick_exit(say_quick);
  MPI_Finalize();
  if (rank == 0) exit(0);
  if (rank == 1) quick_exit(0);
  if (rank == 2) _exit(0);
  if (rank == 3) _Exit(0);
  errx(0, "leaving");
}

static void replace(void) { execlp("true", "true", NULL); }

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {{"generators", generators},
               {"options", options},
               {"arguments", arguments},
               {"statics", statics},
               {"environment", environment},
               {"folders", folders},
               {"locales", locales},
               {"arithmetic", arithmetic},
               {"errno", error_number},
               {"clock", clock_after_rounding},
               {"identity", identity},
               {"signals", signals},
               {"children", children},
               {"ending", ending},
               {"exec", replace}};
  CHECK(getopt(3, (char*[]){"p", "-n", "7", NULL}, "n:") == 'n' && same(optarg, "7") && optind == 3);
  MPI_Init(NULL, NULL);
  rank = world_rank();
  digit[0] = (char)('0' + rank);
  words = argv + 2;
  setvbuf(stdout, malloc(BUFSIZ), _IOLBF, BUFSIZ);
  for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; ++i) {
    if (!same(argv[1], cases[i].name)) continue;
    cases[i].run();
    return MPI_Finalize();
  }
  return 2;
}
