// What the Fortran library of Intel MPI takes from its C library. MPICH's has the same names in itself, so
// this is a library of its own, which only Intel's programs get. Each rank has its own variables.
#include <stdlib.h>

const int MPII_F_TRUE = 1, MPII_F_FALSE = 0;

// The common blocks of mpif.h.
extern int mpipriv1_[], mpipriv2_[], mpifcmb5_[], mpifcmb9_[], mpifcmba_[];
extern char mpiprivc_[];

extern int *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
void *MPIR_F_MPI_BOTTOM = &mpipriv1_[0], *MPIR_F_MPI_IN_PLACE = &mpipriv1_[1];
void *MPIR_F_MPI_UNWEIGHTED = mpifcmb5_, *MPIR_F_MPI_WEIGHTS_EMPTY = mpifcmb9_;
void *MPIR_F_MPI_BUFFER_AUTOMATIC = mpifcmba_, *MPI_F_ERRCODES_IGNORE = &mpipriv2_[5];
void* MPI_F_ARGVS_NULL = mpiprivc_;

void mpirinitf_(void) {
  MPI_F_STATUS_IGNORE = &mpipriv1_[2];
  MPI_F_STATUSES_IGNORE = &mpipriv2_[0];
}

void* impi_malloc(size_t size) { return malloc(size); }
void* impi_realloc(void* block, size_t size) { return realloc(block, size); }
void impi_free(void* block) { free(block); }

// An operation of mpi_f08 takes its arguments as one of C does.
void MPII_Op_set_f08(int op) { (void)op; }

// It reports its own failures with these two.

int MPIR_Err_create_code(int earlier, int is_fatal, const char* function, int line, int error_class) {
  (void)earlier, (void)is_fatal, (void)function, (void)line;
  return error_class;
}

int PMPI_Comm_call_errhandler(int comm, int code);

int MPIR_Err_return_comm(void* comm, const char* function, int code) {
  enum { kWorld = 0x44000000 };
  (void)comm, (void)function;
  PMPI_Comm_call_errhandler(kWorld, code);
  return code;
}
