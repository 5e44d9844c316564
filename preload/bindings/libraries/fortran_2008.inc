// What the library for `use mpi_f08` of Open MPI 6 needs. It calls C by itself, and for collectives and
// arrays of requests it reads inside Open MPI's objects. So the generated source defines those functions
// again, with the help of these, and the shim has this library preloaded.

// NOLINTBEGIN(readability-non-const-parameter): Fortran passes everything by address.

// The beginning of gfortran's CFI_cdesc_t.
typedef struct {
  void* first;
  size_t element_size;
  int version;
  signed char dimensions;
} Array;

// From that library and from gfortran's, which it needs.
__attribute__((weak)) int ompi_ts_create_datatype(const Array* array, int count, Handle element,
                                                  Handle* whole);
__attribute__((weak)) int CFI_is_contiguous(const Array* array);

enum { kNoProcess = -2, kRootOfGroups = -4, kInternalError = 17 };

static int has_gaps(const Array* array) { return array->dimensions > 0 && !CFI_is_contiguous(array); }

static int is_root(int root, int comm) {
  int is_inter = 0, rank = 0;
  PMPI_Comm_test_inter(Comm_in(comm), &is_inter);
  PMPI_Comm_rank(Comm_in(comm), &rank);
  return root == (is_inter ? kRootOfGroups : rank);
}

static void free_type_at(Handle* type) {
  if (*type) PMPI_Type_free(type);
}

// Open MPI has the same error for a section that it cannot describe.
static void refuse_gaps(int comm, int* error) {
  *error = kInternalError;
  PMPI_Comm_call_errhandler(Comm_in(comm), *error);
}

#define WITHOUT_GAPS(array, matters) \
  if (has_gaps(array) && (matters)) return refuse_gaps(*comm, ierror)

// Turns a section with gaps into one item of a datatype that lasts until the function returns.
#define AS_ONE_ITEM(array, count, type, matters)                           \
  __attribute__((cleanup(free_type_at))) Handle section = NULL;            \
  __typeof__(*(count)) one = 1;                                            \
  int type_of_section = 0;                                                 \
  if (has_gaps(array) && (matters)) {                                      \
    Handle made = NULL;                                                    \
    if (ompi_ts_create_datatype(array, *(count), Type_in(*(type)), &made)) \
      return refuse_gaps(*comm, ierror);                                   \
    section = made;                                                        \
    type_of_section = Type_out(section);                                   \
    (count) = &one, (type) = &type_of_section;                             \
  }

// The functions that we leave to it need these.
int ompi_datatype_destroy(Handle* type) { return PMPI_Type_free(type); }
const char opal_uses_threads = 0;

// Only the functions that we replace use these, but the loader may ask for them.
const int ompi_status_empty[6] = {-1, -1};
void ompi_coll_base_add_release_arrays_cb(void) { abort(); }
void ompi_fortran_neighbor_count(void) { abort(); }

// The blocking form stops the run, as one that emurun does not support.
void ompix_comm_ishrink_f(int* comm, int* survivors, int* request, int* error) {
  Handle made = NULL;
  *error = PMPIX_Comm_shrink(Comm_in(*comm), &made);
  *survivors = Comm_out(made);
  *request = 0;
}

// NOLINTEND(readability-non-const-parameter)
