// Makes the mistake that its argument names, on four ranks. "none" only looks like many of them.
#include <string.h>

#include "tests/support/check.h"

#define WORLD MPI_COMM_WORLD

static const char* chosen;
static int rank;
static int out[400], in[400];
static const int offsets[4] = {0, 100, 200, 300};

static int is(const char* name) { return strcmp(chosen, name) == 0; }

static MPI_Comm reversed_world(void) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(WORLD, 0, -rank, &comm);
  return comm;
}

// Rank 0 against the other three.
static MPI_Comm uneven_intercomm(void) {
  MPI_Comm side = MPI_COMM_NULL, both = MPI_COMM_NULL;
  MPI_Comm_split(WORLD, rank > 0, 0, &side);
  MPI_Intercomm_create(side, 0, WORLD, rank == 0, 0, &both);
  MPI_Comm_free(&side);
  return both;
}

static MPI_Datatype ints(int count) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(count, MPI_INT, &type);
  MPI_Type_commit(&type);
  return type;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function
static void keep(void* operand, void* accumulator, int* count, MPI_Datatype* type) {
  (void)operand, (void)accumulator, (void)count, (void)type;
}

static void receive_too_little(const char* how) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  const MPI_Comm comm = is("truncate-reversed") ? reversed_world() : WORLD;
  int own = 0;
  MPI_Comm_rank(comm, &own);
  if (own == 2) MPI_Send(out, 100, MPI_INT, 1, 7, comm);
  if (own != 1) return;
  if (!strcmp(how, "Recv") || comm != WORLD)
    MPI_Recv(in, 10, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
  if (!strcmp(how, "Sendrecv")) MPI_Sendrecv(out, 1, MPI_INT, 0, 0, in, 10, MPI_INT, 2, 7, comm, &status);
  if (!strcmp(how, "Mrecv")) {
    MPI_Mprobe(2, 7, comm, &message, &status);
    MPI_Mrecv(in, 10, MPI_INT, &message, &status);
  }
  if (!strcmp(how, "Waitany"))
    MPI_Isendrecv(out, 1, MPI_INT, 0, 0, in, 10, MPI_INT, 2, 7, comm, &request);
  else
    MPI_Irecv(in, 10, MPI_INT, 2, 7, comm, &request);
  if (!strcmp(how, "Wait")) MPI_Wait(&request, &status);
  if (!strcmp(how, "Waitall")) MPI_Waitall(1, &request, &status);
  if (!strcmp(how, "Waitany")) MPI_Waitany(1, &request, &own, &status);
  for (int done = 0; !done;) MPI_Test(&request, &done, &status);
}

static void use_bad_handle(void) {
  MPI_Comm comm = reversed_world();
  MPI_Datatype type = ints(2), loose = MPI_DATATYPE_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Type_vector(2, 1, 2, MPI_INT, &loose);
  MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
  int own[3] = {comm, type, request}, first[3] = {comm, type, request};
  MPI_Bcast(first, 3, MPI_INT, 0, WORLD);
  if (rank == 1) {
    if (is("foreign-comm")) MPI_Barrier(first[0]);
    if (is("foreign-type")) MPI_Send(out, 1, first[1], 0, 0, WORLD);
    if (is("foreign-request")) MPI_Wait(&first[2], MPI_STATUS_IGNORE);
    if (is("plain-request")) MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Type_free(&type);
    if (is("null-comm")) MPI_Barrier(comm);
    if (is("null-type")) MPI_Send(out, 1, type, 0, 0, WORLD);
    if (is("null-window")) MPI_Win_fence(0, MPI_WIN_NULL);
    if (is("freed-comm")) MPI_Barrier(own[0]);
    if (is("freed-type")) MPI_Send(out, 1, own[1], 0, 0, WORLD);
    if (is("freed-request")) MPI_Wait(&own[2], MPI_STATUS_IGNORE);
    if (is("garbage")) MPI_Send(out, 1, MPI_INT, 0, 0, 12345);
    if (is("swapped")) MPI_Allreduce(out, in, 1, MPI_SUM, MPI_SUM, WORLD);
    if (is("type-for-comm")) MPI_Barrier(loose);
    if (is("uncommitted")) MPI_Send(out, 1, loose, 0, 0, WORLD);
  }
  MPI_Barrier(WORLD);
}

// Rank 2 is the odd one out.
static void disagree(int odd) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm comm = WORLD;
  MPI_Barrier(WORLD);
  if (is("call"))
    odd ? MPI_Reduce(out, in, 1, MPI_INT, MPI_SUM, 0, WORLD) : MPI_Bcast(in, 1, MPI_INT, 0, WORLD);
  if (is("form")) odd ? MPI_Ibarrier(WORLD, &request) : MPI_Barrier(WORLD);
  if (is("constructor")) odd ? MPI_Comm_dup(WORLD, &comm) : MPI_Barrier(WORLD);
  if (is("root")) MPI_Bcast(in, 1, MPI_INT, odd, WORLD);
  if (is("persistent")) MPI_Bcast_init(in, 1, MPI_INT, odd, WORLD, MPI_INFO_NULL, &request);
  if (is("operation")) MPI_Allreduce(out, in, 1, MPI_INT, odd ? MPI_MAX : MPI_SUM, WORLD);
  if (is("amount")) MPI_Bcast(in, odd ? 10 : 5, MPI_INT, 0, WORLD);
  if (is("total")) MPI_Allgather(out, 5, MPI_INT, in, 20, MPI_INT, WORLD);
  if (is("inter")) MPI_Bcast(in, 1, MPI_INT, rank == 0 || odd ? MPI_ROOT : 0, uneven_intercomm());
  if (is("uneven"))
    MPI_Gatherv(out, odd ? 9 : 5, MPI_INT, in, (int[]){5, 5, 5, 5}, offsets, MPI_INT, 0, WORLD);
  if (is("late")) {
    // Empty calls hold nobody back, so rank 0 makes them all before the others have begun.
    for (int i = 0; i < 3000; ++i) MPI_Bcast(in, 0, MPI_INT, odd && i == 2500, WORLD);
  }
  if (is("returning")) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < 2; ++i)
      CHECK(MPI_Allreduce(out, in, 1, MPI_INT, odd ? MPI_MAX : MPI_SUM, WORLD) == 0);
  }
  if (is("absent-freed")) comm = reversed_world();
  if ((is("absent") || is("absent-freed")) && !odd) MPI_Bcast(in, 0, MPI_INT, 0, comm);
  if (comm != WORLD) MPI_Comm_free(&comm);
  if (is("unreceived") && rank > 1) MPI_Send(out, 3, MPI_INT, 0, 9, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Every rank sends before it receives.
static void count_on_buffering(const char* how) {
  static char attached[MPI_BSEND_OVERHEAD + sizeof(int)];
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Buffer_attach(attached, sizeof attached);
  const int peer = rank ^ 1;
  if (!strcmp(how, "Send")) MPI_Send(out, 1, MPI_INT, peer, 0, WORLD);
  if (!strcmp(how, "Rsend")) MPI_Rsend(out, 1, MPI_INT, peer, 0, WORLD);
  if (!strcmp(how, "Bsend")) MPI_Bsend(out, 1, MPI_INT, peer, 0, WORLD);
  if (!strcmp(how, "Isend")) MPI_Isend(out, 1, MPI_INT, peer, 0, WORLD, &request);
  if (!strcmp(how, "Sendrecv"))
    MPI_Sendrecv(out, 1, MPI_INT, peer, 0, in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
  if (!strcmp(how, "Start")) {
    MPI_Send_init(out, 1, MPI_INT, peer, 0, WORLD, &request);
    MPI_Start(&request);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Recv(in, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
  // Rank 1 comes to the broadcast only after its root has left it.
  if (rank == 1) MPI_Recv(in, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Bcast(in, 1, MPI_INT, 0, WORLD);
  if (rank == 0) MPI_Send(out, 1, MPI_INT, 1, 0, WORLD);
}

static void differ_lawfully(void) {
  MPI_Datatype six = ints(6);
  rank == 0 ? MPI_Bcast(in, 1, six, 0, WORLD) : MPI_Bcast_c(in, 6, MPI_INT, 0, WORLD);
  rank == 0 ? MPI_Bcast(in, 24, MPI_PACKED, 0, WORLD) : MPI_Bcast(in, 1, six, 0, WORLD);
  MPI_Gather(rank == 1 ? MPI_IN_PLACE : out, rank == 1 ? 99 : 6, MPI_INT, in, rank, six, 1, WORLD);
  MPI_Scatter(out, rank, six, rank == 1 ? MPI_IN_PLACE : in, rank == 1 ? 99 : 6, MPI_INT, 1, WORLD);
  MPI_Alltoall(MPI_IN_PLACE, rank, MPI_DOUBLE, in, 1, six, WORLD);
  MPI_Gatherv(out, rank, MPI_INT, in, (int[]){0, 1, 2, 3}, offsets, MPI_INT, 0, WORLD);
  MPI_Reduce_scatter(out, in, (int[]){0, 1, 2, 3}, MPI_INT, MPI_SUM, WORLD);
  MPI_Type_free(&six);

  MPI_Op own[4];
  for (int i = 0; i <= rank; ++i) MPI_Op_create(keep, 1, &own[i]);
  MPI_Allreduce(out, in, 1, MPI_INT, own[rank], WORLD);

  MPI_Request both[2];
  MPI_Barrier_init(WORLD, MPI_INFO_NULL, &both[0]);
  MPI_Bcast_init(in, 1, MPI_INT, 3, WORLD, MPI_INFO_NULL, &both[1]);
  for (int i = 0; i < 2; ++i) MPI_Start(&both[(i + rank) % 2]);
  MPI_Waitall(2, both, (MPI_Status[2]){{0}});
  for (int i = 0; i < 2; ++i) MPI_Request_free(&both[i]);

  MPI_Comm inter = uneven_intercomm();
  const int root = rank == 0 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL;
  const int count = root == MPI_PROC_NULL ? 0 : 3;
  MPI_Bcast(in, count, MPI_INT, root, inter);
  MPI_Reduce(out, in, count, MPI_INT, MPI_SUM, root, inter);
  MPI_Gather(out, count, MPI_INT, in, count, MPI_INT, root, inter);
  MPI_Allgather(out, rank == 0 ? 2 : 5, MPI_INT, in, rank == 0 ? 5 : 2, MPI_INT, inter);
  MPI_Alltoall(out, rank == 0 ? 2 : 5, MPI_INT, in, rank == 0 ? 5 : 2, MPI_INT, inter);
  MPI_Reduce_scatter_block(out, in, rank == 0 ? 3 : 1, MPI_INT, MPI_SUM, inter);
  MPI_Comm_free(&inter);

  // A longer lead than is checked.
  for (int i = 0; i < 10000; ++i) MPI_Bcast(in, 0, MPI_INT, i % 3, WORLD);
  MPI_Barrier(WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = world_rank();
  chosen = argv[argc - 1];
  const char* family = argv[1];
  if (!strcmp(family, "truncate")) receive_too_little(chosen);
  if (!strcmp(family, "handle")) use_bad_handle();
  if (!strcmp(family, "disagree")) disagree(rank == 2);
  if (!strcmp(family, "unsafe")) count_on_buffering(chosen);
  if (is("none")) differ_lawfully();
  MPI_Finalize();
}
