#include "options.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"

static const char kUsage[] =
    "usage: mpiexec -n RANKS emucalib --out FOLDER [options]\n"
    "\n"
    "Times messages, BLAS kernels and memory, for emufit to make a platform of. Start it as you start\n"
    "your application: on two nodes or more, with as many ranks to a node, bound to cores.\n"
    "\n"
    "  --out FOLDER      where the measurements go; it must not hold earlier ones\n"
    "  --budget TIME     end within this time, as in 90s, 10min or 1h (default 5min)\n"
    "  --samples N       or once there are so many samples of everything (default 3000)\n"
    "  --only PART       measure only 'messages' or only 'kernels'\n"
    "  --busy            ranks run dgemm while others time their messages\n"
    "  --max-size SIZE   the largest message (default 64MiB)\n"
    "  --matrix SIZE     each rank's matrix, which should far exceed its cache (default 384MiB)\n"
    "  --powercap FOLDER where RAPL's counters of energy are (default /sys/class/powercap)\n"
    "  --seed N          of sizes, shapes and their order (default 0)\n";

typedef struct {
  const char* suffix;
  double factor;
} Unit;

typedef struct {
  const Unit* units;  // up to one without a suffix
  double least, most;
  bool whole;
  const char* expected;
} Quantity;

static const Unit kPlain[] = {{"", 1}, {NULL, 0}};
static const Unit kTimes[] = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}, {NULL, 0}};
static const Unit kSizes[] = {{"", 1},         {"B", 1},      {"kB", 1e3},     {"K", 0x1p10},
                              {"KiB", 0x1p10}, {"MB", 1e6},   {"M", 0x1p20},   {"MiB", 0x1p20},
                              {"GB", 1e9},     {"G", 0x1p30}, {"GiB", 0x1p30}, {NULL, 0}};

static const Quantity kBudget = {kTimes, 0.1, 360000, false,
                                 "a time from 0.1s to 100h, such as 90s or 10min"};
static const Quantity kSamples = {kPlain, 10, 1e8, true, "a whole number from 10 to 100000000"};
static const Quantity kMessage = {kSizes, 0x1p10, 0x1p30, false, "a size from 1KiB to 1GiB, such as 16MiB"};
static const Quantity kMatrix = {kSizes, 0x1p24, 0x1p33, false, "a size from 16MiB to 8GiB, such as 512MiB"};
static const Quantity kSeed = {kPlain, 0, 4294967295, true, "a whole number from 0 to 4294967295"};

static double quantity(const char* option, const char* text, const Quantity* kind) {
  char* suffix;
  const double number = strtod(text, &suffix);
  const bool has_number = suffix != text;
  suffix += strspn(suffix, " ");
  for (const Unit* unit = kind->units; has_number && unit->suffix; ++unit) {
    const double value = number * unit->factor;
    const bool fits = value >= kind->least && value <= kind->most && (!kind->whole || value == floor(value));
    if (fits && strcmp(suffix, unit->suffix) == 0) return value;
  }
  complain("%s takes %s, not \"%s\".", option, kind->expected, text);
  return kind->least;
}

static void set(Options* options, const char* name, const char* value) {
  if (strcmp(name, "--out") == 0) {
    options->folder = value;
    if (!*value) complain("--out needs a folder, as in --out measurements.");
  } else if (strcmp(name, "--powercap") == 0) {
    options->powercap = value;
    if (!*value) complain("--powercap needs a folder, as in --powercap /sys/class/powercap.");
  } else if (strcmp(name, "--budget") == 0) {
    options->budget = quantity(name, value, &kBudget);
  } else if (strcmp(name, "--samples") == 0) {
    options->samples = (int)quantity(name, value, &kSamples);
  } else if (strcmp(name, "--max-size") == 0) {
    options->largest_message = (int)quantity(name, value, &kMessage);
  } else if (strcmp(name, "--matrix") == 0) {
    options->matrix_bytes = quantity(name, value, &kMatrix);
  } else if (strcmp(name, "--seed") == 0) {
    options->seed = (uint64_t)quantity(name, value, &kSeed);
  } else if (strcmp(name, "--only") == 0) {
    options->messages = strcmp(value, "messages") == 0;
    options->kernels = strcmp(value, "kernels") == 0;
    if (!options->messages && !options->kernels)
      complain("--only takes messages or kernels, not \"%s\".", value);
  } else {
    complain("unknown option \"%s\"; see --help.", name);
  }
}

Options parse_options(int argc, char** argv) {
  Options options = {.budget = 300,
                     .samples = 3000,
                     .largest_message = 64 << 20,
                     .matrix_bytes = 384 << 20,
                     .messages = true,
                     .kernels = true};
  for (int i = 1; i < argc; ++i) {
    const char* word = argv[i];
    const char* equals = strchr(word, '=');
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
      if (world_rank() == 0) fputs(kUsage, stdout);
      MPI_Finalize();
      exit(0);
    } else if (strcmp(word, "--busy") == 0) {
      options.busy = true;
    } else if (equals && strncmp(word, "--busy=", 7) != 0) {
      char name[64];
      snprintf(name, sizeof name, "%.*s", (int)(equals - word), word);
      set(&options, name, equals + 1);
    } else {
      const bool has_value = i + 1 < argc && strncmp(argv[i + 1], "--", 2) != 0;
      set(&options, word, has_value ? argv[++i] : "");
    }
  }
  if (!options.folder) complain("name a folder for the measurements, as in --out measurements; see --help.");
  stop_on_complaint();
  return options;
}
