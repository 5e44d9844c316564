// Sessions, on two ranks or more. With the argument "world", MPI_Init comes between two of them.
// With "again", MPI is also started anew after its end, which MPICH 4.0 cannot do.
#include <string.h>

#include "tests/support/check.h"

static int errors_seen;
static MPI_Session erring_session;

static int class_of(int code) {
  int error_class = 0;
  MPI_Error_class(code, &error_class);
  return error_class;
}

static int holds(MPI_Info info, const char* key, const char* expected) {
  char value[64] = "";
  int room = sizeof value, found = 0;
  MPI_Info_get_string(info, key, &room, value, &found);
  MPI_Info_free(&info);
  return found && !strcmp(value, expected);
}

static MPI_Session open_session(void) {
  MPI_Session session = MPI_SESSION_NULL;
  CHECK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) == MPI_SUCCESS);
  return session;
}

static void close_session(MPI_Session session) {
  CHECK(MPI_Session_finalize(&session) == MPI_SUCCESS && session == MPI_SESSION_NULL);
}

static void check_world_model(int initialized, int finalized) {
  int flag = 0;
  MPI_Initialized(&flag);
  CHECK(flag == initialized);
  MPI_Finalized(&flag);
  CHECK(flag == finalized);
}

static MPI_Comm comm_from(MPI_Group group) {
  MPI_Comm comm = MPI_COMM_NULL;
  CHECK(MPI_Comm_create_from_group(group, "emurun.test", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm) == 0);
  return comm;
}

static int sum_over(MPI_Comm comm, int value) {
  int sum = 0;
  MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, comm);
  MPI_Comm_free(&comm);
  return sum;
}

static void list_process_sets(MPI_Session session, int size) {
  int count = 0, room = 0;
  char text[MPI_MAX_PSET_NAME_LEN] = "";
  MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
  CHECK(count == 2);
  MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &room, text);
  CHECK(room == sizeof "mpi://WORLD" && !*text);
  MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &room, text);
  CHECK(!strcmp(text, "mpi://WORLD"));
  room = 9;
  MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 1, &room, text);
  CHECK(!strcmp(text, "mpi://SE"));

  MPI_Info info;
  MPI_Session_get_pset_info(session, "mpi://WORLD", &info);
  snprintf(text, sizeof text, "%d", size);
  CHECK(holds(info, "mpi_size", text));
  MPI_Session_get_pset_info(session, "mpi://SELF", &info);
  CHECK(holds(info, "mpi_size", "1"));
}

// Between the even ranks and the odd ones. The leaders are the last of the former and the first of the
// latter.
static void join_halves(MPI_Group world, int rank, int size) {
  MPI_Group halves[2];
  for (int odd = 0; odd < 2; ++odd)
    MPI_Group_range_incl(world, 1, (int[][3]){{odd, size - 1, 2}}, &halves[odd]);
  const int odd = rank % 2, evens = (size + 1) / 2, odds = size / 2;
  const int sums[] = {evens * (evens - 1), odds * odds}, leaders[] = {evens - 1, 0};
  CHECK(sum_over(comm_from(halves[odd]), rank) == sums[odd]);
  MPI_Comm inter;
  CHECK(MPI_Intercomm_create_from_groups(halves[odd], leaders[odd], halves[!odd], leaders[!odd],
                                         "emurun.test", MPI_INFO_NULL, MPI_ERRORS_RETURN,
                                         &inter) == MPI_SUCCESS);
  CHECK(sum_over(inter, rank) == sums[!odd]);
  for (int i = 0; i < 2; ++i) MPI_Group_free(&halves[i]);
}

static void communicate(MPI_Session session) {
  MPI_Group world, self;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
  MPI_Group_from_session_pset(session, "mpi://SELF", &self);
  int rank = 0, size = 0;
  MPI_Group_rank(world, &rank);
  MPI_Group_size(world, &size);
  list_process_sets(session, size);

  const MPI_Comm first = comm_from(world), second = comm_from(world);
  int result = 0;
  MPI_Comm_compare(first, second, &result);
  CHECK(result == MPI_CONGRUENT);
  CHECK(class_of(MPI_Send(&rank, 1, MPI_INT, size, 0, first)) == MPI_ERR_RANK);
  CHECK(sum_over(first, rank) == size * (size - 1) / 2 && sum_over(second, 1) == size);
  CHECK(sum_over(comm_from(self), rank) == rank);
  join_halves(world, rank, size);
  MPI_Group_free(&world);
  MPI_Group_free(&self);
}

static void note_error(MPI_Session* session, int* code, ...) {
  CHECK(class_of(*code) == MPI_ERR_ARG);
  erring_session = *session;
  ++errors_seen;
}

static void handle_errors(MPI_Session session) {
  MPI_Errhandler handler, got;
  MPI_Session_create_errhandler(note_error, &handler);
  MPI_Session_set_errhandler(session, handler);
  MPI_Session_get_errhandler(session, &got);
  CHECK(got == handler);
  MPI_Errhandler_free(&got);
  MPI_Errhandler_free(&handler);
  MPI_Session_call_errhandler(session, MPI_ERR_ARG);
  CHECK(errors_seen == 1 && erring_session == session);
  MPI_Group group;
  MPI_Group_from_session_pset(session, "mpi://NOWHERE", &group);
  CHECK(errors_seen == 2);
}

// MPICH does not give the errors of these constructors to their handlers.
static void heed_arguments(void) {
  MPI_Errhandler handler;
  MPI_Session_create_errhandler(note_error, &handler);
  MPI_Info info, used;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "plenty");
  MPI_Session session;
  errors_seen = 0;
  CHECK(class_of(MPI_Session_init(info, handler, &session)) == MPI_ERR_ARG);
  CHECK(errors_seen == 1 && erring_session == MPI_SESSION_NULL);
  MPI_Info_set(info, "thread_level", "MPI_THREAD_FUNNELED");
  MPI_Session_init(info, handler, &session);
  MPI_Session_get_info(session, &used);
  CHECK(holds(used, "thread_level", "MPI_THREAD_FUNNELED"));
  CHECK(MPI_Session_get_pset_info(session, "mpi://NOWHERE", &used) != MPI_SUCCESS && errors_seen == 2);

  MPI_Comm comm;
  CHECK(class_of(MPI_Comm_create_from_group(MPI_GROUP_NULL, "", info, MPI_ERRORS_RETURN, &comm)) ==
        MPI_ERR_GROUP);
  CHECK(comm_from(MPI_GROUP_EMPTY) == MPI_COMM_NULL);
  MPI_Errhandler_free(&handler);
  MPI_Info_free(&info);
  close_session(session);
}

int main(int argc, char** argv) {
  const int with_world = argc > 1 && !strcmp(argv[1], "world"), again = !strcmp(argv[argc - 1], "again");
  const MPI_Session first = open_session();
  check_world_model(0, 0);
  if (with_world) MPI_Init(&argc, &argv);
  communicate(first);
  const MPI_Session second = open_session();
  CHECK(second != first);
  close_session(first);
  if (with_world) MPI_Finalize();
  check_world_model(with_world, with_world);
  communicate(second);
  if (again) handle_errors(second);
  close_session(second);
  if (!again) return 0;

  heed_arguments();
  const MPI_Session third = open_session();
  communicate(third);
  close_session(third);
  check_world_model(with_world, with_world);
}
