// The actions that make and free communicators.
#include <limits.h>
#include <string.h>

#include "replay/play/player.h"

struct ints {
  int* items;
  int length;
};

// At most two lists are in use at a time: `which` says whose memory to take over.
static struct ints read_ints(struct reader* reader, int which, int least) {
  static int* memory[2];
  required_word(reader, "list");
  const struct list list = as_list(reader, least, INT_MAX);
  int* items = memory[which] = resized(memory[which], list.length, sizeof *items);
  for (int i = 0; i < list.length; ++i) items[i] = (int)list.items[i];
  __libc_free(list.items);
  return (struct ints){items, list.length};
}

static void expect_length(const struct reader* reader, struct ints list, int length) {
  if (list.length != length) refuse_line(reader, "a list has %d items, and needs %d.", list.length, length);
}

static int read_int(struct reader* reader, const char* what) {
  return (int)read_integer(reader, what, 0, INT_MAX);
}

static int comm_dup(__attribute__((unused)) struct reader* reader, MPI_Comm comm, MPI_Comm* child) {
  return MPI_Comm_dup(comm, child);
}

static int comm_split(struct reader* reader, MPI_Comm comm, MPI_Comm* child) {
  const char* word = required_word(reader, "colour");
  const int colour =
      strcmp(word, "none") == 0 ? MPI_UNDEFINED : (int)as_integer(reader, word, "colour", 0, INT_MAX);
  return MPI_Comm_split(comm, colour, (int)read_integer(reader, "key", INT_MIN, INT_MAX), child);
}

static int create(struct reader* reader, MPI_Comm comm, MPI_Comm* child, bool members_only) {
  struct ints members = read_ints(reader, 0, 0);
  MPI_Group whole, group;
  MPI_Comm_group(comm, &whole);
  check(reader, MPI_Group_incl(whole, members.length, members.items, &group));
  const int result =
      members_only ? MPI_Comm_create_group(comm, group, 0, child) : MPI_Comm_create(comm, group, child);
  MPI_Group_free(&whole);
  MPI_Group_free(&group);
  return result;
}

static int comm_create(struct reader* reader, MPI_Comm comm, MPI_Comm* child) {
  return create(reader, comm, child, false);
}
static int comm_create_group(struct reader* reader, MPI_Comm comm, MPI_Comm* child) {
  return create(reader, comm, child, true);
}

static int intercomm_create(struct reader* reader, MPI_Comm comm, MPI_Comm* child) {
  const int leader = read_int(reader, "leader");
  const MPI_Comm bridge = *read_comm(reader);
  const int remote_leader = read_int(reader, "remote leader");
  return MPI_Intercomm_create(comm, leader, bridge, remote_leader, read_int(reader, "tag"), child);
}

static int intercomm_merge(struct reader* reader, MPI_Comm comm, MPI_Comm* child) {
  return MPI_Intercomm_merge(comm, (int)read_integer(reader, "flag 'high'", 0, 1), child);
}

static int read_reorder(struct reader* reader) { return (int)read_integer(reader, "flag 'reorder'", 0, 1); }

static int cart_create(struct reader* reader, MPI_Comm comm, MPI_Comm* child) {
  const int reorder = read_reorder(reader);
  const struct ints lengths = read_ints(reader, 0, 1);
  const struct ints periods = read_ints(reader, 1, INT_MIN);
  expect_length(reader, periods, lengths.length);
  return MPI_Cart_create(comm, lengths.length, lengths.items, periods.items, reorder, child);
}

static int cart_sub(struct reader* reader, MPI_Comm comm, MPI_Comm* child) {
  const struct ints kept = read_ints(reader, 0, INT_MIN);
  int axes = 0;
  check(reader, MPI_Cartdim_get(comm, &axes));
  expect_length(reader, kept, axes);
  return MPI_Cart_sub(comm, kept.items, child);
}

static int graph_create(struct reader* reader, MPI_Comm comm, MPI_Comm* child) {
  const int reorder = read_reorder(reader);
  const struct ints ends = read_ints(reader, 0, 0);
  const struct ints edges = read_ints(reader, 1, 0);
  expect_length(reader, edges, ends.length > 0 ? ends.items[ends.length - 1] : 0);
  return MPI_Graph_create(comm, ends.length, ends.items, edges.items, reorder, child);
}

static int dist_graph_create(struct reader* reader, MPI_Comm comm, MPI_Comm* child) {
  const struct ints sources = read_ints(reader, 0, MPI_PROC_NULL);
  const struct ints destinations = read_ints(reader, 1, MPI_PROC_NULL);
  return MPI_Dist_graph_create_adjacent(comm, sources.length, sources.items, MPI_UNWEIGHTED,
                                        destinations.length, destinations.items, MPI_UNWEIGHTED,
                                        MPI_INFO_NULL, 0, child);
}

#define CONSTRUCTOR(verb) \
  { #verb, verb }
static const struct {
  const char* verb;
  int (*make)(struct reader* reader, MPI_Comm comm, MPI_Comm* child);
} kConstructors[] = {
    CONSTRUCTOR(comm_dup),          CONSTRUCTOR(comm_split),       CONSTRUCTOR(comm_create),
    CONSTRUCTOR(comm_create_group), CONSTRUCTOR(intercomm_create), CONSTRUCTOR(intercomm_merge),
    CONSTRUCTOR(cart_create),       CONSTRUCTOR(cart_sub),         CONSTRUCTOR(graph_create),
    CONSTRUCTOR(dist_graph_create),
};

bool play_constructor(struct reader* reader, const char* verb) {
  if (strcmp(verb, "comm_free") == 0) {
    check(reader, MPI_Comm_free(read_comm(reader)));
    return true;
  }
  if (strcmp(verb, "comm_idup") == 0) {
    MPI_Request* request = read_new_request(reader);
    const MPI_Comm comm = *read_comm(reader);
    check(reader, MPI_Comm_idup(comm, read_new_comm(reader), request));
    return true;
  }
  for (size_t i = 0; i < sizeof kConstructors / sizeof *kConstructors; ++i) {
    if (strcmp(verb, kConstructors[i].verb) != 0) continue;
    const MPI_Comm comm = *read_comm(reader);
    check(reader, kConstructors[i].make(reader, comm, read_new_comm(reader)));
    return true;
  }
  return false;
}
