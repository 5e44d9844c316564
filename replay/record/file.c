// The rank's file, from MPI_Init to the end of the process. It is open only while a buffer is written to it,
// since emulated ranks share one table of descriptors.
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "replay/record/recorder.h"

enum { kEmulatedMemory = 8 << 10, kRealMemory = 1 << 20, kShortestRun = 3, kMicrosecondsForMessage = 300000 };
static const char kLastLine[] = "end\n";

const struct emu_replay_calls* emulator;
bool writes_lesson;

struct file {
  char* path;
  char *final_path, *waiting_folder;  // of a real run; emurun moves its ranks' files itself
  int rank;
  pid_t process;
  bool finalized, unwritable;
  int64_t written;
  size_t used, capacity;
  char buffer[];
};

static struct file* file;

void stop_recording(const char* format, ...) {
  char message[2048];
  const int start = file ? snprintf(message, sizeof message, "cannot record rank %d: ", file->rank)
                         : snprintf(message, sizeof message, "cannot record: ");
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message + start, sizeof message - start, format, arguments);
  va_end(arguments);
  const struct emu_replay_calls* calls = find_emulator();
  if (calls) (file && file->unwritable ? calls->interrupt : calls->fail)(1, message);
  fflush(NULL);
  fprintf(stderr, "emurecord: %s\n", message);
  // mpiexec ends the run as soon as a rank fails, and drops what it has not yet passed on.
  usleep(kMicrosecondsForMessage);
  _exit(1);
}

void* resized(void* block, size_t count, size_t size) {
  block = __libc_realloc(block, count * size + 1);
  if (!block) stop_recording("no memory is left for %zu bytes.\nUse a larger host.", count * size);
  return block;
}

static void refuse_path(const char* path) {
  file->unwritable = true;
  stop_recording("cannot write %s: %s.\nRecord into a writable folder with enough room.", path,
                 strerror(errno));
}

static void write_at(int64_t position, const char* bytes, size_t size, int flags) {
  const int programs_errno = errno;
  const int descriptor = open(file->path, O_WRONLY | O_CLOEXEC | flags, 0666);
  bool good = descriptor >= 0;
  for (size_t done = 0; good && done < size;) {
    const ssize_t more = pwrite(descriptor, bytes + done, size - done, position + (int64_t)done);
    good = more > 0 || errno == EINTR;
    if (more > 0) done += more;
  }
  if (!good || close(descriptor) != 0) refuse_path(file->path);
  errno = programs_errno;
}

static void flush(void) {
  write_at(file->written, file->buffer, file->used, 0);
  file->written += (int64_t)file->used;
  file->used = 0;
}

void put_text(const char* text) {
  for (; *text; ++text) {
    if (file->used == file->capacity) flush();
    file->buffer[file->used++] = *text;
  }
}

int64_t position_in_file(void) { return file->written + (int64_t)file->used; }

void overwrite(int64_t position, const char* text) {
  const size_t size = strlen(text);
  if (position >= file->written) {
    memcpy(file->buffer + (position - file->written), text, size);  // NOLINT: it is not a string there
    return;
  }
  flush();
  write_at(position, text, size, 0);
}

void put_word(const char* word) {
  put_text(" ");
  put_text(word);
}

// Several times faster than printf(), which would be most of the cost of recording.
static void put_after(char separator, int64_t number) {
  char text[24];
  char* start = text + sizeof text;
  *--start = '\0';
  for (int64_t rest = number; rest != 0 || !*start; rest /= 10) *--start = (char)('0' + llabs(rest % 10));
  if (number < 0) *--start = '-';
  *--start = separator;
  put_text(start);
}

void put_number(int64_t number) { put_after(' ', number); }

void put_rank(int rank) {
  switch (rank) {
    case MPI_PROC_NULL: put_word("none"); break;
    case MPI_ANY_SOURCE: put_word("any"); break;
    case MPI_ROOT: put_word("root"); break;
    default: put_number(rank);
  }
}

void put_tag(int tag) { tag == MPI_ANY_TAG ? put_word("any") : put_number(tag); }

void put_duration(const char* verb, double seconds) {
  char text[48];
  snprintf(text, sizeof text, "%s %.*g\n", verb, emulator ? 17 : 9, seconds);
  char* comma = strchr(text, ',');  // from the program's locale
  if (comma) *comma = '.';
  put_text(text);
}

void put_lesson_prefix(double work, double traffic, double sleep) {
  const struct emu_call_site site = emulator->call_site();
  const int64_t number = (int64_t)(site.number >> 16);
  if (site.description) {
    put_text("=");
    put_number(number);
    put_word(site.description);
    put_text("\n");
  }
  put_text("@");
  put_number((int64_t)(work * 1e9 + 0.5));  // NOLINT(bugprone-incorrect-roundings): it is not negative
  put_number((int64_t)traffic);
  put_number((int64_t)(sleep * 1e9));
  put_number(number);
  put_text(" ");
}

// Runs are shortened, or an all-to-all among N ranks would take N squared numbers.
void put_list(int length, int64_t (*item)(const void* source, int index), const void* source) {
  put_number(length);
  for (int index = 0; index < length;) {
    const int64_t first = item(source, index);
    const int64_t step = index + 1 < length && item(source, index + 1) == first + 1;
    int run = 1;
    while (index + run < length && item(source, index + run) == first + step * run) ++run;
    if (run < kShortestRun) run = 1;
    put_number(first);
    if (run > 1) put_after(step ? ':' : '*', step ? first + run - 1 : run);
    index += run;
  }
}

static int64_t int_at(const void* items, int index) { return ((const int*)items)[index]; }

void put_ints(int length, const int* items) { put_list(length, int_at, items); }

static void put_header(void) {
  put_text(writes_lesson ? EMU_LESSON_MAGIC : EMU_TRACE_MAGIC);
  put_number(EMU_TRACE_VERSION);
  put_word("rank");
  put_number(file->rank);
  put_word("of");
  put_number(size_of(MPI_COMM_WORLD));
  char origin[64] = "";
  if (emulator)
    snprintf(origin, sizeof origin, "%s", emulator->platform_name());
  else
    gethostname(origin, sizeof origin - 1);
  for (char* letter = origin; *letter; ++letter)
    if (*letter <= ' ' || *letter > '~' || *letter == '#') *letter = '_';
  put_word(emulator ? "platform" : "host");
  put_word(*origin ? origin : "unnamed");
  put_text("\n");
}

// A profiling tool that comes before the recorder passes its calls straight to PMPI_, and only emurun can
// lead those to us. Any such tool has some of these.
static void refuse_other_tools(void) {
  static const char* const kCommonest[] = {"MPI_Send",     "MPI_Recv",     "MPI_Isend",     "MPI_Irecv",
                                           "MPI_Sendrecv", "MPI_Wait",     "MPI_Waitall",   "MPI_Barrier",
                                           "MPI_Bcast",    "MPI_Reduce",   "MPI_Allreduce", "MPI_Allgather",
                                           "MPI_Alltoall", "MPI_Alltoallv"};
  Dl_info ours, found;
  dladdr(dlsym(RTLD_DEFAULT, "MPI_Comm_join"), &ours);
  for (size_t i = 0; i < sizeof kCommonest / sizeof *kCommonest; ++i) {
    const Elf64_Sym* symbol = NULL;
    // Without PIE, a function whose address is taken seems to lie in the program, but is undefined there.
    if (dladdr1(dlsym(RTLD_DEFAULT, kCommonest[i]), &found, (void**)&symbol, RTLD_DL_SYMENT) && symbol &&
        symbol->st_shndx != SHN_UNDEF && found.dli_fbase != ours.dli_fbase)
      stop_recording(
          "%s defines %s, whose calls would pass unseen.\nLink the program with no other PMPI tool.",
          found.dli_fname, kCommonest[i]);
  }
}

static char* path_in(const char* format, const char* folder) {
  const size_t length = snprintf(NULL, 0, format, folder, file->rank) + 1;
  char* path = resized(NULL, length, 1);
  snprintf(path, length, format, folder, file->rank);
  return path;
}

// Under a real MPI we do not see what the program opens, so only an earlier recording may be replaced.
static void refuse_other_file(const char* path) {
  char start[sizeof EMU_TRACE_MAGIC - 1];
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return;
  const ssize_t size = read(descriptor, start, sizeof start);
  close(descriptor);
  if (size <= 0 || memcmp(start, EMU_TRACE_MAGIC, size) == 0) return;
  fprintf(stderr,
          "emurecord: the recording would overwrite %s, which is not a recording. Name another folder.\n",
          path);
  usleep(kMicrosecondsForMessage);
  _exit(2);
}

static void create_file(const char* folder) {
  if (!emulator) {
    file->final_path = path_in(EMU_TRACE_FILE, folder);
    refuse_other_file(file->final_path);
    folder = file->waiting_folder = path_in("%s/" EMU_UNFINISHED_FOLDER, folder);
    if (mkdir(folder, 0777) != 0 && errno != EEXIST) refuse_path(folder);
  }
  file->path = path_in(EMU_TRACE_FILE, folder);
  write_at(0, "", 0, O_CREAT | O_TRUNC);
}

static int start_recording(struct call call, int result) {
  if (result != MPI_SUCCESS) return result;
#ifndef FOR_OPEN_MPI
  if (dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world"))
    stop_recording(
        "the program has Open MPI, which emurecord could not see.\nName the program right after DIR.");
  dlerror();
#endif
  emulator = find_emulator();
  struct emu_reading ignored;
  if (emulator) emulator->stop_clock(&ignored);
  writes_lesson = emulator && getenv(EMU_LESSON_VARIABLE);
  const char* folder = emulator ? emulator->record_folder() : getenv(EMU_RECORD_VARIABLE);
  if (!folder || !*folder)
    stop_recording(
        "no folder is given.\nUse `mpiexec -n N emurecord DIR program`, or `emurun --record DIR`.");

  const size_t size = emulator ? kEmulatedMemory : kRealMemory;
  char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) stop_recording("no memory is left for a buffer.\nUse a larger host.");
  file = (struct file*)(memory + size_of_clock());
  file->capacity = size - size_of_clock() - sizeof *file;
  file->rank = rank_in(MPI_COMM_WORLD);
  file->process = getpid();
  create_file(folder);
  put_header();
  flush();
  if (file->rank == 0 && !emulator) refuse_other_tools();
  start_clock((struct clock*)memory);
  put_site_of_init(call);
  return leave_call();
}

EXPORT int MPI_Init(int* count, char*** arguments) {
  return start_recording(THIS_CALL, PMPI_Init(count, arguments));
}

// One rank is one sequence of actions, so it gets no more than emurun would give it.
EXPORT int MPI_Init_thread(int* count, char*** arguments, int required, int* provided) {
  if (required > MPI_THREAD_FUNNELED) required = MPI_THREAD_FUNNELED;
  return start_recording(THIS_CALL, PMPI_Init_thread(count, arguments, required, provided));
}

static void put_last_line(void) {
  put_text(kLastLine);
  flush();
  file->written -= (int64_t)strlen(kLastLine);
}

// MPICH's own ends with a barrier. So no rank gives up its earlier file before all have found room for
// theirs.
static int finalize_real_run(void) {
  flush();
  return PMPI_Finalize();
}

// The earlier file goes first: were it left by a failure here, a replay would mix two runs.
static void complete_real_file(void) {
  unlink(file->final_path);
  put_last_line();
  if (rename(file->path, file->final_path) != 0) refuse_path(file->final_path);
  rmdir(file->waiting_folder);  // succeeds for the last rank
}

// The file is complete from here on, in case the process ends without running destructors.
EXPORT int MPI_Finalize(void) {
  PASS(emulator ? PMPI_Finalize() : finalize_real_run());
  begin_action("finalize");
  put_text("\n");
  emulator ? put_last_line() : complete_real_file();
  file->finalized = true;
  return leave_call();
}

__attribute__((destructor)) static void record_time_after_finalize(void) {
  if (!file || file->process != getpid()) return;
  if (!file->finalized) {
    flush();
    return;
  }
  if (!emulator) return;
  before_call((struct call){.function = "exit"});
  put_time_since_last_action();
  put_last_line();
  leave_call();
}
