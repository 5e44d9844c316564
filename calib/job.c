#include "job.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <math.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static char complaint[kLongestPath + 256];

int world_rank(void) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

// A million dependent additions take far more than 20 microseconds on any processor.
static bool own_code_takes_time(void) {
  volatile double sum = 0;
  const double start = MPI_Wtime();
  for (int i = 0; i < 1000000; ++i) sum = sum + 1;
  return MPI_Wtime() - start > 20e-6;
}

Job join_job(void) {
  Job job = {.rank = world_rank(), .own_code_takes_time = own_code_takes_time()};
  MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);

  MPI_Comm node;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, job.rank, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &job.rank_on_node);
  MPI_Comm_size(node, &job.ranks_on_node);
  int first_on_node = job.rank;
  MPI_Bcast(&first_on_node, 1, MPI_INT, 0, node);
  MPI_Comm_free(&node);

  job.node_of = allocate(job.ranks, sizeof(int));
  MPI_Allgather(&first_on_node, 1, MPI_INT, job.node_of, 1, MPI_INT, MPI_COMM_WORLD);
  for (int rank = 0; rank < job.ranks; ++rank) {
    const int first = job.node_of[rank];
    job.node_of[rank] = first == rank ? job.nodes++ : job.node_of[first];
  }
  return job;
}

void complain(const char* format, ...) {
  if (*complaint) return;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(complaint, sizeof complaint, format, arguments);
  va_end(arguments);
}

void stop_on_complaint(void) {
  int first = *complaint ? world_rank() : INT_MAX;
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (first == INT_MAX) return;
  if (first == world_rank()) say("%s", complaint);
  MPI_Finalize();
  exit(2);
}

void say(const char* format, ...) {
  char line[sizeof complaint];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  fprintf(stderr, "emucalib: %s\n", line);
}

void* allocate(size_t count, size_t size) {
  void* memory = calloc(count, size);
  if (!memory) {
    say("rank %d cannot allocate %zu bytes. Lower --matrix or --max-size.", world_rank(), count * size);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return memory;
}

// Failures show when the folder is opened, except for their cause, which this returns.
static int create_with_parents(const char* folder) {
  char path[kLongestPath];
  int cause = 0;
  for (size_t length = 1; length <= strlen(folder); ++length) {
    if (folder[length] != '/' && folder[length] != '\0') continue;
    snprintf(path, sizeof path, "%.*s", (int)length, folder);
    if (mkdir(path, 0777) != 0 && errno != EEXIST && cause == 0) cause = errno;
  }
  return cause;
}

void claim_folder(const char* folder) {
  static const char* const kOurs[] = {"run.csv", "ranks.csv", "messages.csv", "kernels-*.csv",
                                      "topology-*.xml"};
  const int cause = create_with_parents(folder);
  DIR* listing = opendir(folder);
  if (listing) {
    for (const struct dirent* entry; (entry = readdir(listing));) {
      for (size_t i = 0; i < sizeof kOurs / sizeof *kOurs; ++i) {
        if (fnmatch(kOurs[i], entry->d_name, 0) == 0)
          complain("%s already holds measurements (%s). Name another folder, or remove them.", folder,
                   entry->d_name);
      }
    }
    closedir(listing);
  } else {
    complain("cannot use %s as a folder: %s. Name another with --out.", folder,
             strerror(cause ? cause : errno));
  }
  stop_on_complaint();
}

Output create_output(const char* folder, const char* name_format, ...) {
  char name[64];
  va_list arguments;
  va_start(arguments, name_format);
  vsnprintf(name, sizeof name, name_format, arguments);
  va_end(arguments);

  Output output;
  snprintf(output.path, sizeof output.path, "%s/%s", folder, name);
  output.stream = fopen(output.path, "wx");
  if (!output.stream)
    complain("cannot create %s: %s. Name another folder with --out.", output.path, strerror(errno));
  return output;
}

static void abort_on_lost_output(const Output* output) {
  say("cannot write %s: %s. What was written so far can be fitted.", output->path, strerror(errno));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void record(const Output* output, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int written = vfprintf(output->stream, format, arguments);
  va_end(arguments);
  if (written < 0 || fflush(output->stream) != 0) abort_on_lost_output(output);
}

void close_output(Output* output) {
  if (output->stream && fclose(output->stream) != 0) abort_on_lost_output(output);
  output->stream = NULL;
}

void let_time_pass(const Job* job, double seconds) {
  // A real core that sleeps wakes late and cold. An emulated one that spins wastes its host's time.
  if (job->own_code_takes_time) {
    const double end = MPI_Wtime() + seconds;
    while (MPI_Wtime() < end) continue;
  } else {
    const struct timespec time = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    nanosleep(&time, NULL);
  }
}

Random random_stream(uint64_t seed, int stream) { return (Random){seed << 32 | (uint32_t)stream}; }

// Steele, Lea and Flood's SplitMix64: unlike rand(), the same with every C library.
double draw_fraction(Random* random) {
  uint64_t bits = random->state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

int draw_uniform(Random* random, int least, int most) {
  return least + (int)(draw_fraction(random) * (most - least + 1));
}

int draw_exponential(Random* random, int least, int most) {
  return (int)fmin(most, least * pow((most + 1.0) / least, draw_fraction(random)));
}
