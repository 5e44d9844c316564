#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "include/emu.h"
#include "replay/play/player.h"

// The shim looks for this, and then charges nothing for the program's own code.
__attribute__((visibility("default"))) const char emu_is_replay = 1;

const struct emu_replay_calls* emulator;

static const char kUsage[] =
    "Usage: emurun -np N [--platform PLATFORM] emureplay TRACE\n"
    "TRACE is a folder from `emurun --record` or `emurecord`, or a time-independent trace of SimGrid.";

enum { kApart = 64, kSmallestBuffer = 1 << 20 };

// The two overlap, which folded memory does not mind; MPI only refuses the very same address.
void* outgoing_buffer(int64_t bytes) {
  static char* buffer;
  static int64_t size;
  if (!buffer || bytes > size) {
    for (size = kSmallestBuffer; size < bytes;) size *= 2;
    buffer = emu_shared_malloc(size + kApart);
  }
  return buffer;
}

void* incoming_buffer(int64_t bytes) { return (char*)outgoing_buffer(bytes) + kApart; }

void check(const struct reader* reader, int result) {
  if (result == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(result, text, &length);
  refuse_line(reader, "%s.\nCorrect this line or its counterpart on another rank, or record the run again.",
              text);
}

int main(int argc, char** argv) {
  emulator = find_emulator();
  const bool wants_help = argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0);
  if (wants_help) {
    if (emulator) MPI_Init(NULL, NULL);
    if (!emulator || rank_in(MPI_COMM_WORLD) == 0) puts(kUsage);
    return emulator ? MPI_Finalize() : 0;
  }
  if (!emulator) {
    fprintf(stderr, "emureplay runs only under emurun.\n%s\n", kUsage);
    return 2;
  }
  if (argc == 2 && strcmp(argv[1], "--seat") == 0) {
    describe_seat();
    return 0;
  }
  const bool is_script = argc == 3 && strcmp(argv[1], "--script") == 0;
  if (argc != 2 && !is_script)
    refuse("emureplay takes one trace, and emurun's options come before its name.\n%s", kUsage);
  struct stat status;
  if (stat(argv[argc - 1], &status) != 0)
    refuse("cannot read %s: %s.\n%s", argv[argc - 1], strerror(errno), kUsage);

  MPI_Init(NULL, NULL);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  // emurun only holds buffered sends to this size.
  MPI_Buffer_attach_c(outgoing_buffer(0), 2 * MOST_BYTES);
  if (is_script)
    play_script(argv[2]);
  else
    S_ISDIR(status.st_mode) ? play_recording(argv[1]) : play_simgrid(argv[1]);
  return 0;
}
