// emureplay's readers, as one of three ranks whose MPI calls all succeed at once.
//
// After the letter come two files, with a form feed between them: the trace, and what any other name holds.
#include <assert.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "replay/play/player.h"
#include "tests/fuzz/mock_mpi.h"

enum { kLargestBlock = 1 << 18, kMostBlocks = 64 };

static struct {
  const char* bytes;
  size_t size;
} files[2];

static int file_named(const char* path) { return strncmp(path, "trace", strlen("trace")) != 0; }

int mock_open(const char* path, UNUSED int flags, ...) { return file_named(path); }
int mock_close(UNUSED int file) { return 0; }
int mock_access(const char* path, UNUSED int mode) { return strchr(path, '/') && file_named(path) ? -1 : 0; }

int mock_stat(const char* path, struct stat* status) {
  status->st_size = (off_t)files[file_named(path)].size;
  return 0;
}

ssize_t mock_pread(int file, char* bytes, size_t size, off_t offset) {
  assert(offset >= 0 && (size_t)offset <= files[file].size);
  if (size > files[file].size - offset) size = files[file].size - offset;
  memcpy(bytes, files[file].bytes + offset, size);
  return (ssize_t)size;
}

// The player leaves its blocks to the end of the process.
static void* blocks[kMostBlocks];

static void** slot_of(const void* block) {
  int slot = 0;
  while (blocks[slot] != block) ++slot, assert(slot < kMostBlocks);
  return &blocks[slot];
}

void* mock_realloc(void* block, size_t size) {
  assert(size <= (size_t)1 << 30);
  if (size > kLargestBlock) return NULL;
  void** slot = slot_of(block);
  return *slot = realloc(block, size);
}

void mock_free(void* block) {
  *slot_of(block) = NULL;
  free(block);
}

extern char __start_player_state[], __stop_player_state[];

__attribute__((no_sanitize("address"))) static void start_afresh(void) {
  for (volatile char* byte = __start_player_state; byte < __stop_player_state; ++byte) *byte = 0;
  for (int slot = 0; slot < kMostBlocks; ++slot) {
    free(blocks[slot]);
    blocks[slot] = NULL;
  }
}

static jmp_buf refusal;

static void fail(int status, const char* message) {
  assert(status == 2 && strchr(message, '\n'));
  longjmp(refusal, 1);
}

static void spend(double amount) {
  assert(amount >= 0 && amount <= 1e30);
  note(&amount, sizeof amount);
}

static void notice(const char* message) { note(message, strlen(message)); }

static int number_site(const char* call, struct emu_place place) {
  notice(call);
  notice(place.object);
  return (int)(place.offset % 1000);
}

static void go_to_site(int number) { note(&number, sizeof number); }

static void name_place(struct emu_place place, struct emu_source source) {
  assert(source.line >= 0);
  notice(place.object);
  notice(source.function);
  notice(source.file);
}

const struct emu_replay_calls* emulator = &(struct emu_replay_calls){.compute = spend,
                                                                     .compute_flops = spend,
                                                                     .sleep = spend,
                                                                     .notice = notice,
                                                                     .fail = fail,
                                                                     .number_site = number_site,
                                                                     .go_to_site = go_to_site,
                                                                     .name_place = name_place};

void* outgoing_buffer(int64_t bytes) {
  assert(bytes >= 0 && bytes <= MOST_BYTES);
  note(&bytes, sizeof bytes);
  return files;
}

void* incoming_buffer(int64_t bytes) { return outgoing_buffer(bytes); }

void check(const struct reader* reader, int result) {
  if (result != MPI_SUCCESS) refuse_line(reader, "MPI refuses the call.");
}

// A digest of what the player did, or 0 if it refused.
static uint64_t play(char letter, const char* text, size_t size) {
  const char* feed = memchr(text, '\f', size);
  files[0].bytes = text;
  files[0].size = feed ? (size_t)(feed - text) : size;
  files[1].bytes = feed ? feed + 1 : text;
  files[1].size = feed ? size - files[0].size - 1 : 0;
  start_afresh();
  start_mock_mpi(letter == 'R' || letter == 'S');
  if (setjmp(refusal)) return 0;
  letter == 'r' || letter == 'R' ? play_recording("trace") : play_simgrid("trace.txt");
  return digest_of_calls();
}

// 'r' is our format and 's' SimGrid's. In capitals they play rank 1, and not 0.
int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (size == 0 || !*data || !strchr("rRsS", *data)) return 0;
  const uint64_t digest = play(*data, data + 1, size - 1);
  if (digest == 0 || memchr(data, '\r', size)) return 0;
  char* crlf = malloc(2 * size);
  size_t length = 0;
  for (size_t i = 1; i < size; ++i) {
    if (data[i] == '\n') crlf[length++] = '\r';
    crlf[length++] = data[i];
  }
  assert(play(*data, crlf, length) == digest);
  free(crlf);
  return 0;
}
