// Plays a rank's file in our own format: its header, its messages and its requests.
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "replay/play/player.h"

// A poll is repeated until it succeeds. Nothing changes meanwhile, so emurun skips to the arrival.
#define UNTIL_DONE(call) \
  for (int done = 0; !done;) check(reader, call)

struct envelope {
  int peer;
  int tag;
  int64_t bytes;
};

static struct envelope read_envelope(struct reader* reader) {
  const int peer = read_rank(reader, "peer");
  const int tag = read_tag(reader);
  return (struct envelope){peer, tag, read_bytes(reader)};
}

static void play_compute(struct reader* reader) {
  required_word(reader, "amount of work");
  emulator->compute(as_amount(reader, "amount of work", LONGEST_TIME * LONGEST_TIME));
}

static void play_sleep(struct reader* reader) {
  required_word(reader, "duration");
  const double duration = as_amount(reader, "duration", LONGEST_TIME);
  if (duration > 0) emulator->sleep(duration);
}

static void send_with(struct reader* reader, __typeof__(MPI_Send_c) send) {
  const MPI_Comm comm = *read_comm(reader);
  const struct envelope to = read_envelope(reader);
  check(reader, send(outgoing_buffer(to.bytes), to.bytes, MPI_BYTE, to.peer, to.tag, comm));
}

static void start_with(struct reader* reader, __typeof__(MPI_Isend_c) start) {
  MPI_Request* request = read_new_request(reader);
  const MPI_Comm comm = *read_comm(reader);
  const struct envelope to = read_envelope(reader);
  check(reader, start(outgoing_buffer(to.bytes), to.bytes, MPI_BYTE, to.peer, to.tag, comm, request));
}

static void play_send(struct reader* reader) { send_with(reader, MPI_Send_c); }
static void play_ssend(struct reader* reader) { send_with(reader, MPI_Ssend_c); }
static void play_bsend(struct reader* reader) { send_with(reader, MPI_Bsend_c); }
static void play_isend(struct reader* reader) { start_with(reader, MPI_Isend_c); }
static void play_issend(struct reader* reader) { start_with(reader, MPI_Issend_c); }
static void play_ibsend(struct reader* reader) { start_with(reader, MPI_Ibsend_c); }

// In these, `request` is null for the blocking form.
static void receive(struct reader* reader, MPI_Request* request) {
  const MPI_Comm comm = *read_comm(reader);
  const struct envelope from = read_envelope(reader);
  void* in = incoming_buffer(from.bytes);
  check(reader, request ? MPI_Irecv_c(in, from.bytes, MPI_BYTE, from.peer, from.tag, comm, request)
                        : MPI_Recv_c(in, from.bytes, MPI_BYTE, from.peer, from.tag, comm, MPI_STATUS_IGNORE));
}

static void exchange(struct reader* reader, MPI_Request* request) {
  const MPI_Comm comm = *read_comm(reader);
  const struct envelope to = read_envelope(reader);
  const struct envelope from = read_envelope(reader);
  void *out = outgoing_buffer(to.bytes), *in = incoming_buffer(from.bytes);
  check(reader, request ? MPI_Isendrecv_c(out, to.bytes, MPI_BYTE, to.peer, to.tag, in, from.bytes, MPI_BYTE,
                                          from.peer, from.tag, comm, request)
                        : MPI_Sendrecv_c(out, to.bytes, MPI_BYTE, to.peer, to.tag, in, from.bytes, MPI_BYTE,
                                         from.peer, from.tag, comm, MPI_STATUS_IGNORE));
}

static void receive_reserved(struct reader* reader, MPI_Request* request) {
  MPI_Message* message = read_message(reader);
  const int64_t bytes = read_bytes(reader);
  check(reader, request ? MPI_Imrecv_c(incoming_buffer(bytes), bytes, MPI_BYTE, message, request)
                        : MPI_Mrecv_c(incoming_buffer(bytes), bytes, MPI_BYTE, message, MPI_STATUS_IGNORE));
}

static void play_recv(struct reader* reader) { receive(reader, NULL); }
static void play_irecv(struct reader* reader) { receive(reader, read_new_request(reader)); }
static void play_sendrecv(struct reader* reader) { exchange(reader, NULL); }
static void play_isendrecv(struct reader* reader) { exchange(reader, read_new_request(reader)); }
static void play_mrecv(struct reader* reader) { receive_reserved(reader, NULL); }
static void play_imrecv(struct reader* reader) { receive_reserved(reader, read_new_request(reader)); }

// `message` is null unless the probe reserves what it finds.
static void probe(struct reader* reader, bool polls, MPI_Message* message) {
  const MPI_Comm comm = *read_comm(reader);
  const int from = read_rank(reader, "peer");
  const int tag = read_tag(reader);
  if (polls) {
    UNTIL_DONE(message ? MPI_Improbe(from, tag, comm, &done, message, MPI_STATUS_IGNORE)
                       : MPI_Iprobe(from, tag, comm, &done, MPI_STATUS_IGNORE));
  } else {
    check(reader, message ? MPI_Mprobe(from, tag, comm, message, MPI_STATUS_IGNORE)
                          : MPI_Probe(from, tag, comm, MPI_STATUS_IGNORE));
  }
}

static void play_probe(struct reader* reader) { probe(reader, false, NULL); }
static void play_iprobe(struct reader* reader) { probe(reader, true, NULL); }
static void play_mprobe(struct reader* reader) { probe(reader, false, read_new_message(reader)); }
static void play_improbe(struct reader* reader) { probe(reader, true, read_new_message(reader)); }

static MPI_Request* read_request(struct reader* reader) {
  required_word(reader, "request");
  return as_request(reader);
}

static void play_wait(struct reader* reader) {
  required_word(reader, "request");
  do check(reader, MPI_Wait(as_request(reader), MPI_STATUS_IGNORE));
  while (next_word(reader));
}

// One call must test them all, since each call costs time.
static void play_test(struct reader* reader) {
  MPI_Request** places = NULL;
  MPI_Request* handles = NULL;
  int count = 0;
  required_word(reader, "request");
  do {
    places = resized(places, count + 1, sizeof *places);
    handles = resized(handles, count + 1, sizeof *handles);
    places[count] = as_request(reader);
    handles[count] = *places[count];
    *places[count++] = MPI_REQUEST_NULL;  // so that naming it twice is refused
  } while (next_word(reader));
  // GCC 12 takes the constant for an array that is too short.
  MPI_Status* volatile statuses = MPI_STATUSES_IGNORE;
  UNTIL_DONE(MPI_Testall(count, handles, &done, statuses));
  for (int i = 0; i < count; ++i) *places[i] = handles[i];
  __libc_free(places);
  __libc_free(handles);
}

static void play_peek(struct reader* reader) {
  const MPI_Request request = *read_request(reader);
  UNTIL_DONE(MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE));
}

static void play_start(struct reader* reader) { check(reader, MPI_Start(read_request(reader))); }
static void play_free(struct reader* reader) { check(reader, MPI_Request_free(read_request(reader))); }

// The commonest come first.
#define ACTION(verb) \
  { #verb, play_##verb }
static const struct {
  const char* verb;
  void (*play)(struct reader* reader);
} kActions[] = {
    ACTION(compute),  ACTION(send),   ACTION(recv),   ACTION(wait),      ACTION(irecv),  ACTION(isend),
    ACTION(sendrecv), ACTION(test),   ACTION(iprobe), ACTION(probe),     ACTION(sleep),  ACTION(ssend),
    ACTION(issend),   ACTION(bsend),  ACTION(ibsend), ACTION(isendrecv), ACTION(mprobe), ACTION(improbe),
    ACTION(mrecv),    ACTION(imrecv), ACTION(peek),   ACTION(start),     ACTION(free),
};

void play_recorded(struct reader* reader, const char* verb) {
  for (size_t i = 0; i < sizeof kActions / sizeof *kActions; ++i) {
    if (strcmp(verb, kActions[i].verb) != 0) continue;
    kActions[i].play(reader);
    return;
  }
  if (!play_collective(reader, verb) && !play_constructor(reader, verb))
    refuse_line(reader, "'%s' is not an action.", verb);
}

static void expect_word(struct reader* reader, const char* word) {
  if (!next_word(reader) || strcmp(reader->word, word) != 0)
    refuse_line(reader,
                "a trace starts with a line such as '" EMU_TRACE_MAGIC
                " 2 rank 0 of 4', and this file does not.\n"
                "Name a folder that emurun --record or emurecord has filled, or record the run again.");
}

static void read_header(struct reader* reader, int rank, int size) {
  next_line(reader);
  expect_word(reader, EMU_TRACE_MAGIC);
  const int version = (int)read_integer(reader, "version", 1, INT_MAX);
  if (version > EMU_TRACE_VERSION)
    refuse_line(reader, "the trace has version %d, and this emurun reads up to %d.\nUse a later emurun.",
                version, EMU_TRACE_VERSION);
  expect_word(reader, "rank");
  const int its_rank = (int)read_integer(reader, "rank", 0, INT_MAX);
  expect_word(reader, "of");
  const int its_size = (int)read_integer(reader, "number of ranks", 1, INT_MAX);
  if (its_size != size && rank == 0)
    refuse_line(reader, "the trace has %d ranks, and this run has %d.\nUse -np %d.", its_size, size,
                its_size);
  if (its_rank != rank || its_size != size)
    refuse_line(reader,
                "this is rank %d of %d, in the place of rank %d of %d.\n"
                "Keep the files of one recording together, under their own names.",
                its_rank, its_size, rank, size);
  if (rank != 0) return;
  char* origin = rest_of_line(reader);
  char* text = formatted(
      "computation takes the time that was recorded%s%.80s, over hosts.relative_speed; "
      "this platform's kernel costs play no part.",
      *origin ? " on the " : "", origin);
  emulator->notice(text);
  __libc_free(text);
  __libc_free(origin);
}

// Found out first, rather than after hours of replay.
static void refuse_if_unfinished(const char* path) {
  if (ends_with(path, "end")) return;
  struct reader* reader = open_reader(path);
  bool ended = false;
  while (next_line(reader)) ended = strcmp(next_word(reader), "end") == 0 || ended;
  if (!ended)
    refuse_line(
        reader,
        "the trace stops here, without its line 'end': the run did not reach MPI_Finalize, or the file "
        "was cut short.\nRecord a run that finishes, and copy the whole of each file.");
  __libc_free(reader);
}

void play_recording(const char* folder) {
  const int rank = rank_in(MPI_COMM_WORLD);
  const char* path = formatted(EMU_TRACE_FILE, folder, rank);
  if (rank == 0 && access(path, F_OK) != 0)
    refuse(
        "there is no %s.\nName a folder that emurun --record or emurecord has filled, or the index file of "
        "a trace of SimGrid.",
        path);
  struct reader* reader = open_reader(path);
  read_header(reader, rank, size_of(MPI_COMM_WORLD));
  refuse_if_unfinished(path);

  bool finalized = false;
  while (next_line(reader)) {
    char verb[kLongestWord + 1];
    memcpy(verb, next_word(reader), sizeof verb);
    if (finalized && strcmp(verb, "end") == 0) {
      if (next_word(reader) || next_line(reader)) refuse_line(reader, "nothing may follow 'end'.");
      return;
    }
    if (finalized && strcmp(verb, "compute") != 0 && strcmp(verb, "sleep") != 0)
      refuse_line(reader, "'%s' comes after 'finalize'.", verb);
    if (strcmp(verb, "end") == 0) break;
    go_to_site_of(verb);
    if (strcmp(verb, "finalize") == 0)
      finalized = MPI_Finalize() == MPI_SUCCESS;
    else if (!play_site(reader, verb))
      play_recorded(reader, verb);
    expect_end_of_line(reader);
  }
  refuse_line(reader, "a trace must close with the lines 'finalize' and 'end'.");
}
