// Draws the shapes of kernel calls, shares the time among their families, and times them.
//
// Random data matters: a processor draws less power on zeros or constants, and then runs at a higher
// frequency.
#include "kernels.h"

#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdlib.h>

static double* random_array(const Job* job, Random* random, size_t count, double scale) {
  double* values = allocate(count, sizeof(double));
  // Modelled kernels never look at the data, which then need not take the host's memory.
  if (!job->own_code_takes_time) return values;
  for (size_t i = 0; i < count; ++i) values[i] = scale * (draw_fraction(random) - 0.5);
  return values;
}

static Workspace create_workspace(const Job* job, Random* random, double matrix_bytes) {
  Workspace w = {.elements = (size_t)(matrix_bytes / sizeof(double))};
  w.order = (int)sqrt((double)w.elements);
  w.tallest = (int)fmin(3 * w.order, (double)w.elements / kLargestTriangle - 16);
  w.matrix = random_array(job, random, w.elements, 1);
  w.column_panel =
      random_array(job, random, (size_t)w.tallest * kWidestPanel + kLargestTriangle * kLargestTriangle, 1);
  w.row_panel = random_array(job, random, (size_t)w.order * kWidestPanel, 1);
  w.message = random_array(job, random, (size_t)w.order * kWidestPanel, 1);
  w.triangle = random_array(job, random, kLargestTriangle * kLargestTriangle, 1e-6);
  for (int i = 0; i < kLargestTriangle; ++i) w.triangle[i * (kLargestTriangle + 1)] = 1;
  return w;
}

// Programs choose multiples of 8 or more, which spare the BLAS its slow edge cases.
static int draw_block_size(Random* random) { return 8 * draw_exponential(random, 4, kWidestPanel / 8); }

static void draw_dimensions(Random* random, Shape shape, int rows, int columns, Call* call) {
  int m = 1, n = 1, k = 1;
  switch (shape) {
    case kUpdate:
      m = draw_uniform(random, 1, rows);
      n = draw_uniform(random, 1, columns);
      k = draw_block_size(random);
      break;
    case kTallSkinny:
      m = draw_uniform(random, 1, rows);
      n = draw_exponential(random, 2, kWidestPanel / 2);
      k = call->variant ? n : draw_exponential(random, 2, kWidestPanel / 2);
      break;
    case kAnyProduct:
      m = draw_exponential(random, 1, rows);
      n = draw_exponential(random, 1, columns);
      k = draw_exponential(random, 1, kWidestPanel);
      break;
    case kSolve:
      k = draw_block_size(random);
      m = call->variant ? draw_uniform(random, 1, rows) : k;
      n = call->variant ? k : draw_uniform(random, 1, columns);
      break;
    case kAnySolve:
      m = draw_exponential(random, 1, kLargestTriangle);
      n = draw_exponential(random, 1, kLargestTriangle);
      k = call->variant ? n : m;
      break;
    case kSquareUpdate:
      m = n = draw_exponential(random, 8, columns);
      k = draw_exponential(random, 4, kWidestPanel);
      break;
    case kMatrixVector:
      m = draw_exponential(random, 8, rows);
      n = draw_exponential(random, 1, kWidestPanel);
      break;
    case kSquareVector: m = n = draw_exponential(random, 1, kLargestTriangle); break;
    case kVector: n = draw_exponential(random, 1, 1 << 17); break;
    case kRows:
      m = draw_exponential(random, 16, kWidestPanel);
      n = draw_uniform(random, 1, columns);
      break;
    case kColumns:
      m = draw_uniform(random, 1, rows);
      n = draw_block_size(random);
      break;
    case kOneRow: n = draw_block_size(random); break;
  }
  call->m = m, call->n = n, call->k = k;
}

static double work(const Call* call) { return (double)call->m * call->n * call->k; }

// The matrix is square for one call and tall for another, as a rank's part is on different grids.
static void draw_call(Kernels* kernels, Shape shape, double most_work, Call* call) {
  const Workspace* w = &kernels->workspace;
  Random* random = &kernels->random;
  int columns;
  // A limit that few shapes meet is relaxed, rather than searched for ever.
  do {
    // An odd number of cache lines, so that a row does not fall into a few sets of the cache.
    call->height = (draw_uniform(random, w->order, w->tallest) + 7) / 8 * 8 | 8;
    columns = (int)(w->elements / call->height);
    call->variant = draw_fraction(random) < 0.5;
    draw_dimensions(random, shape, (int)fmin(call->height, w->tallest), columns, call);
    most_work *= 1.01;
  } while (work(call) > most_work);

  const int first_column = shape == kVector ? 0 : draw_uniform(random, 0, columns - call->n);
  call->block = w->matrix + (size_t)first_column * call->height;
  if (shape < kRows) return;
  for (int i = 0; i < kWidestPanel; ++i) call->pivots[i] = draw_uniform(random, i, call->height - 1);
}

static double time_call(const Kernels* kernels, const Family* family, const Call* call) {
  const double start = MPI_Wtime();
  family->run(&kernels->workspace, call);
  return MPI_Wtime() - start;
}

static double clock_reading(void) {
  const double start = MPI_Wtime();
  return MPI_Wtime() - start;
}

// A first, small call of each family lets the BLAS set itself up and gives a rough speed. Under an emulator
// it also shows which routines cost nothing, so that the host does not run them in vain.
static void enlist(Kernels* kernels, const Job* job, const Family* families) {
  for (const Family* family = families; family->kernel; ++family) {
    Call call;
    do draw_call(kernels, family->shape, 4e6, &call);
    while (work(&call) < (family->shape == kOneRow ? 1 : 5e4));
    time_call(kernels, family, &call);
    const double seconds = time_call(kernels, family, &call);
    if (job->own_code_takes_time || seconds > 1.5 * clock_reading())
      kernels->tallies[kernels->families++] = (Tally){family, seconds, work(&call), 0};
  }
}

void default_to_one_thread(void) {
  void (*set_threads)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, "openblas_set_num_threads");
  if (set_threads && !getenv("OPENBLAS_NUM_THREADS") && !getenv("OMP_NUM_THREADS")) set_threads(1);
}

void open_kernels(Kernels* kernels, const Job* job, const Options* options, int socket) {
  *kernels = (Kernels){.longest_call = options->budget / 100,
                       .random = random_stream(options->seed, job->rank),
                       .node = job->node_of[job->rank],
                       .socket = socket};
  if (!options->kernels && !options->busy) return;
  kernels->workspace =
      create_workspace(job, &kernels->random, options->kernels ? options->matrix_bytes : 0x1p24);
  if (!options->kernels) return;

  kernels->output = create_output(options->folder, "kernels-%d.csv", job->rank);
  stop_on_complaint();
  record(&kernels->output, "node,socket,kernel,m,n,k,duration_s\n");
  enlist(kernels, job, kBlasFamilies);
  if (job->own_code_takes_time)
    enlist(kernels, job, kCopyFamilies);
  else if (job->rank == 0)
    say("routines that take no time on this emulated machine are left out.");
}

void close_kernels(Kernels* kernels) {
  close_output(&kernels->output);
  const Workspace* w = &kernels->workspace;
  free(w->matrix), free(w->column_panel), free(w->row_panel), free(w->message), free(w->triangle);
}

static Tally* furthest_behind(Kernels* kernels, int count) {
  Tally* chosen = NULL;
  for (Tally* tally = kernels->tallies; tally < kernels->tallies + kernels->families; ++tally) {
    if (tally->samples_this_turn >= count) continue;
    if (!chosen || tally->seconds / tally->family->share < chosen->seconds / chosen->family->share)
      chosen = tally;
  }
  return chosen;
}

void measure_kernels(Kernels* kernels, int count, double seconds) {
  const double end = MPI_Wtime() + seconds;
  for (int i = 0; i < kernels->families; ++i) kernels->tallies[i].samples_this_turn = 0;
  for (Tally* tally; (tally = furthest_behind(kernels, count));) {
    const Family* family = tally->family;
    // A family with a small share must not spend it on one call. Calls also get shorter as the turn ends, so
    // that all ranks stay busy up to the same moment.
    const double allowed = fmin(end - MPI_Wtime(), kernels->longest_call * fmin(1, family->share / 20));
    if (allowed <= 0) return;
    Call call;
    draw_call(kernels, family->shape, fmax(1e3, allowed * tally->work / fmax(tally->seconds, 1e-9)), &call);
    if (family->cached) family->run(&kernels->workspace, &call);
    const double duration = time_call(kernels, family, &call);
    record(&kernels->output, "%d,%d,%s,%d,%d,%d,%.6e\n", kernels->node, kernels->socket, family->kernel,
           call.m, call.n, call.k, duration);
    tally->seconds += duration;
    tally->work += work(&call);
    ++tally->samples_this_turn;
    ++kernels->samples;
  }
}

void keep_busy(Kernels* kernels) {
  const Workspace* w = &kernels->workspace;
  const int side = 512;
  Call call = {.m = side, .n = side, .k = 128, .height = w->order};
  call.block = w->matrix + (size_t)draw_uniform(&kernels->random, 0, w->order - side) * w->order;
  kBlasFamilies[0].run(w, &call);
}
