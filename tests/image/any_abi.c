// Uses every kind of constant, handle and callback that differs between ABIs, and checks what comes back.
#include <mpi.h>

#include "tests/support/check.h"

static int rank, size, next, previous;

static void wildcards_and_statuses(void) {
  enum { kRequests = 3 };
  int in[2] = {0}, out[2] = {rank, -rank}, count = 0, index = 0;
  MPI_Request requests[kRequests] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[kRequests];
  MPI_Isend(out, 2, MPI_INT, next, 7, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(in, 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[2]);
  MPI_Waitall(kRequests, requests, statuses);
  MPI_Get_count(&statuses[2], MPI_SHORT, &count);
  CHECK(in[1] == -previous && count == 4 && requests[0] == MPI_REQUEST_NULL);
  CHECK(statuses[2].MPI_SOURCE == previous && statuses[2].MPI_TAG == 7);
  CHECK(statuses[1].MPI_SOURCE == MPI_ANY_SOURCE && statuses[1].MPI_TAG == MPI_ANY_TAG);
  MPI_Waitany(kRequests, requests, &index, MPI_STATUS_IGNORE);
  CHECK(index == MPI_UNDEFINED);
  MPI_Barrier(MPI_COMM_WORLD);

  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, statuses);
  CHECK(message == MPI_MESSAGE_NO_PROC && statuses[0].MPI_SOURCE == MPI_PROC_NULL);
  MPI_Mrecv(in, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
  CHECK(message == MPI_MESSAGE_NULL);

  char room[sizeof out + MPI_BSEND_OVERHEAD];
  void* detached = NULL;
  MPI_Buffer_attach(room, sizeof room);
  MPI_Bsend(out, 2, MPI_INT, next, 0, MPI_COMM_WORLD);
  MPI_Recv(in, 2, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Buffer_detach((void*)&detached, &count);
  CHECK(detached == room);
}

static void add(void* operand, void* sum, int* count, MPI_Datatype* type) {
  CHECK(*count == 1 && *type == MPI_LONG);
  *(long*)sum += *(long*)operand;
}

static void operations(void) {
  MPI_Op op;
  long value = rank;
  MPI_Op_create(add, 1, &op);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, op, MPI_COMM_WORLD);
  MPI_Op_free(&op);
  CHECK(value == size * (size - 1L) / 2 && op == MPI_OP_NULL);
  struct {
    double value;
    int rank;
  } own = {-rank, rank}, least, most;
  MPI_Allreduce(&own, &least, 1, MPI_DOUBLE_INT, MPI_MINLOC, MPI_COMM_WORLD);
  MPI_Allreduce(&own, &most, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
  CHECK(least.rank == size - 1 && most.rank == 0);
}

static void datatypes(void) {
  int sizes[2] = {4, 6}, parts[2] = {2, 3}, starts[2] = {0}, integers[8], counts[3], combiner = 0;
  MPI_Datatype array, element;
  MPI_Aint none = 0;
  MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_FORTRAN, MPI_FLOAT_INT, &array);
  MPI_Type_get_envelope(array, &counts[0], &counts[1], &counts[2], &combiner);
  MPI_Type_get_contents(array, 8, 0, 1, integers, &none, &element);
  CHECK(combiner == MPI_COMBINER_SUBARRAY && integers[7] == MPI_ORDER_FORTRAN && element == MPI_FLOAT_INT);
  MPI_Type_free(&array);
  CHECK(array == MPI_DATATYPE_NULL);
}

static void communicators(void) {
  MPI_Comm line, none;
  int open = 0, kind = 0, left = 0, right = 0;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &open, 0, &line);
  MPI_Topo_test(line, &kind);
  MPI_Cart_shift(line, 0, 1, &left, &right);
  CHECK(kind == MPI_CART && left == (rank > 0 ? rank - 1 : MPI_PROC_NULL));
  MPI_Comm_compare(line, MPI_COMM_WORLD, &kind);
  CHECK(kind == MPI_CONGRUENT);
  MPI_Comm_free(&line);
  MPI_Comm_split_type(MPI_COMM_WORLD, rank > 0 ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED, 0, MPI_INFO_NULL,
                      &none);
  CHECK(line == MPI_COMM_NULL && (none == MPI_COMM_NULL) == (rank == 0));
}

static int forgotten, handled;

static int forget(MPI_Comm comm, int key, void* value, void* state) {
  CHECK(key == *(int*)state && value == &forgotten);
  forgotten += comm == MPI_COMM_SELF ? 10 : 1;
  return MPI_SUCCESS;
}

static void handle(MPI_Comm* comm, int* code, ...) {
  CHECK(*comm == MPI_COMM_SELF);
  MPI_Error_class(*code, &handled);
}

static void callbacks(void) {
  int key = MPI_KEYVAL_INVALID, found = 0, *value = NULL;
  MPI_Comm copy;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, forget, &key, &key);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, &forgotten);
  MPI_Comm_dup(MPI_COMM_SELF, &copy);
  MPI_Comm_free(&copy);
  MPI_Comm_delete_attr(MPI_COMM_SELF, key);
  MPI_Comm_free_keyval(&key);
  CHECK(forgotten == 11 && key == MPI_KEYVAL_INVALID);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void*)&value, &found);
  CHECK(found && *value >= 32767);

  MPI_Errhandler handler, same;
  MPI_Comm_create_errhandler(handle, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Comm_get_errhandler(MPI_COMM_SELF, &same);
  MPI_Send(&key, 1, MPI_INT, 5, 0, MPI_COMM_SELF);
  CHECK(same == handler && handled == MPI_ERR_RANK);
}

static void windows_and_files(void) {
  int *memory = NULL, *flavor = NULL, found = 0, mode = 0;
  MPI_Win window;
  MPI_Win_allocate(64, sizeof rank, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&memory, &window);
  MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
  MPI_Accumulate(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_REPLACE, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  MPI_Win_lock(MPI_LOCK_SHARED, rank, MPI_MODE_NOCHECK, window);
  MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, (void*)&flavor, &found);
  CHECK(*memory == previous && *flavor == MPI_WIN_FLAVOR_ALLOCATE);
  MPI_Win_unlock(rank, window);
  MPI_Win_free(&window);

  const int wanted = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  MPI_File file;
  MPI_Offset end = 0;
  MPI_File_open(MPI_COMM_WORLD, "any_abi.data", wanted, MPI_INFO_NULL, &file);
  MPI_File_set_size(file, 100);
  MPI_File_seek(file, -1, MPI_SEEK_END);
  MPI_File_get_position(file, &end);
  MPI_File_get_amode(file, &mode);
  MPI_File_close(&file);
  CHECK(end == 99 && mode == wanted && window == MPI_WIN_NULL && file == MPI_FILE_NULL);
}

int main(int count, char** arguments) {
  int level = 0, version = 0, subversion = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &level);
  MPI_Get_version(&version, &subversion);
  CHECK(level == MPI_THREAD_FUNNELED && version >= 3);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;
  wildcards_and_statuses();
  operations();
  datatypes();
  communicators();
  callbacks();
  windows_and_files();
  return MPI_Finalize();
}
