// A time step of GTC, the gyrokinetic toroidal code, in the six phases of Anderson, Brodowicz, Kulkarni and
// Sterling. The torus is cut into sections of planes, and the particles of a section into domains.
//
// The sizes of the messages are the paper's. It gives no times, so the costs of the work are assumed.
#include <emu.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>

#include "skeleton.h"

enum { kGrid = 32449, kSurfaces = 90, kAngles = 640, kFluxBins = 5, kWordsPerParticle = 12, kHeavyPart = 64 };
static const double kPerParticle = 50e-9, kPerPoint = 2e-9, kShifted = 0.05;

static int steps = 5, planes = 256, particles = 3200000, domains = 1, imbalance, nonblocking, list;

enum operation { NOTHING, TO_LEFT, TO_RIGHT, SUM_DOMAINS, SHARE_DOMAINS, SUM_ALL, REDUCE, GATHER, SCATTER };
static const char* const kNames[] = {"nothing",   "sendrecv", "sendrecv", "allreduce", "allgather",
                                     "allreduce", "reduce",   "gather",   "scatter"};

static MPI_Comm ring, section;
static int sections, place;
static double *outgoing, *incoming;
static const char* phase;
static bool listing;

static MPI_Comm communicator_of(enum operation operation) {
  if (operation == SUM_DOMAINS || operation == SHARE_DOMAINS) return section;
  return operation == SUM_ALL ? MPI_COMM_WORLD : ring;
}

// With a request, the collective is only started.
#define COLLECTIVE(blocking, started, ...) (request ? started(__VA_ARGS__, request) : blocking(__VA_ARGS__))

static void communicate(enum operation operation, int count, int root, MPI_Request* request) {
  MPI_Comm comm = communicator_of(operation);
  const int left = (place + sections - 1) % sections, right = (place + 1) % sections;
  const int to = operation == TO_LEFT ? left : right, from = operation == TO_LEFT ? right : left;
  switch (operation) {
    case NOTHING: break;
    case TO_LEFT:
    case TO_RIGHT:
      if (request) {
        MPI_Irecv(incoming, count, MPI_DOUBLE, from, 0, comm, &request[0]);
        MPI_Isend(outgoing, count, MPI_DOUBLE, to, 0, comm, &request[1]);
      } else {
        MPI_Sendrecv(outgoing, count, MPI_DOUBLE, to, 0, incoming, count, MPI_DOUBLE, from, 0, comm,
                     MPI_STATUS_IGNORE);
      }
      break;
    case SUM_DOMAINS:
    case SUM_ALL:
      COLLECTIVE(MPI_Allreduce, MPI_Iallreduce, outgoing, incoming, count, MPI_DOUBLE, MPI_SUM, comm);
      break;
    case SHARE_DOMAINS:
      COLLECTIVE(MPI_Allgather, MPI_Iallgather, outgoing, count, MPI_DOUBLE, incoming, count, MPI_DOUBLE,
                 comm);
      break;
    case REDUCE:
      COLLECTIVE(MPI_Reduce, MPI_Ireduce, outgoing, incoming, count, MPI_DOUBLE, MPI_SUM, root, comm);
      break;
    case GATHER:
      COLLECTIVE(MPI_Gather, MPI_Igather, outgoing, count, MPI_DOUBLE, incoming, count, MPI_DOUBLE, root,
                 comm);
      break;
    case SCATTER:
      COLLECTIVE(MPI_Scatter, MPI_Iscatter, outgoing, count, MPI_DOUBLE, incoming, count, MPI_DOUBLE, root,
                 comm);
      break;
  }
}

// Some work and an operation. They `overlap` where the paper's model lets them, if --nonblocking is given.
static void stage_at(int root, double seconds, enum operation operation, int count, bool overlap) {
  if (listing) {
    int size;
    MPI_Comm_size(communicator_of(operation), &size);
    printf("%s,%.9g,%s,%d,%zu,%d\n", phase, seconds, kNames[operation], size, count * sizeof(double),
           overlap);
  } else if (overlap && nonblocking) {
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    communicate(operation, count, root, requests);
    emu_inject_seconds(seconds);
    MPI_Waitall(2, requests,
                statuses);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): null ones are allowed
  } else {
    emu_inject_seconds(seconds);
    communicate(operation, count, root, NULL);
  }
}

static void serial(double seconds, enum operation operation, int count) {
  stage_at(0, seconds, operation, count, false);
}
static void overlapped(double seconds, enum operation operation, int count) {
  stage_at(0, seconds, operation, count, true);
}

// The share of this section that lies in the heavy part of the torus, which does not depend on the cutting.
static double heavy_share(void) { return fmin(fmax((double)sections / kHeavyPart - place, 0), 1); }

static int shifted_words(void) { return (int)(kShifted * particles / world_size()) * kWordsPerParticle; }

static void time_step(void) {
  const int own_planes = planes / sections;
  const double sweep = kPerParticle * particles / world_size();  // over this rank's particles
  const double pass = kPerPoint * kGrid * own_planes;            // over its grid points
  const int transposed = (kAngles * own_planes + sections - 1) / sections;

  phase = "charge";
  serial(2 * sweep, NOTHING, 0);
  overlapped(pass, SUM_DOMAINS, kGrid * (own_planes + 1));
  serial(0, TO_LEFT, kGrid);
  overlapped(pass, SUM_ALL, kSurfaces + 1);

  phase = "poisson";
  const double solving = 20 * pass / domains;
  overlapped(solving * (1 + imbalance / 100.0 * heavy_share()), SHARE_DOMAINS, kGrid * own_planes / domains);
  serial(pass, NOTHING, 0);

  phase = "field";
  overlapped(pass, TO_RIGHT, kGrid);
  overlapped(pass, TO_LEFT, kGrid);
  overlapped(pass, TO_RIGHT, 3 * kGrid);

  phase = "smooth";
  overlapped(pass, TO_RIGHT, kGrid);
  overlapped(pass, TO_LEFT, kGrid);
  overlapped(pass, TO_LEFT, kGrid);
  for (int root = 0; root < sections; ++root) stage_at(root, pass / sections, GATHER, transposed, true);
  for (int root = 0; root < sections; ++root) stage_at(root, pass / sections, SCATTER, transposed, true);
  overlapped(pass, TO_RIGHT, kGrid);
  serial(0, GATHER, transposed);

  phase = "push";
  overlapped(sweep, SUM_ALL, 1);
  overlapped(sweep, SUM_ALL, 1);
  overlapped(sweep, SUM_ALL, 2 * kFluxBins);
  overlapped(sweep, SUM_ALL, kSurfaces + 1);
  serial(0, SUM_ALL, 2 * kFluxBins);
  serial(pass, REDUCE, 3);

  phase = "shift";
  serial(sweep / 2, SUM_ALL, 1);
  serial(kShifted * sweep, TO_RIGHT, 1);
  serial(0, TO_RIGHT, shifted_words());
  serial(0, TO_LEFT, 1);
  serial(0, TO_LEFT, shifted_words());
  serial(kShifted * sweep, NOTHING, 0);
}

int main(int argc, char** argv) {
  static const struct option_spec options[] = {
      {"steps", 1, &steps, "N            time steps (5)"},
      {"planes", 1, &planes, "N           around the torus (256)"},
      {"particles", 1, &particles, "N        in all (3200000)"},
      {"domains", 1, &domains, "N          ranks that share the particles of a section (1)"},
      {"imbalance", 1, &imbalance, "PERCENT  more work in the Poisson solve of the first 64th of the torus"},
      {"nonblocking", 0, &nonblocking, "       overlap operations with work"},
      {"list", 0, &list, "              print rank 0's stages of one step as CSV, and run none"},
      {0}};
  start(argc, argv, options);
  sections = world_size() / domains;
  if (world_size() % domains != 0 || planes % sections != 0)
    usage_error("%d ranks do not make sections of %d domains that divide %d planes. Change one of the three.",
                world_size(), domains, planes);
  if ((double)kGrid * planes / sections > 1e9) usage_error("a section has too many planes. Use more ranks.");
  place = world_rank() / domains;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank() % domains, place, &ring);
  MPI_Comm_split(MPI_COMM_WORLD, place, 0, &section);
  if (list) {
    listing = world_rank() == 0;
    if (listing) puts("phase,seconds,operation,ranks,bytes,overlaps"), time_step();
    return MPI_Finalize();
  }

  const double largest = fmax(kGrid * ((double)planes / sections + 2), shifted_words()) + sections;
  outgoing = allocate(largest, false);
  incoming = allocate(largest, false);
  const double started = start_clock();
  for (int step = 0; step < steps; ++step) time_step();
  finish(MPI_Wtime() - started, "steps=%d sections=%d domains=%d", steps, sections, domains);
}
