// The functions of Open MPI's Fortran library that are more than a conversion of each argument. The generated
// source includes this after the prototypes, and gives each function its names.

// NOLINTBEGIN(readability-non-const-parameter): Fortran passes everything by address.

enum { kAddressForm = 1, kIntegerForm = 3 };  // of attributes
int MPII_Comm_set_attr(Handle, int, Wide, int), MPII_Comm_get_attr(Handle, int, Wide*, int*, int);
int MPII_Type_set_attr(Handle, int, Wide, int), MPII_Type_get_attr(Handle, int, Wide*, int*, int);
int MPII_Win_set_attr(Handle, int, Wide, int), MPII_Win_get_attr(Handle, int, Wide*, int*, int);
void MPII_Keyval_set_proxy(int key, void*copy, void*forget), MPII_Grequest_set_lang_f77(Handle request);
int PMPIX_Op_create_x(void* function, void* destroy, int commutes, void* closure, Handle* op);
extern int *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;

__attribute__((constructor)) static void tell_c_of_ignored_statuses(void) {
  MPI_F_STATUS_IGNORE = &mpi_fortran_status_ignore_;
  MPI_F_STATUSES_IGNORE = &mpi_fortran_statuses_ignore_;
}

// The lengths of the arrays of datatypes in an all-to-all.

static int peers_of(int comm) {
  int is_inter = 0, peers = 0;
  PMPI_Comm_test_inter(Comm_in(comm), &is_inter);
  (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(Comm_in(comm), &peers);
  return peers;
}

static int neighbours_of(int comm, int outgoing) {
  enum { kGrid = 1, kGraph = 2, kDistributedGraph = 3 };
  int topology = 0, rank = 0, counts[2] = {0}, is_weighted = 0;
  PMPI_Topo_test(Comm_in(comm), &topology);
  PMPI_Comm_rank(Comm_in(comm), &rank);
  if (topology == kGrid) PMPI_Cartdim_get(Comm_in(comm), counts);
  if (topology == kGraph) PMPI_Graph_neighbors_count(Comm_in(comm), rank, counts);
  if (topology != kDistributedGraph) return topology == kGrid ? 2 * counts[0] : counts[0];
  PMPI_Dist_graph_neighbors_count(Comm_in(comm), &counts[0], &counts[1], &is_weighted);
  return counts[outgoing];
}

// Attributes, whose values and states are of the type Integer.

#define ATTRIBUTES(Kind, Integer, form, create, set, get)                                                \
  static int copy_for_##create(void (*function)(int*, int*, Integer*, Integer*, Integer*, int*, int*),   \
                               Handle object, int key, Wide state, int its_form, Wide value, Wide* copy, \
                               int* keep) {                                                              \
    int integer = Kind##_out(object), code = 0;                                                          \
    Integer its_state = state, its_value = value, its_copy = 0;                                          \
    function(&integer, &key, &its_state, &its_value, &its_copy, keep, &code);                            \
    *copy = its_copy;                                                                                    \
    return code;                                                                                         \
  }                                                                                                      \
  static int forget_for_##create(void (*function)(int*, int*, Integer*, Integer*, int*), Handle object,  \
                                 int key, int its_form, Wide value, Wide state) {                        \
    int integer = Kind##_out(object), code = 0;                                                          \
    Integer its_state = state, its_value = value;                                                        \
    function(&integer, &key, &its_value, &its_state, &code);                                             \
    return code;                                                                                         \
  }                                                                                                      \
  void ompi_##create##_f(void* copy, void* forget, int* key, Integer* state, int* error) {               \
    *error = PMPI_##Kind##_create_keyval(copy, forget, key, (void*)(Wide)*state);                        \
    if (*error == 0) MPII_Keyval_set_proxy(*key, copy_for_##create, forget_for_##create);                \
  }                                                                                                      \
  void ompi_##set##_f(int* object, int* key, Integer* value, int* error) {                               \
    *error = MPII_##Kind##_set_attr(Kind##_in(*object), *key, *value, form);                             \
  }                                                                                                      \
  void ompi_##get##_f(int* object, int* key, Integer* value, int* found, int* error) {                   \
    Wide wide = 0;                                                                                       \
    *error = MPII_##Kind##_get_attr(Kind##_in(*object), *key, &wide, found, form);                       \
    if (*error == 0 && *found) *value = wide;                                                            \
  }

ATTRIBUTES(Comm, int, kIntegerForm, keyval_create, attr_put, attr_get)
ATTRIBUTES(Comm, Wide, kAddressForm, comm_create_keyval, comm_set_attr, comm_get_attr)
ATTRIBUTES(Type, Wide, kAddressForm, type_create_keyval, type_set_attr, type_get_attr)
ATTRIBUTES(Win, Wide, kAddressForm, win_create_keyval, win_set_attr, win_get_attr)

// The callbacks that mpif.h offers.
#define CALLBACKS(Integer, duplicate, copy_nothing, forget_nothing)                                       \
  void ompi_##duplicate##_f(int* object, int* key, void* state, Integer* value, Integer* copy, int* keep, \
                            int* error) {                                                                 \
    *copy = *value;                                                                                       \
    *keep = 1;                                                                                            \
    *error = 0;                                                                                           \
  }                                                                                                       \
  void ompi_##copy_nothing##_f(int* object, int* key, void* state, void* value, void* copy, int* keep,    \
                               int* error) {                                                              \
    *keep = *error = 0;                                                                                   \
  }                                                                                                       \
  void ompi_##forget_nothing##_f(int* object, int* key, void* value, void* state, int* error) { *error = 0; }

CALLBACKS(int, dup_fn, null_copy_fn, null_delete_fn)
CALLBACKS(Wide, comm_dup_fn, comm_null_copy_fn, comm_null_delete_fn)
CALLBACKS(Wide, type_dup_fn, type_null_copy_fn, type_null_delete_fn)
CALLBACKS(Wide, win_dup_fn, win_null_copy_fn, win_null_delete_fn)

// Only its address means something.
void ompi_conversion_fn_null_f(void) { abort(); }

void ompi_register_datarep_f(char* name, void* reader, void* writer, void* extent, Wide* state, int* error,
                             int length) {
  char* text = text_in(name, length);
  *error = PMPI_Register_datarep(text, reader == ompi_conversion_fn_null_f ? NULL : reader,
                                 writer == ompi_conversion_fn_null_f ? NULL : writer, extent, state);
  free(text);
}

// Other callbacks.

#define ERROR_HANDLERS(Kind, create)                                                                     \
  int PMPIX_##Kind##_create_errhandler_x(void* function, void* destroy, void* closure, Handle* handler); \
  static void call_for_##create(Handle object, int code, void (*function)(int*, int*)) {                 \
    int integer = Kind##_out(object);                                                                    \
    function(&integer, &code);                                                                           \
  }                                                                                                      \
  void ompi_##create##_f(void* function, int* handler, int* error) {                                     \
    Handle made = Errhandler_in(0);                                                                      \
    *error = PMPIX_##Kind##_create_errhandler_x(call_for_##create, NULL, function, &made);               \
    *handler = Errhandler_out(made);                                                                     \
  }

ERROR_HANDLERS(Comm, errhandler_create)
ERROR_HANDLERS(Comm, comm_create_errhandler)
ERROR_HANDLERS(File, file_create_errhandler)
ERROR_HANDLERS(Session, session_create_errhandler)
ERROR_HANDLERS(Win, win_create_errhandler)

static void reduce(void* operand, void* accumulator, Wide count, Handle type,
                   void (*function)(void*, void*, int*, int*)) {
  int its_count = (int)count, its_type = Type_out(type);
  function(operand, accumulator, &its_count, &its_type);
}

void ompi_op_create_f(void* function, int* commutes, int* op, int* error) {
  Handle made = Op_in(0);
  *error = PMPIX_Op_create_x(reduce, NULL, *commutes != 0, function, &made);
  *op = Op_out(made);
}

void ompi_grequest_start_f(void* query, void* forget, void* cancel, Wide* state, int* request, int* error) {
  Handle made = Request_in(0);
  *error = PMPI_Grequest_start(query, forget, cancel, state, &made);
  if (*error == 0) MPII_Grequest_set_lang_f77(made);
  *request = Request_out(made);
}

// Spawning. A list of arguments ends with a blank one, and its elements lie `stride` apart.

static char** arguments_in(const char* first, int length, size_t stride) {
  char** list = NULL;
  for (size_t count = 0;; ++count) {
    list = realloc(list, (count + 1) * sizeof *list);
    list[count] = text_in(first + count * stride, length);
    if (*list[count]) continue;
    free(list[count]);
    list[count] = NULL;
    return list;
  }
}

static void free_arguments(char** list) {
  for (char** argument = list; argument && *argument; ++argument) free(*argument);
  free(list);
}

void ompi_comm_spawn_multiple_f(int* count, char* commands, char* arguments, int* sizes, int* infos,
                                int* root, int* comm, int* children, int* codes, int* error,
                                int command_length, int argument_length) {
  int rank = -1;
  PMPI_Comm_rank(Comm_in(*comm), &rank);
  const int programs = rank == *root ? *count : 0;
  const int has_arguments = arguments != &mpi_fortran_argvs_null_ && arguments != &mpi_fortran_argv_null_;
  WORDS(char*, names, programs);
  WORDS(char**, lists, programs);
  WORDS(Handle, hints, programs);
  for (size_t i = 0; i < names_count; ++i) {
    names[i] = text_in(commands + i * command_length, command_length);
    lists[i] = has_arguments ? arguments_in(arguments + i * argument_length, argument_length,
                                            names_count * argument_length)
                             : NULL;
    hints[i] = Info_in(infos[i]);
  }
  Handle made = Comm_in(*children);
  *error = PMPI_Comm_spawn_multiple(programs, names, has_arguments ? lists : NULL, sizes, hints, *root,
                                    Comm_in(*comm), &made, unless_ignored(codes));
  *children = Comm_out(made);
  for (size_t i = 0; i < names_count; ++i) {
    free(names[i]);
    free_arguments(lists[i]);
  }
}

void ompi_comm_spawn_f(char* command, char* arguments, int* size, int* info, int* root, int* comm,
                       int* children, int* codes, int* error, int command_length, int argument_length) {
  int count = 1;
  ompi_comm_spawn_multiple_f(&count, command, arguments, size, info, root, comm, children, codes, error,
                             command_length, argument_length);
}

// The rest.

// Fortran has no use for the address, and `buffer` may be too small for one.
void ompi_buffer_detach_f(void* buffer, int* size, int* error) {
  void* address = NULL;
  *error = PMPI_Buffer_detach(&address, size);
}

void ompi_address_f(void* location, int* address, int* error) {
  Wide wide = 0;
  *error = PMPI_Get_address(buffer_in(location), &wide);
  *address = (int)wide;
}

void ompi_pcontrol_f(int* level) { PMPI_Pcontrol(*level); }

// That the compiler cannot see into it is all its purpose.
void ompi_f_sync_reg_f(void* buffer) {}

// NOLINTEND(readability-non-const-parameter)
