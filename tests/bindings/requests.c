// Persistent, matched, cancelled and generalized operations, on 2 ranks. With an argument it also cancels a
// send, which MPICH 4 cannot.
#include "tests/support/check.h"

static int value;

static void a_persistent_request_outlives_its_type_and_sends_fresh_data(int rank) {
  MPI_Datatype one;
  MPI_Type_contiguous(1, MPI_INT, &one);
  MPI_Type_commit(&one);
  MPI_Request request;
  if (rank == 0) MPI_Ssend_init(&value, 1, one, 1, 0, MPI_COMM_WORLD, &request);
  if (rank == 1) MPI_Recv_init(&value, 1, one, 0, 0, MPI_COMM_WORLD, &request);
  MPI_Type_free(&one);
  for (int round = 1; round <= 3; ++round) {
    value = rank == 0 ? round : 0;
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(value == round && request != MPI_REQUEST_NULL);
  }
  MPI_Request_free(&request);
}

static void a_matched_message_is_out_of_other_receives_reach(int rank) {
  for (value = 1; rank == 0 && value <= 2; ++value) MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  if (rank == 0) return;
  MPI_Message message;
  MPI_Mprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK(value == 2);
  MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
  CHECK(value == 1 && message == MPI_MESSAGE_NULL);
}

static void check_cancels(MPI_Request request) {
  MPI_Status status;
  int cancelled = 0;
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK(cancelled);
}

static void a_cancelled_operation_leaves_no_trace(int rank, int sends_too) {
  MPI_Request request;
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &request);
  check_cancels(request);
  MPI_Barrier(MPI_COMM_WORLD);
  if (sends_too) {
    MPI_Issend(&(int){-1}, 1, MPI_INT, 1 - rank, 5, MPI_COMM_WORLD, &request);
    check_cancels(request);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  value = rank;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 5, 1 - rank, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK(value == 1 - rank);
}

static int query(void* state, MPI_Status* status) {
  status->MPI_TAG = *(int*)state;
  return MPI_SUCCESS;
}
static int release(void* state) { return *(int*)state = MPI_SUCCESS; }
static int cancel(void* state, int complete) { return state && complete ? MPI_SUCCESS : MPI_ERR_OTHER; }

static void a_generalized_request_is_queried_then_freed(void) {
  MPI_Request request;
  MPI_Status status;
  int done = 1;
  value = 42;
  MPI_Grequest_start(query, release, cancel, &value, &request);
  MPI_Test(&request, &done, &status);
  CHECK(!done);
  MPI_Grequest_complete(request);
  MPI_Wait(&request, &status);
  CHECK(status.MPI_TAG == 42 && value == MPI_SUCCESS);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  a_persistent_request_outlives_its_type_and_sends_fresh_data(world_rank());
  a_matched_message_is_out_of_other_receives_reach(world_rank());
  a_cancelled_operation_leaves_no_trace(world_rank(), argc > 1);
  a_generalized_request_is_queried_then_freed();
  MPI_Finalize();
  return 0;
}
