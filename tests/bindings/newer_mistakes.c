// Mistakes with sessions, partitions and buffers, on two ranks. The argument names one.
#include <string.h>

#include "tests/bindings/newer_mpi.h"
#include "tests/support/check.h"

static const char* chosen;
static char data[1 << 20], room[2 << 20];

static int is(const char* name) { return !strcmp(chosen, name); }

static void misuse_session(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  int rank = 0;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, is("unknown-set") ? "mpi://ALL" : "mpi://WORLD", &group);
  MPI_Group_rank(group, &rank);
  if (!is("absent") || rank == 0)
    MPI_Comm_create_from_group(group, "emurun.test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  if (is("finalize")) MPI_Finalize();
  const MPI_Session copy = session;
  MPI_Session_finalize(&session);
  if (is("closed")) MPI_Session_get_num_psets(copy, MPI_INFO_NULL, &rank);
  if (is("late")) MPI_Barrier(comm);
}

static void send_partitions(void) {
  MPI_Request request;
  if (is("plain-send")) return (void)MPI_Ssend(data, 4, MPI_CHAR, 1, 7, MPI_COMM_WORLD);
  MPI_Psend_init(data, 4, is("sizes") ? 2 : 1, MPI_CHAR, 1, 7, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  if (is("unstarted-send")) return;
  if (is("second-round")) {
    MPI_Start(&request);
    MPI_Pready_range(0, 3, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Start(&request);
  MPI_Pready_range(0, is("unready") || is("polling") || is("second-round") ? 1 : 3, request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void receive_partitions(void) {
  MPI_Request request;
  MPI_Precv_init(data, 4, 1, MPI_CHAR, 0, 7, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  if (!is("unstarted-receive")) MPI_Start(&request);
  for (int flag = !is("polling"); !flag;) MPI_Parrived(request, 0, &flag);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (is("second-round")) MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void flush_before_receiving(void) {
  MPI_Buffer_attach(room, sizeof room);
  MPI_Bsend(data, sizeof data, MPI_CHAR, 1 - world_rank(), 7, MPI_COMM_WORLD);
  MPI_Buffer_flush();
}

int main(int argc, char** argv) {
  chosen = argv[argc - 1];
  if (!strcmp(argv[1], "session")) {
    misuse_session();
    return 0;
  }
  MPI_Init(&argc, &argv);
  if (!strcmp(argv[1], "partitions")) world_rank() == 0 ? send_partitions() : receive_partitions();
  if (is("flush")) flush_before_receiving();
  if (is("look")) MPI_Request_get_status_all(0, NULL, &argc, (MPI_Status[1]){{0}});
  MPI_Finalize();
}
