// The inner products of GCR, the Krylov solver of a semi-implicit scheme.
//
// Iteration i sums min(i, restart) doubles over all ranks, to make its direction orthogonal to the last few,
// and then two more for the length of its step. The size of the grid plays no part.
#include <mpi.h>

#include "skeleton.h"

enum { kLongestRestart = 1000 };

static int iterations = 25;
static int restart = 3;
static int single;
static int check;

static void sum_products(int count) {
  double products[count];
  for (int i = 0; i < count; ++i) products[i] = (double)world_rank() * (i + 1);
  MPI_Allreduce(MPI_IN_PLACE, products, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; check && i < count; ++i)
    expect(products[i], (double)world_size() * (world_size() - 1) / 2 * (i + 1));
}

int main(int argc, char** argv) {
  static const struct option_spec options[] = {
      {"iterations", 1, &iterations, "N    of the solver, with two allreduces each (25)"},
      {"restart", 1, &restart, "K       the directions that the solver keeps (3)"},
      {"single", 0, &single, "         do just one allreduce, of K doubles"},
      {"check", 0, &check, "          verify the sums"},
      {0}};
  start(argc, argv, options);
  if (restart > kLongestRestart) usage_error("--restart is too large. Use %d or less.", kLongestRestart);

  const double started = start_clock();
  if (single) sum_products(restart);
  for (int i = 1; !single && i <= iterations; ++i) {
    sum_products(i < restart ? i : restart);
    sum_products(2);
  }
  finish(MPI_Wtime() - started, "allreduces=%d restart=%d", single ? 1 : 2 * iterations, restart);
}
