#include <mpi.h>

#include <cstdio>

namespace mesh {
struct Grid {
  [[gnu::noipa]] int smooth(int sweeps) const { return sweeps + cells; }
  [[gnu::noipa]] int smooth(double weight, const long& sweeps) const {
    return int(weight) + int(sweeps) + cells;
  }
  [[gnu::noipa]] int relax(int sweeps) const { return sweeps + cells; }
  int cells = 100;
};

template <typename Real>
[[gnu::noipa]] Real twice(Real x) {
  return 2 * x;
}

[[gnu::noipa]] int count_threads() {
  int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
  ++threads;
  return threads;
}
}  // namespace mesh

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const mesh::Grid grid;
  if (argc > 1)
    std::printf("%d\n", mesh::count_threads());
  else
    std::printf("%d %d %d %g\n", grid.smooth(1), grid.smooth(2.0, 3), grid.relax(4), mesh::twice(5.0));
  MPI_Finalize();
}
