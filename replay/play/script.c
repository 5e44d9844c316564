// What emuscale asks of emureplay. emutools/scale/script.py writes the files.
//
// Many ranks play one part. A rank's own file names its part, and gives the values that stand for $0, $1...
// there. A part has the actions of a recording, and two more: `work` and `lap`.
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "replay/play/player.h"

void describe_seat(void) {
  MPI_Init(NULL, NULL);
  const struct emu_seat seat = emulator->seat();
  if (rank_in(MPI_COMM_WORLD) == 0)
    printf("%.17g %.17g %.17g %.17g\n", seat.core_speed, seat.cache_of_rank, seat.cache_of_host,
           emulator->relative_speed());
  MPI_Finalize();
}

static struct reader* open_part(const char* folder) {
  struct reader* cast = open_reader(formatted(EMU_TRACE_FILE, folder, rank_in(MPI_COMM_WORLD)));
  next_line(cast);
  const int number = (int)read_integer(cast, "part", 0, INT_MAX);
  const int count = (int)read_integer(cast, "number of values", 0, INT_MAX);
  int64_t* values = resized(NULL, count, sizeof *values);
  for (int i = 0; i < count; ++i) values[i] = read_integer(cast, "value", INT_MIN, MOST_BYTES);
  __libc_free(cast);

  struct reader* part = open_reader(formatted("%s/part-%d.txt", folder, number));
  part->values = values;
  part->value_count = count;
  return part;
}

static void play_work(struct reader* reader) {
  const int64_t nanoseconds = read_integer(reader, "nanoseconds", 0, INT64_MAX);
  const int64_t traffic = read_integer(reader, "traffic", 0, INT64_MAX);
  emulator->compute_as_measured(1e-9 * (double)nanoseconds, (double)traffic);
}

static void print_lap(void) {
  if (rank_in(MPI_COMM_WORLD) != 0) return;
  struct emu_reading now;
  emulator->stop_clock(&now);
  printf("%.17g\n", now.elapsed);
  emulator->restart_clock();
}

void play_script(const char* folder) {
  struct reader* reader = open_part(folder);
  while (next_line(reader)) {
    char verb[kLongestWord + 1];
    memcpy(verb, next_word(reader), sizeof verb);
    if (strcmp(verb, "work") == 0)
      play_work(reader);
    else if (strcmp(verb, "lap") == 0)
      print_lap();
    else if (strcmp(verb, "finalize") == 0)
      MPI_Finalize();
    else if (strcmp(verb, "end") != 0)
      play_recorded(reader, verb);
  }
}
