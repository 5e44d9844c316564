// Numbers requests, and records their completion.
//
// Whom a wildcard receive matches, and whether a request is cancelled, is known long after its line was
// written. So the line leaves room, and is corrected where it lies; nothing is held in memory meanwhile.
#include <stdio.h>
#include <string.h>

#include "replay/record/recorder.h"

// Of a request or a message, whether the library makes those integers or pointers.
typedef uintptr_t Handle;
#define HANDLE(handle) ((Handle)(handle))

enum { kNone = -1, kFirstCapacity = 4, kFieldWidth = 10 };

struct slot {
  Handle handle;
  int next;    // in its bucket, or among the free slots
  int bucket;  // the first slot whose handle hashes to this index
  bool used, active, persistent, cancelling;
  int64_t line;
  int64_t wildcard;  // where the source and the tag are to be written, or 0
  const char* verb;  // of a persistent transfer
  struct envelope envelope;
};

static struct slot* slots;
static int capacity;
static int first_free = kNone;

static int* bucket_of(Handle handle) {
  return &slots[((uint32_t)handle * 2654435761U >> 8) % capacity].bucket;
}

static void link_slot(int number) {
  int* first = slots[number].used ? bucket_of(slots[number].handle) : &first_free;
  slots[number].next = *first;
  *first = number;
}

static void grow(void) {
  const int old = capacity;
  capacity = old ? 2 * old : kFirstCapacity;
  slots = resized(slots, capacity, sizeof *slots);
  memset(slots + old, 0, (capacity - old) * sizeof *slots);
  for (int number = 0; number < capacity; ++number) slots[number].bucket = kNone;
  for (int number = capacity - 1; number >= 0; --number) link_slot(number);
}

static int find(Handle handle) {
  int number = capacity ? *bucket_of(handle) : kNone;
  while (number != kNone && slots[number].handle != handle) number = slots[number].next;
  return number;
}

static int known(Handle handle) {
  const int number = find(handle);
  if (number == kNone)
    stop_recording(
        "the program uses a request or a message that comes from a call which the recorder did not see.\n"
        "Link it with no other PMPI tool.");
  return number;
}

static int take(Handle handle) {
  if (first_free == kNone) grow();
  const int number = first_free;
  first_free = slots[number].next;
  slots[number] = (struct slot){.handle = handle, .bucket = slots[number].bucket, .used = true};
  link_slot(number);
  return number;
}

static void release(int number) {
  int* link = bucket_of(slots[number].handle);
  while (*link != number) link = &slots[*link].next;
  *link = slots[number].next;
  slots[number].used = false;
  link_slot(number);
}

int number_message(MPI_Message message) { return take(HANDLE(message)); }

int forget_message(MPI_Message message) {
  const int number = known(HANDLE(message));
  release(number);
  return number;
}

static int report_status(void* kept, MPI_Status* status) {
  *status = *(MPI_Status*)kept;
  return MPI_SUCCESS;
}

static int free_status(void* kept) {
  __libc_free(kept);
  return MPI_SUCCESS;
}

static int cancel_nothing(__attribute__((unused)) void* state, __attribute__((unused)) int done) {
  return MPI_SUCCESS;
}

// A library gives one handle to all the requests that are complete from the start. On another platform they
// may not be, so it matters which of them the program waits for.
static int number_request(MPI_Request* request) {
  if (find(HANDLE(*request)) != kNone) {
    MPI_Status* status = resized(NULL, 1, sizeof *status);
    *status = (MPI_Status){0};
    PMPI_Wait(request, status);
    PMPI_Grequest_start(report_status, free_status, cancel_nothing, status, request);
    PMPI_Grequest_complete(*request);
  }
  return take(HANDLE(*request));
}

static void activate(const char* verb, int number) {
  put_time_since_last_action();
  put_site(verb);
  struct slot* slot = &slots[number];
  slot->line = position_in_file();
  slot->wildcard = 0;
  slot->active = true;
  slot->cancelling = false;
  put_text(verb);
  put_number(number);
}

void begin_request(const char* verb, MPI_Request* request) { activate(verb, number_request(request)); }

void begin_persistent_collective(const char* verb, MPI_Request* request) {
  const int number = number_request(request);
  slots[number].persistent = true;
  begin_action(verb);
  put_number(number);
}

void put_envelope(struct envelope envelope) {
  put_rank(envelope.peer);
  put_tag(envelope.tag);
  put_number(envelope.bytes);
}

static void start_transfer(const char* verb, struct envelope envelope, int number) {
  activate(verb, number);
  put_number(envelope.comm);
  const int64_t source = position_in_file();
  put_rank(envelope.peer);
  put_tag(envelope.tag);
  if (envelope.peer == MPI_ANY_SOURCE || (envelope.tag == MPI_ANY_TAG && envelope.peer != MPI_PROC_NULL)) {
    slots[number].wildcard = source;
    while (position_in_file() < source + 2 * (1 + kFieldWidth)) put_text(" ");
  }
  put_number(envelope.bytes);
  put_text("\n");
}

void put_transfer(const char* verb, struct envelope envelope, MPI_Request* request) {
  start_transfer(verb, envelope, number_request(request));
}

void keep_transfer(const char* verb, struct envelope envelope, MPI_Request* request) {
  const int number = number_request(request);
  slots[number].persistent = true;
  slots[number].verb = verb;
  slots[number].envelope = envelope;
}

bool has_persistent_transfer(int comm) {
  for (int number = 0; number < capacity; ++number)
    if (slots[number].used && slots[number].verb && slots[number].envelope.comm == comm) return true;
  return false;
}

static int record_starts(int count, const MPI_Request* requests) {
  for (int i = 0; i < count; ++i) {
    const int number = known(HANDLE(requests[i]));
    if (slots[number].verb) {
      start_transfer(slots[number].verb, slots[number].envelope, number);
    } else {
      activate("start", number);
      put_text("\n");
    }
  }
  return leave_call();
}

EXPORT int MPI_Start(MPI_Request* request) {
  PASS(PMPI_Start(request));
  return record_starts(1, request);
}

EXPORT int MPI_Startall(int count, MPI_Request requests[]) {
  PASS(PMPI_Startall(count, requests));
  return record_starts(count, requests);
}

// Corrects the request's line. False if it was cancelled: the line is then a comment.
static bool settle(struct slot* slot, const MPI_Status* status) {
  int cancelled = 0;
  if (slot->cancelling) PMPI_Test_cancelled(status, &cancelled);
  if (cancelled) {
    overwrite(slot->line, "#");
  } else if (slot->wildcard) {
    char text[32];
    snprintf(text, sizeof text, " %-*d %-*d", kFieldWidth, status->MPI_SOURCE, kFieldWidth, status->MPI_TAG);
    overwrite(slot->wildcard, text);
  }
  return !cancelled;
}

// A completing call resets its handles, so they are copied first; and its statuses are needed here even if
// the program ignores them.
static struct {
  MPI_Request* handles;
  MPI_Status* statuses;
  int room;
} saved;

static MPI_Status* before_completion(struct call call, int count, const MPI_Request* requests,
                                     MPI_Status* statuses) {
  before_call(call);
  if (count >= saved.room) {
    saved.room = count + 1;
    saved.handles = resized(saved.handles, saved.room, sizeof(MPI_Request));
    saved.statuses = resized(saved.statuses, saved.room, sizeof *saved.statuses);
  }
  for (int i = 0; requests && i < count; ++i) saved.handles[i] = requests[i];
  return statuses == MPI_STATUSES_IGNORE ? saved.statuses : statuses;
}

#define PASS_COMPLETION(count, requests, statuses, call)                  \
  do {                                                                    \
    (statuses) = before_completion(THIS_CALL, count, requests, statuses); \
    resume_clock();                                                       \
    after_call(__func__, (call));                                         \
  } while (0)

enum completion { kWait, kTest, kPeek };

// `indices` is null for the first `count`, which may be MPI_UNDEFINED. A test of null requests counts as
// fruitless, so that it does not break up a polling loop.
static int record_completion(enum completion kind, int count, const int* indices,
                             const MPI_Status* statuses) {
  static const char* const kVerbs[] = {"wait", "test", "peek"};
  bool begun = false;
  for (int i = 0; i < count; ++i) {
    const MPI_Request handle = saved.handles[indices ? indices[i] : i];
    if (handle == MPI_REQUEST_NULL) continue;
    const int number = known(HANDLE(handle));
    if (!slots[number].active) continue;
    if (settle(&slots[number], &statuses[i])) {
      if (!begun && kind != kWait) poll_succeeded();
      if (!begun) begin_action(kVerbs[kind]);
      begun = true;
      put_number(number);
    }
    if (kind == kPeek) continue;
    slots[number].active = false;
    if (!slots[number].persistent) release(number);
  }
  if (begun) return end_action();
  return kind == kWait ? leave_call() : poll_failed();
}

EXPORT int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  PASS_COMPLETION(1, request, status, PMPI_Wait(request, status));
  return record_completion(kWait, 1, NULL, status);
}

EXPORT int MPI_Waitall(int count, MPI_Request requests[], MPI_Status* statuses) {
  PASS_COMPLETION(count, requests, statuses, PMPI_Waitall(count, requests, statuses));
  return record_completion(kWait, count, NULL, statuses);
}

EXPORT int MPI_Waitany(int count, MPI_Request requests[], int* index, MPI_Status* status) {
  PASS_COMPLETION(count, requests, status, PMPI_Waitany(count, requests, index, status));
  return record_completion(kWait, *index != MPI_UNDEFINED, index, status);
}

EXPORT int MPI_Waitsome(int count, MPI_Request requests[], int* done, int indices[], MPI_Status* statuses) {
  PASS_COMPLETION(count, requests, statuses, PMPI_Waitsome(count, requests, done, indices, statuses));
  return record_completion(kWait, *done, indices, statuses);
}

EXPORT int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
  PASS_COMPLETION(1, request, status, PMPI_Test(request, flag, status));
  return record_completion(kTest, *flag != 0, NULL, status);
}

EXPORT int MPI_Testall(int count, MPI_Request requests[], int* flag, MPI_Status* statuses) {
  PASS_COMPLETION(count, requests, statuses, PMPI_Testall(count, requests, flag, statuses));
  return record_completion(kTest, *flag ? count : 0, NULL, statuses);
}

EXPORT int MPI_Testany(int count, MPI_Request requests[], int* index, int* flag, MPI_Status* status) {
  PASS_COMPLETION(count, requests, status, PMPI_Testany(count, requests, index, flag, status));
  return record_completion(kTest, *flag && *index != MPI_UNDEFINED, index, status);
}

EXPORT int MPI_Testsome(int count, MPI_Request requests[], int* done, int indices[], MPI_Status* statuses) {
  PASS_COMPLETION(count, requests, statuses, PMPI_Testsome(count, requests, done, indices, statuses));
  return record_completion(kTest, *done, indices, statuses);
}

EXPORT int MPI_Request_get_status(MPI_Request request, int* flag, MPI_Status* status) {
  PASS_COMPLETION(1, &request, status, PMPI_Request_get_status(request, flag, status));
  return record_completion(kPeek, *flag != 0, NULL, status);
}

EXPORT int MPI_Cancel(MPI_Request* request) {
  PASS(PMPI_Cancel(request));
  slots[known(HANDLE(*request))].cancelling = true;
  return leave_call();
}

EXPORT int MPI_Request_free(MPI_Request* request) {
  const MPI_Request handle = request ? *request : MPI_REQUEST_NULL;
  PASS(PMPI_Request_free(request));
  const int number = known(HANDLE(handle));
  const struct slot slot = slots[number];
  release(number);
  // Nobody can learn any more whether the cancellation worked. The program counts on it.
  const bool cancelled = slot.active && slot.cancelling;
  if (cancelled) overwrite(slot.line, "#");
  if (cancelled || (slot.verb && !slot.active)) return leave_call();
  begin_action("free");
  put_number(number);
  return end_action();
}
