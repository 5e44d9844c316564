// What Open MPI's library exports besides MPI's functions and handles.

// The callbacks of attributes that its header offers.
#define CALLBACKS(prefix)                                                                            \
  int OMPI_C_MPI_##prefix##NULL_DELETE_FN(void) { return 0; }                                        \
  int OMPI_C_MPI_##prefix##NULL_COPY_FN(void*, int, void*, void*, void**, int*) ALIAS(copy_nothing); \
  int OMPI_C_MPI_##prefix##DUP_FN(void*, int, void*, void*, void**, int*) ALIAS(copy_as_it_is);
#define ALIAS(function) __attribute__((alias(#function)))

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int copy_nothing(void* object, int key, void* state, void* value, void** copy, int* keep) {
  *keep = 0;
  return 0;
}

static int copy_as_it_is(void* object, int key, void* state, void* value, void** copy, int* keep) {
  *copy = value;
  *keep = 1;
  return 0;
}

CALLBACKS()
CALLBACKS(COMM_)
CALLBACKS(TYPE_)
CALLBACKS(WIN_)

// The common blocks whose addresses stand for MPI_IN_PLACE and its like in Fortran.
int mpi_fortran_bottom_, mpi_fortran_in_place_, mpi_fortran_unweighted_, mpi_fortran_weights_empty_,
    mpi_fortran_errcodes_ignore_, mpi_fortran_buffer_automatic_;
int mpi_fortran_status_ignore_[6], mpi_fortran_statuses_ignore_[6];
char mpi_fortran_argv_null_, mpi_fortran_argvs_null_;
