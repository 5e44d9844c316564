// As tenant.c, with what an executable shares with the C++ runtime.
#include <mpi.h>

#include <iostream>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace {

struct Farewell {
  ~Farewell() { std::cout << text; }
  std::string text = NAME " ends, with a text that is too long to lie in the string\n";
};

Farewell farewell;
thread_local std::vector<int> own{1, 2, 3};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank % 2 == 1) std::cout << std::hex;
  own.push_back(rank);
  int sum = rank;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  std::ostringstream line;
  try {
    line << own.at(9);
  } catch (const std::out_of_range&) {
    line << rank << ": " NAME " sum=" << sum << " local=" << own.back();
  }
  line.flags(std::cout.flags());
  line << " number=" << 255 << '\n';
  std::cout << line.str();  // in one piece, or mpiexec would mix the lines
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) MPI_Comm_disconnect(&parent);
  return MPI_Finalize();
}
