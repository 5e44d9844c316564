// Makes a collective call from its sizes alone. All blocks start at the same address, since none has
// contents.
#include <limits.h>
#include <string.h>

#include "replay/play/player.h"

// The fields that follow the communicator: Root, Size of each block, List, and the Operation with its
// element.
static const struct {
  const char* verb;
  const char* fields;
} kKinds[] = {
    [kBarrier] = {"barrier", ""},
    [kBcast] = {"bcast", "RS"},
    [kGather] = {"gather", "RSS"},
    [kGatherv] = {"gatherv", "RSL"},
    [kScatter] = {"scatter", "RSS"},
    [kScatterv] = {"scatterv", "RLS"},
    [kAllgather] = {"allgather", "SS"},
    [kAllgatherv] = {"allgatherv", "SL"},
    [kAlltoall] = {"alltoall", "SS"},
    [kAlltoallv] = {"alltoallv", "LL"},
    [kAlltoallw] = {"alltoallw", "LL"},
    [kNeighborAllgather] = {"neighbor_allgather", "SS"},
    [kNeighborAllgatherv] = {"neighbor_allgatherv", "SL"},
    [kNeighborAlltoall] = {"neighbor_alltoall", "SS"},
    [kNeighborAlltoallv] = {"neighbor_alltoallv", "LL"},
    [kNeighborAlltoallw] = {"neighbor_alltoallw", "LL"},
    [kReduce] = {"reduce", "RSO"},
    [kAllreduce] = {"allreduce", "SO"},
    [kScan] = {"scan", "SO"},
    [kExscan] = {"exscan", "SO"},
    [kReduceScatterBlock] = {"reduce_scatter_block", "SO"},
    [kReduceScatter] = {"reduce_scatter", "LO"},
};

struct reduction {
  MPI_Datatype type;
  MPI_Op op;
  bool is_made;
};

#define UNUSED __attribute__((unused))
static void combine_nothing(UNUSED void* in, UNUSED void* out, UNUSED int* count, UNUSED MPI_Datatype* type) {
}

// Any type of that size will do, with any operation that has the same traits.
static struct reduction reduction_for(int element, enum operation operation) {
  static const struct reduction kPredefined[] = {
      {MPI_INT8_T, MPI_SUM, false},
      {MPI_INT16_T, MPI_SUM, false},
      {MPI_INT32_T, MPI_SUM, false},
      {MPI_INT64_T, MPI_SUM, false},
      {MPI_C_DOUBLE_COMPLEX, MPI_SUM, false},
      {MPI_C_LONG_DOUBLE_COMPLEX, MPI_SUM, false},
      {MPI_SHORT_INT, MPI_MAXLOC, false},
      {MPI_DOUBLE_INT, MPI_MAXLOC, false},
      {MPI_LONG_DOUBLE_INT, MPI_MAXLOC, false},
  };
  for (size_t i = 0; operation == kBuiltin && i < sizeof kPredefined / sizeof *kPredefined; ++i) {
    int size = 0;
    MPI_Type_size(kPredefined[i].type, &size);
    if (size == element) return kPredefined[i];
  }
  struct reduction made = {.is_made = true};
  MPI_Type_contiguous(element, MPI_BYTE, &made.type);
  MPI_Type_commit(&made.type);
  MPI_Op_create(combine_nothing, operation != kOrdered, &made.op);
  return made;
}

// How many blocks the rank sends and receives.
static struct degrees blocks_in(const struct collective* call) {
  if (call->kind >= kNeighborAllgather && call->kind <= kNeighborAlltoallw) {
    const struct degrees degrees = degrees_in(call->comm);
    return (struct degrees){degrees.in, call->kind <= kNeighborAllgatherv ? 1 : degrees.out};
  }
  const int peers = peers_in(call->comm), at_root = is_root(call->comm, call->root) ? peers : 0;
  switch (call->kind) {
    case kGather:
    case kGatherv: return (struct degrees){at_root, 1};
    case kScatter:
    case kScatterv: return (struct degrees){1, at_root};
    case kAllgather:
    case kAllgatherv: return (struct degrees){peers, 1};
    case kAlltoall:
    case kAlltoallv:
    case kAlltoallw: return (struct degrees){peers, peers};
    case kReduceScatterBlock:
    case kReduceScatter: return (struct degrees){1, size_of(call->comm)};
    default: return (struct degrees){1, 1};
  }
}

static double total_of(const struct reader* reader, struct blocks blocks, int number) {
  if (!blocks.list) return (double)blocks.each * number;
  if (blocks.length != number && number > 0)
    refuse_line(reader, "a list has %d items, and this rank has %d peers in the call.", blocks.length,
                number);
  double total = 0;
  for (int i = 0; i < blocks.length; ++i) total += (double)blocks.list[i];
  return total;
}

#define FORMS(Name, name, c, ...)                                          \
  (call->form == kBlocking    ? MPI_##Name##c(__VA_ARGS__)                 \
   : call->form == kImmediate ? MPI_I##name##c(__VA_ARGS__, call->request) \
                              : MPI_##Name##_init##c(__VA_ARGS__, MPI_INFO_NULL, call->request))

static int call_mpi(const struct collective* call, int64_t bytes, struct reduction how, const MPI_Aint* zeros,
                    const MPI_Datatype* types) {
  void* out = call->outgoing.in_place ? MPI_IN_PLACE : outgoing_buffer(bytes);
  void* in = call->incoming.in_place ? MPI_IN_PLACE : incoming_buffer(bytes);
  const MPI_Count count = call->outgoing.each;
  const MPI_Comm comm = call->comm;
  const int root = call->root;
#define OUT out, count, MPI_BYTE
#define IN in, call->incoming.each, MPI_BYTE
#define OUT_V(type) out, call->outgoing.list, zeros, type
#define IN_V(type) in, call->incoming.list, zeros, type
  switch (call->kind) {
    case kBarrier: return FORMS(Barrier, barrier, , comm);
    case kBcast: return FORMS(Bcast, bcast, _c, OUT, root, comm);
    case kGather: return FORMS(Gather, gather, _c, OUT, IN, root, comm);
    case kGatherv: return FORMS(Gatherv, gatherv, _c, OUT, IN_V(MPI_BYTE), root, comm);
    case kScatter: return FORMS(Scatter, scatter, _c, OUT, IN, root, comm);
    case kScatterv: return FORMS(Scatterv, scatterv, _c, OUT_V(MPI_BYTE), IN, root, comm);
    case kAllgather: return FORMS(Allgather, allgather, _c, OUT, IN, comm);
    case kAllgatherv: return FORMS(Allgatherv, allgatherv, _c, OUT, IN_V(MPI_BYTE), comm);
    case kAlltoall: return FORMS(Alltoall, alltoall, _c, OUT, IN, comm);
    case kAlltoallv: return FORMS(Alltoallv, alltoallv, _c, OUT_V(MPI_BYTE), IN_V(MPI_BYTE), comm);
    case kAlltoallw: return FORMS(Alltoallw, alltoallw, _c, OUT_V(types), IN_V(types), comm);
    case kNeighborAllgather: return FORMS(Neighbor_allgather, neighbor_allgather, _c, OUT, IN, comm);
    case kNeighborAllgatherv:
      return FORMS(Neighbor_allgatherv, neighbor_allgatherv, _c, OUT, IN_V(MPI_BYTE), comm);
    case kNeighborAlltoall: return FORMS(Neighbor_alltoall, neighbor_alltoall, _c, OUT, IN, comm);
    case kNeighborAlltoallv:
      return FORMS(Neighbor_alltoallv, neighbor_alltoallv, _c, OUT_V(MPI_BYTE), IN_V(MPI_BYTE), comm);
    case kNeighborAlltoallw:
      return FORMS(Neighbor_alltoallw, neighbor_alltoallw, _c, OUT_V(types), IN_V(types), comm);
    case kReduce: return FORMS(Reduce, reduce, _c, out, in, count, how.type, how.op, root, comm);
    case kAllreduce: return FORMS(Allreduce, allreduce, _c, out, in, count, how.type, how.op, comm);
    case kScan: return FORMS(Scan, scan, _c, out, in, count, how.type, how.op, comm);
    case kExscan: return FORMS(Exscan, exscan, _c, out, in, count, how.type, how.op, comm);
    case kReduceScatterBlock:
      return FORMS(Reduce_scatter_block, reduce_scatter_block, _c, out, in, count, how.type, how.op, comm);
    case kReduceScatter:
      return FORMS(Reduce_scatter, reduce_scatter, _c, out, in, call->outgoing.list, how.type, how.op, comm);
  }
  return MPI_ERR_INTERN;
}

void run_collective(const struct reader* reader, const struct collective* call) {
  const bool reduces = call->kind >= kReduce;
  const struct degrees blocks = blocks_in(call);
  const double sent = total_of(reader, call->outgoing, blocks.out);
  const double received = total_of(reader, call->incoming, blocks.in);
  // With their padding, pairs such as MPI_DOUBLE_INT take up to twice their size.
  const double bytes = reduces ? 2 * sent * call->element : sent > received ? sent : received;
  if (bytes > (double)MOST_BYTES)
    refuse_line(reader, "the call needs a buffer of %.3g bytes, and a replay has at most %.3g.", bytes,
                (double)MOST_BYTES);

  const int length =
      call->outgoing.length > call->incoming.length ? call->outgoing.length : call->incoming.length;
  MPI_Aint* zeros = resized(NULL, length, sizeof(MPI_Aint) + sizeof(MPI_Datatype));
  MPI_Datatype* types = (MPI_Datatype*)(zeros + length);
  for (int i = 0; i < length; ++i) zeros[i] = 0, types[i] = MPI_BYTE;
  struct reduction how = reduces ? reduction_for(call->element, call->operation) : (struct reduction){0};
  check(reader, call_mpi(call, (int64_t)bytes, how, zeros, types));

  // emurun has copied whatever a pending call still needs.
  if (how.is_made) MPI_Type_free(&how.type), MPI_Op_free(&how.op);
  __libc_free(zeros);
  __libc_free(call->outgoing.list);
  __libc_free(call->incoming.list);
}

static struct blocks read_blocks(struct reader* reader, bool is_list) {
  if (strcmp(required_word(reader, is_list ? "list" : "size"), "inplace") == 0)
    return (struct blocks){.in_place = true};
  if (!is_list) return (struct blocks){.each = as_integer(reader, reader->word, "size", 0, MOST_BYTES)};
  const struct list list = as_list(reader, 0, MOST_BYTES);
  return (struct blocks){.list = list.items, .length = list.length};
}

static enum operation read_operation(struct reader* reader) {
  const char* word = required_word(reader, "operation");
  if (strcmp(word, "builtin") == 0) return kBuiltin;
  if (strcmp(word, "commutative") == 0) return kCommutative;
  if (strcmp(word, "ordered") != 0)
    refuse_line(reader, "the operation is '%s', and must be builtin, commutative or ordered.", word);
  return kOrdered;
}

// Anywhere else the size would be lost, and the call would move nothing.
static void check_in_place(const struct reader* reader, const struct collective* call) {
  const bool scatters = call->kind == kScatter || call->kind == kScatterv;
  const bool collects = call->kind >= kGather && call->kind <= kAlltoallw && !scatters;
  if ((call->outgoing.in_place && !collects) || (call->incoming.in_place && !scatters))
    refuse_line(reader,
                "'inplace' stands only for what a gather or an all-to-all sends, or a scatter receives.\n"
                "Write the size.");
}

static void play(struct reader* reader, enum collective_kind kind, enum form form) {
  struct collective call = {.kind = kind, .form = form};
  if (form != kBlocking) call.request = read_new_request(reader);
  call.comm = *read_comm(reader);
  struct blocks* side = &call.outgoing;
  for (const char* field = kKinds[kind].fields; *field; ++field) {
    if (*field == 'R') {
      call.root = read_rank(reader, "root");
    } else if (*field == 'O') {
      call.element = (int)read_integer(reader, "size of an element", 0, INT_MAX);
      call.operation = read_operation(reader);
    } else {
      *side = read_blocks(reader, *field == 'L');
      side = &call.incoming;
    }
  }
  check_in_place(reader, &call);
  if (kind >= kReduce && next_word(reader)) {
    if (strcmp(reader->word, "inplace") != 0)
      refuse_line(reader, "only 'inplace' may follow the operation, and not '%s'.", reader->word);
    call.outgoing.in_place = true;
  }
  run_collective(reader, &call);
}

bool play_collective(struct reader* reader, const char* verb) {
  const enum form form = *verb == 'i' ? kImmediate : strstr(verb, "_init") ? kPersistent : kBlocking;
  const char* name = verb + (form == kImmediate);
  for (enum collective_kind kind = kBarrier; kind <= kReduceScatter; ++kind) {
    const size_t length = strlen(kKinds[kind].verb);
    if (strncmp(name, kKinds[kind].verb, length) != 0 ||
        strcmp(name + length, form == kPersistent ? "_init" : "") != 0)
      continue;
    play(reader, kind, form);
    return true;
  }
  return false;
}
