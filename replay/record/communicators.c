// Numbers communicators, and records the calls that make them: those send messages too.
#include "replay/record/recorder.h"

enum { kWorld, kSelf, kFirstMade };

static MPI_Comm* made;  // MPI_COMM_NULL where a number is free
static int made_count;

int number_of_comm(MPI_Comm comm) {
  if (comm == MPI_COMM_WORLD) return kWorld;
  if (comm == MPI_COMM_SELF) return kSelf;
  for (int index = 0; index < made_count; ++index)
    if (made[index] == comm) return kFirstMade + index;
  stop_recording(
      "the program uses a communicator that comes from a call which the recorder did not see.\n"
      "Link it with no other PMPI tool.");
}

static void put_new_comm(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) {
    put_word("none");
    return;
  }
  int index = 0;
  while (index < made_count && made[index] != MPI_COMM_NULL) ++index;
  if (index == made_count) made = resized(made, ++made_count, sizeof(MPI_Comm));
  made[index] = comm;
  put_number(kFirstMade + index);
}

static void begin_constructor(const char* verb, MPI_Comm parent, MPI_Comm child) {
  begin_action(verb);
  put_comm(parent);
  put_new_comm(child);
}

static int record_free(MPI_Comm comm) {
  const int number = number_of_comm(comm);
  // A persistent request may outlive its communicator, whose number then stays taken. No handle is 0.
  const bool needed = has_persistent_transfer(number);
  made[number - kFirstMade] = needed ? 0 : MPI_COMM_NULL;
  if (needed) return leave_call();
  begin_action("comm_free");
  put_number(number);
  return end_action();
}

EXPORT int MPI_Comm_free(MPI_Comm* comm) {
  const MPI_Comm freed = comm ? *comm : MPI_COMM_NULL;
  PASS(PMPI_Comm_free(comm));
  return record_free(freed);
}

EXPORT int MPI_Comm_disconnect(MPI_Comm* comm) {
  const MPI_Comm freed = comm ? *comm : MPI_COMM_NULL;
  PASS(PMPI_Comm_disconnect(comm));
  return record_free(freed);
}

// `request` is null for the blocking form.
static int record_dup(MPI_Comm comm, MPI_Comm child, MPI_Request* request) {
  request ? begin_request("comm_idup", request) : begin_action("comm_dup");
  put_comm(comm);
  put_new_comm(child);
  return end_action();
}

EXPORT int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* child) {
  PASS(PMPI_Comm_dup(comm, child));
  return record_dup(comm, *child, NULL);
}

EXPORT int MPI_Comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm* child) {
  PASS(PMPI_Comm_dup_with_info(comm, info, child));
  return record_dup(comm, *child, NULL);
}

EXPORT int MPI_Comm_idup(MPI_Comm comm, MPI_Comm* child, MPI_Request* request) {
  PASS(PMPI_Comm_idup(comm, child, request));
  return record_dup(comm, *child, request);
}

EXPORT int MPI_Comm_idup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm* child, MPI_Request* request) {
  PASS(PMPI_Comm_idup_with_info(comm, info, child, request));
  return record_dup(comm, *child, request);
}

static int record_split(MPI_Comm comm, MPI_Comm child, int colour, int key) {
  begin_constructor("comm_split", comm, child);
  colour == MPI_UNDEFINED ? put_word("none") : put_number(colour);
  put_number(key);
  return end_action();
}

EXPORT int MPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm* child) {
  PASS(PMPI_Comm_split(comm, colour, key, child));
  return record_split(comm, *child, colour, key);
}

// The ranks that the group's first members have in the communicator, in a block to be freed.
static int* members_in(MPI_Comm comm, MPI_Group group, int count) {
  int* ranks = resized(NULL, 2 * (size_t)count, sizeof *ranks);
  for (int rank = 0; rank < count; ++rank) ranks[count + rank] = rank;
  MPI_Group whole;
  PMPI_Comm_group(comm, &whole);
  PMPI_Group_translate_ranks(group, count, ranks + count, whole, ranks);
  PMPI_Group_free(&whole);
  return ranks;
}

// The later actions hold only for the groups that the program got, wherever the replay places the ranks.
EXPORT int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* child) {
  PASS(PMPI_Comm_split_type(comm, type, key, info, child));
  if (*child == MPI_COMM_NULL) return record_split(comm, *child, MPI_UNDEFINED, key);
  if (is_inter(comm))
    stop_recording("MPI_Comm_split_type is called on an intercommunicator.\nUse MPI_Comm_split there.");
  MPI_Group group;
  PMPI_Comm_group(*child, &group);
  int* first = members_in(comm, group, 1);
  const int colour = *first;
  __libc_free(first);
  PMPI_Group_free(&group);
  return record_split(comm, *child, colour, key);
}

static int record_members(const char* verb, MPI_Comm comm, MPI_Comm child, MPI_Group group) {
  begin_constructor(verb, comm, child);
  int size = 0;
  PMPI_Group_size(group, &size);
  int* members = members_in(comm, group, size);
  put_ints(size, members);
  __libc_free(members);
  return end_action();
}

EXPORT int MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* child) {
  PASS(PMPI_Comm_create(comm, group, child));
  return record_members("comm_create", comm, *child, group);
}

EXPORT int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* child) {
  PASS(PMPI_Comm_create_group(comm, group, tag, child));
  return record_members("comm_create_group", comm, *child, group);
}

EXPORT int MPI_Intercomm_create(MPI_Comm comm, int leader, MPI_Comm bridge, int remote_leader, int tag,
                                MPI_Comm* child) {
  PASS(PMPI_Intercomm_create(comm, leader, bridge, remote_leader, tag, child));
  const bool leads = rank_in(comm) == leader;
  begin_constructor("intercomm_create", comm, *child);
  put_number(leader);
  put_comm(leads ? bridge : MPI_COMM_WORLD);
  put_number(leads ? remote_leader : 0);
  put_number(leads ? tag : 0);
  return end_action();
}

EXPORT int MPI_Intercomm_merge(MPI_Comm comm, int high, MPI_Comm* child) {
  PASS(PMPI_Intercomm_merge(comm, high, child));
  begin_constructor("intercomm_merge", comm, *child);
  // If both sides asked for the same place, the library chose.
  put_number(rank_in(*child) != rank_in(comm));
  return end_action();
}

// Neither MPICH nor emurun reorders ranks, but being allowed to changes the messages.
EXPORT int MPI_Cart_create(MPI_Comm comm, int axes, const int lengths[], const int periods[], int reorder,
                           MPI_Comm* child) {
  PASS(PMPI_Cart_create(comm, axes, lengths, periods, reorder, child));
  begin_constructor("cart_create", comm, *child);
  put_number(reorder != 0);
  put_ints(axes, lengths);
  put_ints(axes, periods);
  return end_action();
}

EXPORT int MPI_Cart_sub(MPI_Comm comm, const int kept[], MPI_Comm* child) {
  PASS(PMPI_Cart_sub(comm, kept, child));
  begin_constructor("cart_sub", comm, *child);
  put_ints(degrees_in(comm).in / 2, kept);
  return end_action();
}

EXPORT int MPI_Graph_create(MPI_Comm comm, int nodes, const int ends[], const int edges[], int reorder,
                            MPI_Comm* child) {
  PASS(PMPI_Graph_create(comm, nodes, ends, edges, reorder, child));
  begin_constructor("graph_create", comm, *child);
  put_number(reorder != 0);
  put_ints(nodes, ends);
  put_ints(nodes > 0 ? ends[nodes - 1] : 0, edges);
  return end_action();
}

// The library chooses the order of the neighbours, on which later actions depend. So it is the result that is
// recorded, however the graph was described.
static int record_neighbours(MPI_Comm comm, MPI_Comm child) {
  const struct degrees degrees = degrees_in(child);
  const size_t both = (size_t)degrees.in + degrees.out;
  int* ranks = resized(NULL, 2 * both, sizeof *ranks);
  int* weights = ranks + both;
  PMPI_Dist_graph_neighbors(child, degrees.in, ranks, weights, degrees.out, ranks + degrees.in,
                            weights + degrees.in);
  begin_constructor("dist_graph_create", comm, child);
  put_ints(degrees.in, ranks);
  put_ints(degrees.out, ranks + degrees.in);
  __libc_free(ranks);
  return end_action();
}

EXPORT int MPI_Dist_graph_create_adjacent(MPI_Comm comm, int in, const int sources[], const int in_weights[],
                                          int out, const int destinations[], const int out_weights[],
                                          MPI_Info info, int reorder, MPI_Comm* child) {
  PASS(PMPI_Dist_graph_create_adjacent(comm, in, sources, in_weights, out, destinations, out_weights, info,
                                       reorder, child));
  return record_neighbours(comm, *child);
}

EXPORT int MPI_Dist_graph_create(MPI_Comm comm, int count, const int sources[], const int degrees[],
                                 const int destinations[], const int weights[], MPI_Info info, int reorder,
                                 MPI_Comm* child) {
  PASS(PMPI_Dist_graph_create(comm, count, sources, degrees, destinations, weights, info, reorder, child));
  return record_neighbours(comm, *child);
}
