// What the C++ library of Open MPI 4 needs of its internals. That library reads the kind of a communicator
// from its memory before it calls back, so we go around its own callbacks, and call the program's.
#include <stdbool.h>
#include <stddef.h>

typedef void* Handle;

int PMPI_Comm_create_keyval(void* copy, void* forget, int* key, void* state);
int PMPI_Type_create_keyval(void* copy, void* forget, int* key, void* state);
int PMPI_Win_create_keyval(void* copy, void* forget, int* key, void* state);
int PMPIX_Comm_create_errhandler_x(void* function, void* destroy, void* closure, Handle* handler);
int PMPIX_Win_create_errhandler_x(void* function, void* destroy, void* closure, Handle* handler);
int PMPIX_File_create_errhandler_x(void* function, void* destroy, void* closure, Handle* handler);
int PMPI_Comm_call_errhandler(Handle comm, int code);
int PMPI_Comm_test_inter(Handle comm, int* is_inter);
int PMPI_Topo_test(Handle comm, int* topology);
void MPII_Op_set_cxx(Handle op, void* proxy);
void MPII_Op_set_function(Handle op, void* function);
void* MPII_Symbol_of_rank(const char* name);
extern char ompi_mpi_comm_world[];

// An MPI::Comm, MPI::Datatype, MPI::Win or MPI::File.
typedef struct {
  void** methods;
  Handle handle;
} Object;

static Object object_of(const char* virtual_table, Handle handle) {
  enum { kWordsBeforeMethods = 2 };
  return (Object){(void**)MPII_Symbol_of_rank(virtual_table) + kWordsBeforeMethods, handle};
}

static Object communicator_of(Handle comm) {
  enum { kGrid = 1, kGraph = 2 };
  int is_inter = 0, topology = 0;
  PMPI_Comm_test_inter(comm, &is_inter);
  if (is_inter) return object_of("_ZTVN3MPI9IntercommE", comm);
  PMPI_Topo_test(comm, &topology);
  if (topology == kGrid) return object_of("_ZTVN3MPI8CartcommE", comm);
  return object_of(topology == kGraph ? "_ZTVN3MPI9GraphcommE" : "_ZTVN3MPI9IntracommE", comm);
}

// The state that MPI::Comm::Create_keyval gives a key. Of each callback, it has one form or the other.
typedef struct {
  int (*copy_in_c)(Handle, int, void*, void*, void*, int*);
  int (*forget_in_c)(Handle, int, void*, void*);
  int (*copy)(Object*, int, void*, void*, void*, bool*);
  int (*forget)(Object*, int, void*, void*);
  void* state;
} Key;

static int copy_attribute(Handle comm, int number, const Key* key, void* value, void* copy, int* keep) {
  if (key->copy_in_c) return key->copy_in_c(comm, number, key->state, value, copy, keep);
  Object object = communicator_of(comm);
  bool is_kept = false;
  const int code = key->copy(&object, number, key->state, value, copy, &is_kept);
  *keep = is_kept;
  return code;
}

static int forget_attribute(Handle comm, int number, void* value, const Key* key) {
  if (key->forget_in_c) return key->forget_in_c(comm, number, value, key->state);
  Object object = communicator_of(comm);
  return key->forget(&object, number, value, key->state);
}

int ompi_attr_create_keyval(int kind, void* copy, void* forget, int* key, void* state) {
  enum { kComm = 1, kDatatype = 2 };
  if (kind == kComm) return PMPI_Comm_create_keyval(copy_attribute, forget_attribute, key, state);
  return (kind == kDatatype ? PMPI_Type_create_keyval : PMPI_Win_create_keyval)(copy, forget, key, state);
}

typedef void ErrorFunction(Object* object, int* code, ...);

static void on_comm_error(Handle comm, int code, ErrorFunction* function) {
  Object object = communicator_of(comm);
  function(&object, &code);
}

static void on_window_error(Handle window, int code, ErrorFunction* function) {
  Object object = object_of("_ZTVN3MPI3WinE", window);
  function(&object, &code);
}

static void on_file_error(Handle file, int code, ErrorFunction* function) {
  Object object = object_of("_ZTVN3MPI4FileE", file);
  function(&object, &code);
}

Handle ompi_errhandler_create(int kind, ErrorFunction* function) {
  enum { kComm = 1, kWindow = 2 };
  Handle handler = NULL;
  if (kind == kComm)
    PMPIX_Comm_create_errhandler_x(on_comm_error, NULL, function, &handler);
  else if (kind == kWindow)
    PMPIX_Win_create_errhandler_x(on_window_error, NULL, function, &handler);
  else
    PMPIX_File_create_errhandler_x(on_file_error, NULL, function, &handler);
  return handler;
}

// It is called for a callback that is missing, which is no object's fault.
int ompi_errhandler_invoke(Handle handler, Handle object, int kind, int code) {
  (void)handler, (void)object, (void)kind;
  PMPI_Comm_call_errhandler(ompi_mpi_comm_world, code);
  return code;
}

static void reduce(void* operand, void* accumulator, int count, Handle type,
                   void (*function)(void*, void*, int, Object*)) {
  Object object = object_of("_ZTVN3MPI8DatatypeE", type);
  function(operand, accumulator, count, &object);
}

void ompi_op_set_cxx_callback(Handle op, void* function) {
  MPII_Op_set_cxx(op, reduce);
  MPII_Op_set_function(op, function);
}

// It reads these only for error codes that are negative.
int ompi_errcode_intern_lastused;
char ompi_errcodes_intern[120];

// An empty list, to which it adds: the sentinel begins at the third word, and its links at the fifth.
void* ompi_registered_datareps[8] = {[4] = &ompi_registered_datareps[2], [5] = &ompi_registered_datareps[2]};
