// Records what was measured: hardware, placement, libraries and options.
#include "machine.h"

#include <dlfcn.h>
#include <errno.h>
#include <hwloc.h>
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core_speed.h"

typedef struct {
  char host[MPI_MAX_PROCESSOR_NAME];
  int socket, core;
  int may_change_socket;
} Place;

static int index_around(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t thread) {
  hwloc_obj_t ancestor = hwloc_get_ancestor_obj_by_type(topology, type, thread);
  return ancestor ? (int)ancestor->logical_index : -1;
}

static Place find_place(hwloc_topology_t topology) {
  Place place = {0};
  int length;
  MPI_Get_processor_name(place.host, &length);

  hwloc_bitmap_t threads = hwloc_bitmap_alloc();
  hwloc_get_last_cpu_location(topology, threads, HWLOC_CPUBIND_THREAD);
  hwloc_obj_t thread = hwloc_get_pu_obj_by_os_index(topology, hwloc_bitmap_first(threads));
  if (thread) {
    // A virtual machine may show no packages, or no cores.
    const int socket = index_around(topology, HWLOC_OBJ_PACKAGE, thread);
    const int core = index_around(topology, HWLOC_OBJ_CORE, thread);
    place.socket = socket < 0 ? 0 : socket;
    place.core = core < 0 ? (int)thread->logical_index : core;
    hwloc_get_cpubind(topology, threads, HWLOC_CPUBIND_THREAD);
    place.may_change_socket =
        socket >= 0 &&
        !hwloc_bitmap_isincluded(threads, hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, socket)->cpuset);
  }
  hwloc_bitmap_free(threads);
  return place;
}

static void write_topology(hwloc_topology_t topology, const char* folder, int node) {
  char* xml;
  int length;
  if (hwloc_topology_export_xmlbuffer(topology, &xml, &length, 0) != 0) {
    complain("hwloc cannot describe node %d: %s.", node, strerror(errno));
    return;
  }
  Output output = create_output(folder, "topology-%d.xml", node);
  if (output.stream) record(&output, "%s", xml);
  close_output(&output);
  hwloc_free_xmlbuffer(topology, xml);
}

static void write_ranks(const Job* job, const Place* places, const char* folder) {
  Output output = create_output(folder, "ranks.csv");
  if (!output.stream) return;
  record(&output, "rank,host,node,socket,core\n");
  int unbound = 0;
  for (int rank = 0; rank < job->ranks; ++rank) {
    const Place* place = &places[rank];
    record(&output, "%d,%s,%d,%d,%d\n", rank, place->host, job->node_of[rank], place->socket, place->core);
    unbound += place->may_change_socket;
  }
  close_output(&output);
  if (unbound > 0)
    say("%d ranks may move between sockets, which blurs their timings. Bind them: mpiexec -bind-to core, or "
        "srun "
        "--cpu-bind=cores.",
        unbound);
}

// The first line of the text, as a quoted field.
static void record_text(const Output* output, const char* key, const char* text) {
  char line[512];
  snprintf(line, sizeof line, "%.*s", (int)strcspn(text, "\r\n"), text);
  for (char* letter = line; *letter; ++letter) {
    if (*letter == '"') *letter = '\'';
    if (*letter == '\t') *letter = ' ';
  }
  record(output, "%s,\"%s\"\n", key, line);
}

// The BLAS has no standard way to name itself.
static void record_blas(const Output* output) {
  const char* (*openblas)(void) = (const char* (*)(void))dlsym(RTLD_DEFAULT, "openblas_get_config");
  const char* (*blis)(void) = (const char* (*)(void))dlsym(RTLD_DEFAULT, "bli_info_get_version_str");
  void (*mkl)(char*, int) = (void (*)(char*, int))dlsym(RTLD_DEFAULT, "MKL_Get_Version_String");
  char name[256] = "unknown";
  Dl_info library;
  if (openblas)
    snprintf(name, sizeof name, "%s", openblas());
  else if (blis)
    snprintf(name, sizeof name, "BLIS %s", blis());
  else if (mkl)
    mkl(name, sizeof name - 1);
  else if (dladdr(dlsym(RTLD_DEFAULT, "dgemm_"), &library))
    snprintf(name, sizeof name, "%s", library.dli_fname);
  record_text(output, "blas_library", name);
}

typedef struct {
  double gigahertz, flops_per_cycle;
} CoreSpeed;

// Not MPI_Wtime, which may count whole microseconds.
static double read_nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)(time.tv_sec % 1000000) + (double)time.tv_nsec;
}

static int compare_doubles(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

static double mean_of_middle_half(double* values, int count) {
  qsort(values, count, sizeof *values, compare_doubles);
  double sum = 0;
  const int quarter = count / 4;
  for (int i = quarter; i < count - quarter; ++i) sum += values[i];
  return sum / (count - 2 * quarter);
}

// All ranks run the loops at once, as they would a program. Rank 0 gets the mean.
static CoreSpeed measure_core_speed(const Job* job, double duration) {
  enum { kSamples = 4096 };
  static double empty[kSamples], dependent[kSamples], arithmetic[kSamples];
  MPI_Barrier(MPI_COMM_WORLD);
  const double begun = MPI_Wtime();
  for (int i = 0; i < kSamples;) {
    const double early = read_nanoseconds();
    const double start = read_nanoseconds();
    run_dependent_loop(kDependentTurns);
    const double middle = read_nanoseconds();
    run_arithmetic_loop(kArithmeticTurns);
    arithmetic[i] = read_nanoseconds() - middle;
    dependent[i] = middle - start;
    empty[i] = start - early;
    if (MPI_Wtime() - begun > i * duration / kSamples) ++i;
  }
  const double reading = mean_of_middle_half(empty, kSamples);
  const double own[2] = {
      (mean_of_middle_half(dependent, kSamples) - reading) / (kDependentTurns * kCyclesPerTurn) / job->ranks,
      (mean_of_middle_half(arithmetic, kSamples) - reading) / kArithmeticTurns / job->ranks};
  double cycle_and_turn[2] = {0};
  MPI_Reduce(own, cycle_and_turn, 2, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (job->rank != 0) return (CoreSpeed){0};
  return (CoreSpeed){1 / cycle_and_turn[0], kFlopsPerTurn * cycle_and_turn[0] / cycle_and_turn[1]};
}

static void write_run(const Job* job, const Options* options, hwloc_topology_t topology, CoreSpeed core) {
  Output output = create_output(options->folder, "run.csv");
  if (!output.stream) return;
  char date[32];
  const time_t now = time(NULL);
  strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
  record(&output, "key,value\nformat,1\ndate,%s\nranks,%d\nnodes,%d\n", date, job->ranks, job->nodes);

  char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Get_library_version(mpi, &length);
  record_text(&output, "mpi_library", mpi);
  if (core.gigahertz > 0)
    record(&output, "core_gigahertz,%.4g\ncore_flops_per_cycle,%.4g\n", core.gigahertz, core.flops_per_cycle);
  record_blas(&output);
  const char* hwloc = hwloc_obj_get_info_by_name(hwloc_get_root_obj(topology), "hwlocVersion");
  record_text(&output, "hwloc_version", hwloc ? hwloc : HWLOC_VERSION);
  record_text(&output, "compiler", __VERSION__);
  const char* const kThreadSettings[] = {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"};
  for (size_t i = 0; i < sizeof kThreadSettings / sizeof *kThreadSettings; ++i) {
    const char* value = getenv(kThreadSettings[i]);
    if (value) record_text(&output, kThreadSettings[i], value);
  }
  record(&output, "busy,%d\nbudget_s,%g\nsamples,%d\nmax_size_bytes,%d\nmatrix_bytes,%.0f\nseed,%llu\n",
         options->busy, options->budget, options->samples, options->largest_message, options->matrix_bytes,
         (unsigned long long)options->seed);
  close_output(&output);
}

int describe_machine(const Job* job, const Options* options) {
  hwloc_topology_t topology;
  if (hwloc_topology_init(&topology) != 0 || hwloc_topology_load(topology) != 0)
    complain("hwloc cannot read the topology of rank %d's node: %s. Try lstopo there.", job->rank,
             strerror(errno));
  stop_on_complaint();

  const Place place = find_place(topology);
  Place* places = job->rank == 0 ? allocate(job->ranks, sizeof place) : NULL;
  MPI_Gather(&place, sizeof place, MPI_BYTE, places, sizeof place, MPI_BYTE, 0, MPI_COMM_WORLD);
  const CoreSpeed core =
      job->own_code_takes_time ? measure_core_speed(job, fmin(options->budget / 20, 10)) : (CoreSpeed){0};
  if (job->rank == 0) {
    write_run(job, options, topology, core);
    write_ranks(job, places, options->folder);
    const int threads = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
    if (job->own_code_takes_time && job->ranks_on_node > threads)
      say("%s has %d ranks for %d processors: the timings will be those of ranks that take turns.",
          place.host, job->ranks_on_node, threads);
  }
  if (job->rank_on_node == 0) write_topology(topology, options->folder, job->node_of[job->rank]);
  free(places);
  hwloc_topology_destroy(topology);
  stop_on_complaint();
  return place.socket;
}
