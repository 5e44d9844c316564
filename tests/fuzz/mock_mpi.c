#include "tests/fuzz/mock_mpi.h"

#include <mpi.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

// A communicator's handle says what it is. All but self have three ranks, and two axes or neighbours.
enum { kPlain = 1, kInter, kCart, kGraph, kDistGraph, kRanks = 3, kTwo = 2, kHandle = 1 };

static int own_rank;
static uint64_t digest;

void start_mock_mpi(int rank) { own_rank = rank, digest = 0; }
uint64_t digest_of_calls(void) { return digest | 1; }

__attribute__((no_sanitize("coverage"))) void note(const void* bytes, size_t size) {
  for (size_t i = 0; i < size; ++i) digest = digest * 31 + ((const unsigned char*)bytes)[i];
}

static int set(int* place, int value) {
  *place = value;
  note(place, sizeof *place);
  return MPI_SUCCESS;
}

static int size_of(MPI_Comm comm) { return comm == MPI_COMM_SELF ? 1 : kRanks; }
static void note_ints(const int* items, int length) { note(items, length * sizeof *items); }

int PMPI_Comm_size(MPI_Comm comm, int* size) { return set(size, size_of(comm)); }
int PMPI_Comm_remote_size(MPI_Comm comm, int* size) { return set(size, kTwo); }
int PMPI_Comm_rank(MPI_Comm comm, int* rank) { return set(rank, own_rank % size_of(comm)); }
int PMPI_Comm_test_inter(MPI_Comm comm, int* flag) { return set(flag, comm == kInter); }
int PMPI_Cartdim_get(MPI_Comm comm, int* axes) { return comm == kCart ? set(axes, kTwo) : MPI_ERR_TOPOLOGY; }
int MPI_Cartdim_get(MPI_Comm comm, int* axes) { return PMPI_Cartdim_get(comm, axes); }
int PMPI_Graph_neighbors_count(MPI_Comm comm, int rank, int* count) { return set(count, kTwo); }
int MPI_Type_size(MPI_Datatype type, int* size) { return set(size, type >> 8 & 0xff); }

int PMPI_Dist_graph_neighbors_count(MPI_Comm comm, int* in, int* out, int* weighted) {
  return set(in, kTwo) | set(out, 0);
}

int PMPI_Topo_test(MPI_Comm comm, int* kind) {
  return set(kind, comm == kCart        ? MPI_CART
                   : comm == kGraph     ? MPI_GRAPH
                   : comm == kDistGraph ? MPI_DIST_GRAPH
                                        : 0);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* child) { return set(child, comm); }
int MPI_Comm_free(MPI_Comm* comm) { return set(comm, MPI_COMM_NULL); }
int MPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm* child) { return set(child, kPlain); }

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm* child, MPI_Request* request) {
  return set(child, comm) | set(request, kHandle);
}

int MPI_Intercomm_create(MPI_Comm comm, int leader, MPI_Comm bridge, int remote, int tag, MPI_Comm* child) {
  return set(child, kInter);
}

int MPI_Group_incl(MPI_Group whole, int count, const int* ranks, MPI_Group* group) {
  note_ints(ranks, count);
  return set(group, kHandle);
}

int MPI_Cart_create(MPI_Comm comm, int axes, const int* lengths, const int* periods, int reorder,
                    MPI_Comm* child) {
  note_ints(lengths, axes), note_ints(periods, axes);
  return set(child, kCart);
}

int MPI_Cart_sub(MPI_Comm comm, const int* kept, MPI_Comm* child) {
  note_ints(kept, kTwo);
  return set(child, kCart);
}

int MPI_Graph_create(MPI_Comm comm, int nodes, const int* ends, const int* edges, int reorder,
                     MPI_Comm* child) {
  note_ints(ends, nodes), note_ints(edges, nodes > 0 ? ends[nodes - 1] : 0);
  return set(child, kGraph);
}

int MPI_Dist_graph_create_adjacent(MPI_Comm comm, int in, const int* sources, const int* source_weights,
                                   int out, const int* destinations, const int* weights, MPI_Info info,
                                   int reorder, MPI_Comm* child) {
  note_ints(sources, in), note_ints(destinations, out);
  return set(child, kDistGraph);
}

int MPI_Alltoallv_c(const void* out, const MPI_Count* sent, const MPI_Aint* out_places, MPI_Datatype out_type,
                    void* in, const MPI_Count* received, const MPI_Aint* in_places, MPI_Datatype in_type,
                    MPI_Comm comm) {
  const size_t size = (comm == kInter ? kTwo : size_of(comm)) * sizeof *sent;
  if (out != MPI_IN_PLACE) note(sent, size), note(out_places, size);
  note(received, size), note(in_places, size);
  return MPI_SUCCESS;
}

int MPI_Isend_c(const void* out, MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                MPI_Request* request) {
  note_ints((int[]){peer, tag, comm}, 3);
  return set(request, kHandle);
}

int MPI_Irecv_c(void* in, MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                MPI_Request* request) {
  return MPI_Isend_c(in, count, type, peer, tag, comm, request);
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) { return set(request, MPI_REQUEST_NULL); }
int MPI_Test(MPI_Request* request, int* done, MPI_Status* status) { return set(done, (int)(digest & 1)); }
int MPI_Request_get_status(MPI_Request request, int* done, MPI_Status* status) { return set(done, 1); }
int MPI_Iprobe(int peer, int tag, MPI_Comm comm, int* done, MPI_Status* status) { return set(done, 1); }

int MPI_Testall(int count, MPI_Request* requests, int* done, MPI_Status* statuses) {
  for (int i = 0; i < count; ++i) requests[i] = MPI_REQUEST_NULL;
  return set(done, 1);
}

int MPI_Improbe(int peer, int tag, MPI_Comm comm, int* done, MPI_Message* message, MPI_Status* status) {
  return set(message, kHandle) | set(done, 1);
}

int* const MPI_UNWEIGHTED = NULL;

// The others do nothing.
int succeed(void) { return MPI_SUCCESS; }

#define NOTHING(name) __asm__(".globl MPI_" #name "\n.set MPI_" #name ", succeed");
#define LATER_FORMS(Name, name) NOTHING(I##name##_c) NOTHING(Name##_init_c)
#define FORMS(Name, name) NOTHING(Name##_c) LATER_FORMS(Name, name)
// clang-format off
NOTHING(Barrier) NOTHING(Ibarrier) NOTHING(Barrier_init) FORMS(Bcast, bcast)
FORMS(Gather, gather) FORMS(Gatherv, gatherv) FORMS(Scatter, scatter) FORMS(Scatterv, scatterv)
FORMS(Allgather, allgather) FORMS(Allgatherv, allgatherv)
FORMS(Alltoall, alltoall) LATER_FORMS(Alltoallv, alltoallv) FORMS(Alltoallw, alltoallw)
FORMS(Neighbor_allgather, neighbor_allgather) FORMS(Neighbor_allgatherv, neighbor_allgatherv)
FORMS(Neighbor_alltoall, neighbor_alltoall) FORMS(Neighbor_alltoallv, neighbor_alltoallv)
FORMS(Neighbor_alltoallw, neighbor_alltoallw)
FORMS(Reduce, reduce) FORMS(Allreduce, allreduce) FORMS(Scan, scan) FORMS(Exscan, exscan)
FORMS(Reduce_scatter, reduce_scatter) FORMS(Reduce_scatter_block, reduce_scatter_block)
NOTHING(Send_c) NOTHING(Ssend_c) NOTHING(Bsend_c) NOTHING(Issend_c) NOTHING(Ibsend_c) NOTHING(Recv_c)
NOTHING(Sendrecv_c) NOTHING(Isendrecv_c) NOTHING(Probe) NOTHING(Mprobe) NOTHING(Mrecv_c) NOTHING(Imrecv_c)
NOTHING(Start) NOTHING(Request_free) NOTHING(Init) NOTHING(Finalize)
NOTHING(Type_contiguous) NOTHING(Type_commit) NOTHING(Type_free) NOTHING(Op_create) NOTHING(Op_free)
NOTHING(Comm_group) NOTHING(Group_free) NOTHING(Comm_create) NOTHING(Comm_create_group) NOTHING(Intercomm_merge)
    // clang-format on
