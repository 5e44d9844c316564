#include "skeleton.h"

#include <ctype.h>
#include <getopt.h>
#include <malloc.h>
#include <math.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { kLargestNumber = 100000000, kMostOptions = 8, kBillion = 1000000000 };

static const char* program;
static bool emulated;

int world_rank(void) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int world_size(void) {
  int size;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

static void complain(const char* format, va_list arguments) {
  fprintf(stderr, "%s: ", program);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
}

void usage_error(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (world_rank() == 0) complain(format, arguments);
  va_end(arguments);
  MPI_Finalize();
  exit(2);
}

// For trouble that only this rank may see.
__attribute__((noreturn, format(printf, 2, 3))) static void abort_run(int status, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  complain(format, arguments);
  va_end(arguments);
  MPI_Abort(MPI_COMM_WORLD, status);
  exit(status);
}

static void read_value(const struct option_spec* option, const char* value) {
  if (option->count == 0) *option->numbers = 1;
  const char* next = value;
  for (int i = 0; i < option->count; ++i) {
    char* end = NULL;
    const long number = isdigit((unsigned char)*next) ? strtol(next, &end, 10) : 0;
    if (number < 1 || number > kLargestNumber || *end != (i + 1 < option->count ? 'x' : '\0'))
      usage_error("cannot read '%s'; numbers are whole, from 1 to %d. Write\n  --%s %s", value,
                  kLargestNumber, option->name, option->help);
    option->numbers[i] = (int)number;
    next = end + 1;
  }
}

static void show_help(const struct option_spec* options) {
  if (world_rank() == 0) {
    printf("Usage: %s [options]\n", program);
    for (; options->name; ++options) printf("  --%s %s\n", options->name, options->help);
  }
  MPI_Finalize();
  exit(0);
}

// Not inlined, so that its table is off the stack by the time that a million ranks wait on theirs.
__attribute__((noinline)) static void read_options(int argc, char** argv, const struct option_spec* options) {
  struct option known[kMostOptions + 2] = {{"help", no_argument, NULL, 'h'}};
  for (int i = 0; options[i].name; ++i)
    known[i + 1] = (struct option){options[i].name, options[i].count > 0, NULL, i + 2};
  for (int found, at = 1; (found = getopt_long(argc, argv, "+:h", known, NULL)) != -1; at = optind) {
    if (found == 'h') show_help(options);
    if (found == ':') usage_error("%s needs a value. See --help.", argv[at]);
    if (found == '?') usage_error("%s is not an option. See --help.", argv[at]);
    read_value(&options[found - 2], optarg);
  }
  if (optind < argc) usage_error("%s is not an option. See --help.", argv[optind]);
}

void start(int argc, char** argv, const struct option_spec* options) {
  MPI_Init(&argc, &argv);
  program = strrchr(argv[0], '/') ? strrchr(argv[0], '/') + 1 : argv[0];
  read_options(argc, argv, options);

  char* library = malloc(MPI_MAX_LIBRARY_VERSION_STRING);
  int length;
  MPI_Get_library_version(library, &length);
  emulated = strstr(library, "emurun") != NULL;
  free(library);
}

void arrange(int processes[2], int most_x, int most_y) {
  const int ranks = world_size();
  if (processes[X] == 0) {
    for (int few = (int)sqrt(ranks); few > 0 && processes[X] == 0; --few) {
      if (ranks % few != 0) continue;
      const int many = ranks / few;
      if (many <= most_x && few <= most_y) processes[X] = many, processes[Y] = few;
      if (few <= most_x && many <= most_y) processes[X] = few, processes[Y] = many;
    }
    if (processes[X] == 0)
      usage_error(
          "every rank needs a point of the grid, so %d must be a product of at most %d by at most %d.\n"
          "Use another number of ranks, or a larger --grid.",
          ranks, most_x, most_y);
  }
  if ((int64_t)processes[X] * processes[Y] != ranks)
    usage_error("--processes %dx%d does not make %d ranks. Change one or the other.", processes[X],
                processes[Y], ranks);
  if (processes[X] > most_x || processes[Y] > most_y)
    usage_error("--processes %dx%d leaves ranks without a point of the grid. Use at most %dx%d.",
                processes[X], processes[Y], most_x, most_y);
}

struct part part_of(int points, int parts, int index) {
  const int size = points / parts, larger = points % parts;
  return (struct part){index * size + (index < larger ? index : larger), size + (index < larger)};
}

// MPI moves nothing into folded memory.
static bool is_folded(double* buffer) {
  const char one = 1;
  int position = 0;
  *buffer = 0;
  MPI_Pack(&one, 1, MPI_CHAR, buffer, sizeof *buffer, &position, MPI_COMM_WORLD);
  return *buffer == 0;
}

static int ranks_in_this_memory(void) {
  if (emulated) return world_size();
  MPI_Comm host;
  int size;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_size(host, &size);
  MPI_Comm_free(&host);
  return size;
}

double* allocate(double count, bool checked) {
  const double bytes = count * sizeof(double);
  const double needed = bytes * ranks_in_this_memory();
  const double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  // MALLOC_PERTURB_, which test runners set, would fill the buffer before we know whether it fits.
  mallopt(M_PERTURB, 0);
  double* buffer = bytes < (double)PTRDIFF_MAX ? malloc((size_t)bytes) : NULL;
  const bool folded = buffer && is_folded(buffer);
  const bool fits = folded || needed <= installed / 2;
  if (folded && checked) usage_error("--check needs real data. Drop --fold-above, and use a small --grid.");
  if (!fits && emulated)
    usage_error(
        "the buffers would take %.1f GB of this host's %.1f GB.\n"
        "Fold them with `emurun --fold-above 16KiB`, or use a smaller --grid.",
        needed / 1e9, installed / 1e9);
  if (!fits || !buffer)
    abort_run(2, "no room for %.1f GB of buffers on this host. Use more hosts, or a smaller --grid.",
              needed / 1e9);
  return buffer;
}

double value_at(const int grid[3], int x, int y, int z) { return ((double)x * grid[Y] + y) * grid[Z] + z; }

void expect(double found, double expected) {
  if (found != expected) abort_run(1, "rank %d holds %.0f in place of %.0f.", world_rank(), found, expected);
}

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * kBillion + now.tv_nsec;
}

// Ranks leave a barrier at different times, and it has as many messages as an allreduce. Emulated hosts have
// one clock, so they can do better and fix a time. The broadcast takes about as long as the reduction.
static void wait_for_appointment(void) {
  const int64_t arrived = nanoseconds();
  int64_t earliest = 0;
  MPI_Reduce(&arrived, &earliest, 1, MPI_INT64_T, MPI_MIN, 0, MPI_COMM_WORLD);
  const int64_t now = nanoseconds();
  int64_t appointment = now + 4 * (now - earliest) + kBillion / 1000;
  MPI_Bcast(&appointment, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
  const struct timespec until = {appointment / kBillion, appointment % kBillion};
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

double start_clock(void) {
  emulated ? wait_for_appointment() : (void)MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Wtime();
}

void finish(double seconds, const char* format, ...) {
  double longest = 0;
  MPI_Reduce(&seconds, &longest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
  if (world_rank() == 0) {
    va_list arguments;
    va_start(arguments, format);
    printf("%s ranks=%d ", program, world_size());
    vprintf(format, arguments);
    printf(" seconds=%.9g\n", longest);
    va_end(arguments);
  }
  MPI_Finalize();
}
