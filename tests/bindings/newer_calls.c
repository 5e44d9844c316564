// The calls and datatypes that came after MPI 4.0, on two ranks or more.
// Without an argument it also passes under MPICH 5.0, which does not split by process sets, and may have
// events.
#include <stdint.h>
#include <string.h>

#include "tests/bindings/newer_mpi.h"
#include "tests/support/check.h"

static int rank, size;

static int class_of(int code) {
  int error_class = 0;
  MPI_Error_class(code, &error_class);
  return error_class;
}

static void look_at_requests(void) {
  int got[3], flag = 0, index = 0, count = 0, indices[3];
  MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[3];
  MPI_Request_get_status_any(3, requests, &index, &flag, statuses);
  CHECK(flag && index == MPI_UNDEFINED && statuses[0].MPI_TAG == MPI_ANY_TAG);
  MPI_Request_get_status_some(3, requests, &count, indices, statuses);
  CHECK(count == MPI_UNDEFINED);

  for (int i = 1; i < 3; ++i) MPI_Irecv(&got[i], 1, MPI_INT, 0, 10 + i, MPI_COMM_SELF, &requests[i]);
  MPI_Request_get_status_any(3, requests, &index, &flag, statuses);
  CHECK(!flag);
  MPI_Request_get_status_some(3, requests, &count, indices, statuses);
  CHECK(count == 0);

  MPI_Send(&rank, 1, MPI_INT, 0, 12, MPI_COMM_SELF);
  while (!flag) MPI_Request_get_status_any(3, requests, &index, &flag, statuses);
  CHECK(index == 2 && statuses[0].MPI_TAG == 12);
  statuses[0].MPI_TAG = 0;
  MPI_Request_get_status_some(3, requests, &count, indices, statuses);
  CHECK(count == 1 && indices[0] == 2 && statuses[0].MPI_TAG == 12);
  MPI_Request_get_status_all(3, requests, &flag, statuses);
  CHECK(!flag);

  MPI_Send(&rank, 1, MPI_INT, 0, 11, MPI_COMM_SELF);
  while (!flag) MPI_Request_get_status_all(3, requests, &flag, statuses);
  CHECK(statuses[0].MPI_TAG == MPI_ANY_TAG && statuses[1].MPI_TAG == 11 && statuses[2].MPI_TAG == 12);
  MPI_Waitall(3, requests, statuses);  // they are still there
  CHECK(statuses[1].MPI_TAG == 11 && statuses[2].MPI_TAG == 12);
}

enum { kUnit = 100000 };

// Sends so many units around the ring, if the buffer that applies has room for them.
static int fits(int units, MPI_Comm comm) {
  static char outgoing[4 * kUnit], incoming[4 * kUnit];
  const int length = units * kUnit, previous = (rank + size - 1) % size;
  memset(outgoing, rank, length);
  const int code = MPI_Bsend(outgoing, length, MPI_CHAR, (rank + 1) % size, 0, comm);
  if (class_of(code) == MPI_ERR_BUFFER) return 0;
  memset(outgoing, -1, length);
  MPI_Barrier(comm);
  MPI_Recv(incoming, length, MPI_CHAR, previous, 0, comm, MPI_STATUS_IGNORE);
  CHECK(incoming[0] == (char)previous && incoming[length - 1] == (char)previous);
  return 1;
}

// A communicator's buffer comes first, then its session's, then that of the process.
static void choose_buffers(MPI_Session session, MPI_Comm parent) {
  static char own[kUnit + MPI_BSEND_OVERHEAD], of_session[2 * kUnit + MPI_BSEND_OVERHEAD],
      of_process[3 * kUnit + MPI_BSEND_OVERHEAD];
  MPI_Comm comm;
  MPI_Comm_dup(parent, &comm);
  MPI_Buffer_attach(of_process, sizeof of_process);
  MPI_Session_attach_buffer(session, of_session, sizeof of_session);
  MPI_Comm_attach_buffer_c(comm, own, sizeof own);
  CHECK(MPI_Comm_attach_buffer(comm, own, sizeof own) != MPI_SUCCESS);

  void* address = NULL;
  int room = 0;
  MPI_Request request;
  CHECK(!fits(2, comm) && fits(1, comm));
  MPI_Comm_iflush_buffer(comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_detach_buffer(comm, (void*)&address, &room);
  CHECK(address == own && room == sizeof own);

  CHECK(!fits(3, comm) && fits(2, comm) && fits(3, MPI_COMM_WORLD));
  MPI_Buffer_flush();
  MPI_Session_flush_buffer(session);
  MPI_Session_iflush_buffer(session, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Count large_room = 0;
  MPI_Session_detach_buffer_c(session, (void*)&address, &large_room);
  CHECK(address == of_session && large_room == sizeof of_session);

  CHECK(!fits(4, comm) && fits(3, comm));
  MPI_Buffer_detach((void*)&address, &room);
  MPI_Comm_free(&comm);
}

static void remove_errors(void) {
  int error_class = 0, code = 0, length = 0;
  char text[MPI_MAX_ERROR_STRING];
  MPI_Add_error_class(&error_class);
  MPI_Add_error_code(error_class, &code);
  MPI_Add_error_string(code, "out of tea");
  CHECK(MPI_Remove_error_class(error_class) != MPI_SUCCESS && MPI_Remove_error_code(code) != MPI_SUCCESS);
  CHECK(MPI_Remove_error_string(code) == MPI_SUCCESS);
  MPI_Error_string(code, text, &length);
  CHECK(length == 0 && class_of(code) == error_class);
  CHECK(MPI_Remove_error_code(code) == MPI_SUCCESS);
  CHECK(MPI_Remove_error_code(code) != MPI_SUCCESS);
  CHECK(MPI_Remove_error_class(error_class) == MPI_SUCCESS);
  CHECK(MPI_Remove_error_class(error_class) != MPI_SUCCESS &&
        MPI_Remove_error_class(MPI_ERR_ARG) != MPI_SUCCESS);
}

static void find_pairs(void) {
  MPI_Datatype pair;
  MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &pair);
  CHECK(pair == MPI_DOUBLE_INT);
  MPI_Type_get_value_index(MPI_INT, MPI_INT, &pair);
  CHECK(pair == MPI_2INT);
  MPI_Type_get_value_index(MPI_INT, MPI_DOUBLE, &pair);
  CHECK(pair == MPI_DATATYPE_NULL);
  CHECK(class_of(MPI_Type_get_value_index(MPI_DATATYPE_NULL, MPI_INT, &pair)) == MPI_ERR_TYPE);
}

static void reduce_new_types(void) {
  const MPI_Datatype logicals[] = {MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8, MPI_LOGICAL16};
  for (size_t i = 0, width = 1; i < 5; ++i, width *= 2) {
    _Alignas(16) char first[32] = {0}, second[32] = {0}, expected[32] = {0};
    first[0] = first[width] = second[width] = expected[width] = 1;
    CHECK(MPI_Reduce_local(first, second, 2, logicals[i], MPI_LAND) == MPI_SUCCESS);
    CHECK(!memcmp(second, expected, sizeof expected));
  }

  const __int128_t large = (__int128_t)1 << 70;
  __int128_t value = -3;
  MPI_Reduce_local(&large, &value, 1, MPI_INTEGER16, MPI_PROD);
  CHECK(value == -3 * large);
  MPI_Reduce_local(&large, &value, 1, MPI_INTEGER16, MPI_MAX);
  CHECK(value == large);

  // As IEEE halves, 1 + 2 = 3 and (1 + 2i)(2 + i) = 5i.
  enum { kOne = 0x3c00, kTwo = 0x4000, kThree = 0x4200, kFive = 0x4500 };
  const uint16_t operand[] = {kOne, kTwo};
  uint16_t real = kTwo, product[] = {kTwo, kOne};
  CHECK(MPI_Reduce_local(operand, &real, 1, MPI_REAL2, MPI_SUM) == MPI_SUCCESS && real == kThree);
  CHECK(MPI_Reduce_local(operand, product, 1, MPI_COMPLEX4, MPI_PROD) == MPI_SUCCESS);
  CHECK(product[0] == 0 && product[1] == kFive);
}

static int size_after_split(MPI_Comm parent, const char* key, const char* value) {
  MPI_Info info;
  MPI_Comm comm;
  int members = 0;
  MPI_Info_create(&info);
  MPI_Info_set(info, key, value);
  MPI_Comm_split_type(parent, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &comm);
  MPI_Info_free(&info);
  if (comm == MPI_COMM_NULL) return 0;
  MPI_Comm_size(comm, &members);
  MPI_Comm_free(&comm);
  return members;
}

static void split_by_resources(void) {
  MPI_Info resources;
  int count = 0;
  CHECK(MPI_Get_hw_resource_info(&resources) == MPI_SUCCESS);
  MPI_Info_get_nkeys(resources, &count);
  for (int i = 0; i < count; ++i) {
    char key[MPI_MAX_INFO_KEY + 1];
    MPI_Info_get_nthkey(resources, i, key);
    CHECK(size_after_split(MPI_COMM_WORLD, "mpi_hw_resource_type", key) > 0);
  }
  MPI_Info_free(&resources);
  CHECK(size_after_split(MPI_COMM_WORLD, "mpi_pset_name", "mpi://WORLD") == 0);  // it has no session
}

static void split_by_process_sets(MPI_Comm of_session) {
  CHECK(size_after_split(of_session, "mpi_pset_name", "mpi://WORLD") == size);
  CHECK(size_after_split(of_session, "mpi_pset_name", "mpi://SELF") == 1);
}

static void ask_for_events(void) {
  int count = -1, level = 0;
  CHECK(MPI_T_event_get_num(&count) == MPI_T_ERR_NOT_INITIALIZED);
  MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
  CHECK(MPI_T_event_get_num(&count) == MPI_SUCCESS && count == 0);
  CHECK(MPI_T_event_get_index("no such event", &count) == MPI_T_ERR_INVALID_NAME);
  MPI_T_event_registration registration;
  CHECK(MPI_T_event_handle_alloc(0, NULL, MPI_INFO_NULL, &registration) == MPI_T_ERR_INVALID_INDEX);
  CHECK(MPI_T_source_get_num(&count) == MPI_SUCCESS && count == 0);
  MPI_T_finalize();
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = world_rank();
  size = world_size();
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Session session;
  MPI_Group group;
  MPI_Comm of_session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "emurun.test", MPI_INFO_NULL, MPI_ERRORS_RETURN, &of_session);

  look_at_requests();
  choose_buffers(session, of_session);
  remove_errors();
  find_pairs();
  reduce_new_types();
  split_by_resources();
  if (argc > 1) split_by_process_sets(of_session);
  if (argc > 1) ask_for_events();

  MPI_Comm_free(&of_session);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
  MPI_Finalize();
}
