// The simple functions and variables that other versions of MPICH have and 4.0 lacks.
//
// The header that we are built with may declare these, or make macros of them, so each gets its name from the
// assembler. newer_functions.txt lists them, which keeps generate_exports.py from exporting them again.
#include "preload/bindings/mpich/header.h"

#define EXPORT(result, name, parameters, ...)      \
  result emu_##name parameters asm("PMPI_" #name); \
  result emu_##name parameters { __VA_ARGS__; }    \
  result emu_plain_##name parameters asm("MPI_" #name) __attribute__((alias("PMPI_" #name)));

// These handles are the same integers in every language.
#define CONVERSIONS(Kind)                                \
  EXPORT(int, Kind##_c2f, (int handle), return handle)   \
  EXPORT(int, Kind##_f2c, (int handle), return handle)   \
  EXPORT(int, Kind##_toint, (int handle), return handle) \
  EXPORT(int, Kind##_fromint, (int handle), return handle)

#define STATUS_FIELD(name, FIELD)                                                                \
  EXPORT(int, Status_get_##name, (const MPI_Status* status, int* value), *value = status->FIELD; \
         return MPI_SUCCESS)                                                                     \
  EXPORT(int, Status_set_##name, (MPI_Status * status, int value), status->FIELD = value; return MPI_SUCCESS)

#pragma GCC visibility push(default)
extern "C" {

CONVERSIONS(Comm)
CONVERSIONS(Errhandler)
CONVERSIONS(Group)
CONVERSIONS(Info)
CONVERSIONS(Message)
CONVERSIONS(Op)
CONVERSIONS(Request)
CONVERSIONS(Session)
CONVERSIONS(Type)
CONVERSIONS(Win)
EXPORT(int, File_toint, (MPI_File file), return PMPI_File_c2f(file))
EXPORT(MPI_File, File_fromint, (int file), return PMPI_File_f2c(file))

STATUS_FIELD(source, MPI_SOURCE)
STATUS_FIELD(tag, MPI_TAG)
STATUS_FIELD(error, MPI_ERROR)
EXPORT(int, Status_set_elements_c, (MPI_Status * status, MPI_Datatype type, MPI_Count count),
       return PMPI_Status_set_elements_x(status, type, count))

// What the Fortran library of 5.0 takes for .true. and .false.; these are gfortran's.
MPI_Fint MPIR_fortran_true = 1;
MPI_Fint MPIR_fortran_false = 0;

// That of 3.4 calls this.
int MPII_Comm_get_attr(MPI_Comm comm, int key, void* value, int* found, int form);
int MPII_Comm_get_attr_fort(MPI_Comm comm, int key, void* value, int* found, int form) {
  return MPII_Comm_get_attr(comm, key, value, found, form);
}
}
#pragma GCC visibility pop
