// Ranks share a process, yet each must have its own attributes, names, handlers and error codes, even on
// predefined handles.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition)

static int rank, size, deleted, handled;

static void check(int holds, const char* claim) {
  if (holds) return;
  fprintf(stderr, "rank %d: failed: %s\n", rank, claim);
  exit(1);
}

// A callback may communicate, so other ranks run in the middle of it.
static int on_delete(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key, (void)state;
  MPI_Barrier(MPI_COMM_WORLD);
  deleted += *(int*)value == rank;
  return MPI_SUCCESS;
}

static void on_error(MPI_Comm* comm, int* code, ...) {  // NOLINT(readability-non-const-parameter)
  int error_class = 0;
  MPI_Barrier(*comm);
  MPI_Error_class(*code, &error_class);
  handled += error_class == (rank % 2 ? MPI_ERR_TAG : MPI_ERR_RANK);
}

static void check_annotations(void) {
  char own[32];
  char text[MPI_MAX_ERROR_STRING];
  int key = 0;
  int code = 0;
  int found = 0;
  int length = 0;
  int* value = NULL;
  snprintf(own, sizeof own, "of rank %d", rank);
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, on_delete, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, &rank);
  MPI_Type_set_name(MPI_INT, own);
  MPI_Add_error_class(&code);
  MPI_Add_error_code(code, &code);
  MPI_Add_error_string(code, own);
  MPI_Barrier(MPI_COMM_WORLD);

  MPI_Comm_get_attr(MPI_COMM_SELF, key, (void*)&value, &found);
  CHECK(found && value == &rank);
  MPI_Type_get_name(MPI_INT, text, &length);
  CHECK(strcmp(text, own) == 0);
  MPI_Error_string(code, text, &length);
  CHECK(strcmp(text, own) == 0);
  MPI_Comm_free_keyval(&key);
}

static void check_handler(int is_real) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(on_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Errhandler_free(&handler);
  const int code = MPI_Send(&rank, 1, MPI_INT, rank % 2 ? 0 : size, rank % 2 ? -7 : 0, MPI_COMM_WORLD);
  // MPICH 4.0 returns the error. 4.3 reports success once the user's handler has returned.
  CHECK(code != MPI_SUCCESS || (is_real && MPICH_NUMVERSION >= 40100000));
  CHECK(handled == 1);
}

static void check_tools(int is_real) {
  int number = 0;
  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  // MPI_Init of MPICH 5 starts the tools' interface too.
  CHECK(MPI_T_cvar_get_num(&number) == MPI_T_ERR_NOT_INITIALIZED ||
        (is_real && MPICH_NUMVERSION >= 50000000));
  CHECK(MPI_T_init_thread(MPI_THREAD_SINGLE, &number) == MPI_SUCCESS);
  CHECK(MPI_T_cvar_get_index("no such variable", &number) == MPI_T_ERR_INVALID_NAME);
  CHECK(MPI_T_pvar_session_create(&session) == MPI_SUCCESS);
  CHECK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES) == MPI_SUCCESS);
  CHECK(MPI_T_pvar_session_free(&session) == MPI_SUCCESS && session == MPI_T_PVAR_SESSION_NULL);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  check_annotations();
  const int is_real = argc > 1 && strcmp(argv[1], "--real") == 0;
  check_handler(is_real);
  check_tools(is_real);
  MPI_Finalize();
  CHECK(deleted == 1);
  return 0;
}
