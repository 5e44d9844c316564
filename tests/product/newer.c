// Calls what MPICH 5.0 has beyond 4.0. It declares all of that itself, so it compiles with either header.
// With an argument, it also calls a function that emurun lacks.
#include <mpi.h>
#include <stdio.h>

#include "tests/support/check.h"

// NOLINTBEGIN(readability-redundant-declaration)
int(MPI_Comm_c2f)(MPI_Comm comm);
int MPI_Type_toint(MPI_Datatype type);
MPI_Datatype MPI_Type_fromint(int type);
int MPI_Status_get_tag(const MPI_Status* status, int* tag);
int MPI_Status_set_source(MPI_Status* status, int source);
int MPI_Status_set_elements_c(MPI_Status* status, MPI_Datatype type, MPI_Count count);
int MPIX_Stream_progress(int stream);
int MPIX_Op_create_x(void (*function)(void*, void*, MPI_Count, MPI_Datatype, void*), void (*destroy)(void*),
                     int commutes, void* state, MPI_Op* op);
int MPIX_Comm_create_errhandler_x(void (*function)(MPI_Comm, int, void*), void (*destroy)(void*), void* state,
                                  MPI_Errhandler* handler);
// NOLINTEND(readability-redundant-declaration)

enum { kResourceGuided = 4, kDestroyed = -1 };

static void add_and_state(void* operand, void* accumulator, MPI_Count count, MPI_Datatype type, void* state) {
  CHECK(count == 1 && type == MPI_INT);
  *(int*)accumulator += *(int*)operand + *(int*)state;
}

static void note_error(MPI_Comm comm, int code, void* state) {
  CHECK(comm == MPI_COMM_SELF);
  *(int*)state = code;
}

static void destroy(void* state) { *(int*)state = kDestroyed; }

static void closures(int rank, int ranks) {
  int state = 100, total = 0;
  MPI_Op op;
  MPIX_Op_create_x(add_and_state, destroy, 1, &state, &op);
  MPI_Allreduce(&rank, &total, 1, MPI_INT, op, MPI_COMM_WORLD);
  MPI_Op_free(&op);
  CHECK(total == ranks * (ranks - 1) / 2 + 100 * (ranks - 1) && state == kDestroyed);

  MPI_Errhandler handler;
  MPIX_Comm_create_errhandler_x(note_error, destroy, &state, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Errhandler_free(&handler);
  MPI_Comm_call_errhandler(MPI_COMM_SELF, MPI_ERR_OTHER);
  CHECK(state == MPI_ERR_OTHER);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
  CHECK(state == kDestroyed);
}

static void automatic_buffer_and_status(int rank, int ranks) {
  void* const automatic = (void*)-2;  // NOLINT(performance-no-int-to-ptr)
  MPI_Buffer_attach(automatic, 0);
  MPI_Bsend(&rank, 1, MPI_INT, (rank + 1) % ranks, 7, MPI_COMM_WORLD);
  int received = 0, tag = 0, count = 0, size = 0;
  MPI_Status status;
  MPI_Recv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
  void* detached = NULL;
  MPI_Buffer_detach((void*)&detached, &size);
  MPI_Status_get_tag(&status, &tag);
  MPI_Status_set_source(&status, 42);
  MPI_Status_set_elements_c(&status, MPI_INT, 5);
  MPI_Get_count(&status, MPI_INT, &count);
  CHECK(detached == automatic && tag == 7 && status.MPI_SOURCE == 42 && count == 5);
}

static void split_by_resource(void) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_hw_resource_type", "mpi_shared_memory");
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, kResourceGuided, 0, info, &host);
  CHECK(host != MPI_COMM_NULL);
  MPI_Comm_free(&host);
  MPI_Info_free(&info);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  CHECK((MPI_Comm_c2f)(MPI_COMM_WORLD) == MPI_COMM_WORLD);
  CHECK(MPI_Type_toint(MPI_INT) == MPI_INT && MPI_Type_fromint(MPI_INT) == MPI_INT);
  closures(rank, ranks);
  automatic_buffer_and_status(rank, ranks);
  split_by_resource();
  if (argc > 1) MPIX_Stream_progress(0);
  printf("rank %d of %d\n", rank, ranks);
  return MPI_Finalize();
}
