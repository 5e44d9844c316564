// Plays a time-independent trace of SimGrid 3.32, as `smpirun -trace-ti` writes it or as people do.
//
// A line is a rank, a verb and numbers. Sizes count elements, whose datatypes come last, as optional codes.
// There is only the world communicator, and a request is known by its source, destination and tag.
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "replay/play/player.h"

// SimGrid writes its MPI_UNDEFINED for any peer that is no rank, and its own values in older traces.
enum { kUndefined = -333, kAnyTag = -444, kAnySource = -555, kNobody = -666, kDerivedType = -1 };
static const double kMostFlops = 1e30;

// By code, as SimGrid's MPI_Type_size gives them. 0 marks a code that no message can have.
static const unsigned char kTypeSizes[] = {
    8, 4,  1,  2, 8, 4, 1,  8,  1, 1, 2, 4,  8, 8,  16, 4, 1, 1, 2, 4,  8,  1, 2, 4, 8, 8, 16, 32, 8, 8,
    8, 16, 16, 8, 8, 8, 16, 16, 4, 4, 8, 16, 8, 16, 16, 4, 2, 4, 8, 16, 32, 0, 0, 0, 0, 0, 0,  1,  0, 8};

struct pending {
  int source, destination, tag;
  MPI_Request request;
};

struct player {
  struct reader* reader;
  int rank, size;
  int default_element;
  double* numbers;  // of the line
  int count, room;
  struct pending* pending;  // oldest first
  int pending_count;
};

static void read_numbers(struct player* player) {
  for (player->count = 0; next_word(player->reader); ++player->count) {
    if (player->count == player->room)
      player->numbers = resized(player->numbers, player->room += player->room + 8, sizeof(double));
    char* end = NULL;
    player->numbers[player->count] = strtod(player->reader->word, &end);
    if (*end) refuse_line(player->reader, "'%s' is not a number.", player->reader->word);
  }
}

static void expect_fields(const struct player* player, int least, int optional) {
  if (player->count < least || player->count > least + optional)
    refuse_line(player->reader, "the action has %d fields, and needs from %d to %d with %d ranks.",
                player->count, least, least + optional, player->size);
}

static double amount_at(const struct player* player, int index, const char* what, double least, double most) {
  const double number = player->numbers[index];
  if (!(number >= least && number <= most))
    refuse_line(player->reader, "the %s is %g, and must be from %g to %g.", what, number, least, most);
  return number;
}

static int64_t whole_at(const struct player* player, int index, const char* what, double least, double most) {
  const double number = amount_at(player, index, what, least, most);
  if (number != (double)(int64_t)number)
    refuse_line(player->reader, "the %s is %g, which is not whole.", what, number);
  return (int64_t)number;
}

static int element_at(const struct player* player, int index) {
  if (index >= player->count) return player->default_element;
  const int64_t code = whole_at(player, index, "datatype", kDerivedType, sizeof kTypeSizes - 1);
  if (code == kDerivedType)
    refuse_line(player->reader,
                "the datatype is a derived one, whose size SimGrid did not write.\n"
                "Record the program with emurun --record or emurecord.");
  if (kTypeSizes[code] == 0) refuse_line(player->reader, "no message can have the datatype %d.", (int)code);
  return kTypeSizes[code];
}

static int64_t bytes_at(const struct player* player, int index, int element) {
  const int64_t most = MOST_BYTES / element;
  return whole_at(player, index, "count", 0, (double)most) * element;
}

static int rank_at(const struct player* player, int index) {
  if (index >= player->count) return 0;
  const int rank = (int)whole_at(player, index, "rank", 0, INT_MAX);
  if (rank >= player->size)
    refuse_line(player->reader,
                "the trace has a rank %d, and this run has %d ranks.\nGive -np the trace's number of ranks.",
                rank, player->size);
  return rank;
}

static int peer_at(const struct player* player, int index, bool is_source) {
  const double peer = player->numbers[index];
  if (peer == kNobody || (peer == kUndefined && !is_source)) return MPI_PROC_NULL;
  return peer == kUndefined || peer == kAnySource ? MPI_ANY_SOURCE : rank_at(player, index);
}

static int tag_at(const struct player* player, int index) {
  return player->numbers[index] == kAnyTag ? MPI_ANY_TAG : (int)whole_at(player, index, "tag", 0, INT_MAX);
}

static void compute_at(const struct player* player, int index) {
  const double flops = amount_at(player, index, "number of flops", 0, kMostFlops);
  if (flops > 0) emulator->compute_flops(flops);
}

static MPI_Request* add_pending(struct player* player, int source, int destination, int tag) {
  player->pending = resized(player->pending, player->pending_count + 1, sizeof *player->pending);
  player->pending[player->pending_count] = (struct pending){source, destination, tag, MPI_REQUEST_NULL};
  return &player->pending[player->pending_count++].request;
}

static bool is(const char* verb, const char* name) { return strcasecmp(verb, name) == 0; }

static bool play_transfer(struct player* player, const char* verb) {
  const bool immediate = *verb == 'i' || *verb == 'I';
  const char* name = verb + immediate;
  const bool receives = is(name, "recv"), synchronous = is(name, "ssend"), buffered = is(name, "bsend");
  if (!receives && !synchronous && !buffered && !is(name, "send")) return false;
  expect_fields(player, 3, 1);
  const int peer = peer_at(player, 0, receives), tag = tag_at(player, 1);
  if (receives && immediate && player->numbers[0] == kUndefined)
    emulator->notice(
        "SimGrid writes 'irecv -333' for both MPI_ANY_SOURCE and MPI_PROC_NULL; it is taken for the first. "
        "If the replay deadlocks, write -666 for the second, in its 'wait' too.");
  // A receive may leave its size to the message.
  const bool open = receives && player->numbers[2] <= 0;
  const int64_t bytes = open ? INT_MAX : bytes_at(player, 2, element_at(player, 3));
  void* data = outgoing_buffer(bytes);
  const MPI_Comm world = MPI_COMM_WORLD;
  int result = 0;
  if (receives && immediate) {
    result =
        MPI_Irecv_c(data, bytes, MPI_BYTE, peer, tag, world, add_pending(player, peer, player->rank, tag));
  } else if (receives) {
    result = MPI_Recv_c(data, bytes, MPI_BYTE, peer, tag, world, MPI_STATUS_IGNORE);
  } else if (immediate) {
    result = (synchronous ? MPI_Issend_c
              : buffered  ? MPI_Ibsend_c
                          : MPI_Isend_c)(data, bytes, MPI_BYTE, peer, tag, world,
                                        add_pending(player, player->rank, peer, tag));
  } else {
    result = (synchronous ? MPI_Ssend_c
              : buffered  ? MPI_Bsend_c
                          : MPI_Send_c)(data, bytes, MPI_BYTE, peer, tag, world);
  }
  check(player->reader, result);
  return true;
}

// The trace does not say which test succeeded, so each is made once. A request that is missing has been
// completed by one.
static void complete(struct player* player, bool waits) {
  expect_fields(player, 3, 0);
  const int source = peer_at(player, 0, true), destination = peer_at(player, 1, false),
            tag = tag_at(player, 2);
  for (int i = 0; i < player->pending_count; ++i) {
    struct pending* found = &player->pending[i];
    if (found->source != source || found->destination != destination || found->tag != tag) continue;
    int done = 1;
    check(player->reader, waits ? MPI_Wait(&found->request, MPI_STATUS_IGNORE)
                                : MPI_Test(&found->request, &done, MPI_STATUS_IGNORE));
    if (done) memmove(found, found + 1, (--player->pending_count - i) * sizeof *found);
    return;
  }
}

static void wait_for_all(struct player* player) {
  for (int i = 0; i < player->pending_count; ++i)
    check(player->reader, MPI_Wait(&player->pending[i].request, MPI_STATUS_IGNORE));
  player->pending_count = 0;
}

// SimGrid writes no tags for these.
static void exchange(const struct player* player) {
  expect_fields(player, 4, 2);
  const int64_t out = bytes_at(player, 0, element_at(player, 4)),
                in = bytes_at(player, 2, element_at(player, 5));
  check(player->reader,
        MPI_Sendrecv_c(outgoing_buffer(out), out, MPI_BYTE, peer_at(player, 1, false), 0, incoming_buffer(in),
                       in, MPI_BYTE, peer_at(player, 3, true), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

static struct blocks blocks_at(const struct player* player, int index, bool is_list, int element) {
  if (!is_list) return (struct blocks){.each = bytes_at(player, index, element)};
  MPI_Count* list = resized(NULL, player->size, sizeof *list);
  for (int i = 0; i < player->size; ++i) list[i] = bytes_at(player, index + i, element);
  return (struct blocks){.list = list, .length = player->size};
}

// Counts out, counts in, the root if there is one, and two datatypes.
static void move_blocks(struct player* player, enum collective_kind kind) {
  const bool rooted = kind <= kScatterv, totals = kind == kAlltoallv;
  const bool out_list = kind == kScatterv || totals,
             in_list = kind == kGatherv || kind == kAllgatherv || totals;
  const int in_at = (out_list ? player->size : 1) + 2 * totals;
  const int root_at = in_at + (in_list ? player->size : 1), types_at = root_at + rooted;
  // SimGrid leaves out a receive count of zero.
  if (!in_list && player->count == types_at + 1) {
    player->numbers = resized(player->numbers, ++player->room, sizeof(double));
    memmove(player->numbers + in_at + 1, player->numbers + in_at, (player->count++ - in_at) * sizeof(double));
    player->numbers[in_at] = 0;
  }
  expect_fields(player, root_at, rooted + 2);
  struct collective call = {
      .kind = kind, .comm = MPI_COMM_WORLD, .root = rooted ? rank_at(player, root_at) : 0};
  // Only one side matters on each rank of a rooted call, and the other may have no datatype.
  const bool sends = !rooted || (kind >= kScatter) == (call.root == player->rank);
  const bool receives = !rooted || !sends;
  const struct blocks unused = {.in_place = call.root == player->rank};
  call.outgoing = sends ? blocks_at(player, totals, out_list, element_at(player, types_at)) : unused;
  call.incoming = receives ? blocks_at(player, in_at, in_list, element_at(player, types_at + 1)) : unused;
  run_collective(player->reader, &call);
}

// Counts, the flops that the reduction takes, the root if there is one, and a datatype.
static void reduce(const struct player* player, enum collective_kind kind) {
  const bool rooted = kind == kReduce, is_list = kind == kReduceScatter;
  const int flops_at = is_list ? player->size : 1;
  bool empty = is_list;
  for (int i = 0; i < player->count - 1; ++i) empty = empty && player->numbers[i] == 0;
  if (empty)
    refuse_line(player->reader,
                "this is how SimGrid writes MPI_Reduce_scatter_block, with its counts lost.\n"
                "Record the program with emurun --record or emurecord.");
  expect_fields(player, flops_at + 1, rooted + 1);
  run_collective(player->reader, &(struct collective){.kind = kind,
                                                      .comm = MPI_COMM_WORLD,
                                                      .root = rooted ? rank_at(player, flops_at + 1) : 0,
                                                      .element = element_at(player, flops_at + 1 + rooted),
                                                      .outgoing = blocks_at(player, 0, is_list, 1)});
  compute_at(player, flops_at);
}

static bool play_any_collective(struct player* player, const char* verb) {
  static const struct {
    const char* verb;
    enum collective_kind kind;
  } kVerbs[] = {{"barrier", kBarrier},     {"bcast", kBcast},           {"gather", kGather},
                {"gatherv", kGatherv},     {"scatter", kScatter},       {"scatterv", kScatterv},
                {"allgather", kAllgather}, {"allgatherv", kAllgatherv}, {"alltoall", kAlltoall},
                {"alltoallv", kAlltoallv}, {"reduce", kReduce},         {"allreduce", kAllreduce},
                {"scan", kScan},           {"exscan", kExscan},         {"reducescatter", kReduceScatter}};
  for (size_t i = 0; i < sizeof kVerbs / sizeof *kVerbs; ++i) {
    if (!is(verb, kVerbs[i].verb)) continue;
    struct collective call = {.kind = kVerbs[i].kind, .comm = MPI_COMM_WORLD};
    if (call.kind >= kReduce) {
      reduce(player, call.kind);
    } else if (call.kind > kBcast) {
      move_blocks(player, call.kind);
    } else {
      call.kind == kBcast ? expect_fields(player, 1, 2) : expect_fields(player, 0, 0);
      if (call.kind == kBcast) call.outgoing.each = bytes_at(player, 0, element_at(player, 2));
      call.root = rank_at(player, 1);
      run_collective(player->reader, &call);
    }
    return true;
  }
  return false;
}

static void play_action(struct player* player, const char* verb) {
  // These say nothing about time, and SimGrid's replay passes over them too.
  if (is(verb, "location") || is(verb, "comm_size") || is(verb, "comm_dup") || is(verb, "comm_split")) return;
  read_numbers(player);
  if (is(verb, "compute")) {
    expect_fields(player, 1, 0);
    compute_at(player, 0);
  } else if (is(verb, "sleep")) {
    expect_fields(player, 1, 0);
    if (amount_at(player, 0, "duration", 0, LONGEST_TIME) > 0) emulator->sleep(player->numbers[0]);
  } else if (is(verb, "init")) {
    player->default_element = player->count > 0 ? sizeof(double) : 1;
  } else if (is(verb, "wait") || is(verb, "test")) {
    complete(player, is(verb, "wait"));
  } else if (is(verb, "waitall")) {
    wait_for_all(player);
  } else if (is(verb, "sendrecv")) {
    exchange(player);
  } else if (!play_transfer(player, verb) && !play_any_collective(player, verb)) {
    refuse_line(player->reader,
                "'%s' is not an action that can be replayed from SimGrid's format.\n"
                "Check its spelling, or record the program with emurun --record or emurecord.",
                verb);
  }
}

// SimGrid writes paths from the folder in which it ran, and puts the files in a folder beside the index.
static const char* locate(const struct reader* index, const char* listed) {
  const char* slash = strrchr(index->path, '/');
  const int folder = slash ? (int)(slash + 1 - index->path) : 0;
  for (const char* tail = listed; tail; tail = strchr(tail + 1, '/')) {
    char* beside = formatted("%.*s%s", folder, index->path, tail + (*tail == '/'));
    if (access(beside, F_OK) == 0) return beside;
    __libc_free(beside);
    if (tail == listed && access(listed, F_OK) == 0) return listed;
  }
  refuse_line(index,
              "there is no file '%s', here or beside this list of files.\n"
              "Copy the whole trace; or, if this is meant as an action, start it with a rank's number.",
              listed);
}

// The file with this rank's actions: the one given, or one that it lists.
static const char* file_of_rank(const char* path, int rank, int size) {
  struct reader* reader = open_reader(path);
  if (!next_line(reader)) refuse_line(reader, "the file is empty.\nName a trace of a run that finished.");
  char* first = rest_of_line(reader);
  const size_t digits = strspn(first, "0123456789");
  if (strncmp(first, EMU_TRACE_MAGIC, strlen(EMU_TRACE_MAGIC)) == 0)
    refuse_line(reader, "this is the file of one rank.\nName the folder that holds it.");
  if (digits == 0 || (first[digits] != ' ' && first[digits] != '\t')) {
    path = rank == 0 ? locate(reader, first) : NULL;
    int files = 1;
    // Only rank 0 needs to read it all.
    for (; (rank == 0 || files <= rank) && next_line(reader); ++files)
      if (files == rank) path = locate(reader, rest_of_line(reader));
    if (rank == 0 && files != size && files != 1)
      refuse_line(reader, "the trace has %d ranks, and this run has %d.\nUse -np %d.", files, size, files);
    if (!path) path = locate(reader, first);
  }
  __libc_free(reader);
  return path;
}

void play_simgrid(const char* path) {
  struct player player = {
      .rank = rank_in(MPI_COMM_WORLD), .size = size_of(MPI_COMM_WORLD), .default_element = 1};
  struct reader* reader = player.reader = open_reader(file_of_rank(path, player.rank, player.size));
  bool began = false, finalized = false;
  while (next_line(reader)) {
    const int rank = (int)read_integer(reader, "rank", 0, INT_MAX);
    if (rank >= player.size)
      refuse_line(
          reader,
          "the trace has a rank %d, and this run has %d ranks.\nGive -np the trace's number of ranks.", rank,
          player.size);
    if (rank != player.rank) continue;
    char verb[kLongestWord + 1];
    memcpy(verb, required_word(reader, "action"), sizeof verb);
    if (finalized && !is(verb, "compute")) refuse_line(reader, "'%s' comes after 'finalize'.", verb);
    began = true;
    if (is(verb, "finalize"))
      finalized = true;
    else
      play_action(&player, verb);
  }
  if (!began)
    refuse_line(reader, "the trace has no action of rank %d.\nGive -np the trace's number of ranks.",
                player.rank);
  if (!finalized)
    refuse_line(reader,
                "the trace stops here, without a 'finalize' of rank %d: the run did not finish, or the file "
                "was cut short.\nRecord a run that finishes, and copy the whole of each file.",
                player.rank);
  MPI_Finalize();
}
