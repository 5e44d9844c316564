// Included once in each object, with PLACE naming it.
namespace {

int plain = -1;
thread_local int per_thread = -1;
int large[1 << 20];  // beyond what is copied at a switch
int* pointer = &plain;

struct Announced {
  std::vector<int> values{-1, 2, 3};
  Announced() { std::cout << PLACE " built\n"; }
  // In one piece, since mpiexec would mix the pieces of different ranks.
  ~Announced() { std::cout << PLACE " destroyed by " + std::to_string(values[0]) + "\n" << std::flush; }
} announced;

const Probe kProbe{
    [](int rank) { *pointer = per_thread = announced.values[0] = rank, large[500000] = rank + 1; },
    [](int rank) {
      return plain == rank && per_thread == rank && announced.values == std::vector{rank, 2, 3} && large[500000] == rank + 1;
    },
    [] { throw std::runtime_error(PLACE); },
};

}  // namespace
