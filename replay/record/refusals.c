// The calls that communicate in ways that a trace cannot hold. Those on windows, files and partitioned
// requests all need an object that one of these makes. None returns, so their parameters do not matter.
#include "replay/record/stop.h"

#define REFUSE(name, what)                                                                  \
  EXPORT void name(void) {                                                                  \
    stop_recording("the program calls " #name ", and a trace cannot hold " what             \
                   ".\n"                                                                    \
                   "Emulate the program itself, or record a run that makes no such call."); \
  }

REFUSE(MPI_Win_create, "one-sided communication")
REFUSE(MPI_Win_create_c, "one-sided communication")
REFUSE(MPI_Win_create_dynamic, "one-sided communication")
REFUSE(MPI_Win_allocate, "one-sided communication")
REFUSE(MPI_Win_allocate_c, "one-sided communication")
REFUSE(MPI_Win_allocate_shared, "one-sided communication")
REFUSE(MPI_Win_allocate_shared_c, "one-sided communication")
REFUSE(MPI_File_open, "MPI-IO")
REFUSE(MPI_File_delete, "MPI-IO")
REFUSE(MPI_Psend_init, "partitioned communication")
REFUSE(MPI_Precv_init, "partitioned communication")
REFUSE(MPI_Grequest_start, "generalized requests")
REFUSE(MPIX_Grequest_start, "generalized requests")
REFUSE(MPIX_Grequest_class_allocate, "generalized requests")
REFUSE(MPI_Comm_spawn, "dynamic processes")
REFUSE(MPI_Comm_spawn_multiple, "dynamic processes")
REFUSE(MPI_Comm_accept, "dynamic processes")
REFUSE(MPI_Comm_connect, "dynamic processes")
REFUSE(MPI_Comm_join, "dynamic processes")
REFUSE(MPI_Session_init, "sessions")
REFUSE(MPI_Comm_create_from_group, "sessions")
REFUSE(MPI_Intercomm_create_from_groups, "sessions")
REFUSE(MPI_Buffer_flush, "the flush of a buffer")
REFUSE(MPI_Buffer_iflush, "the flush of a buffer")
REFUSE(MPI_Comm_flush_buffer, "the flush of a buffer")
REFUSE(MPI_Comm_iflush_buffer, "the flush of a buffer")
REFUSE(MPI_Request_get_status_all, "a look at several requests")
REFUSE(MPI_Request_get_status_any, "a look at several requests")
REFUSE(MPI_Request_get_status_some, "a look at several requests")
REFUSE(MPIX_Comm_agree, "fault tolerance")
REFUSE(MPIX_Comm_revoke, "fault tolerance")
REFUSE(MPIX_Comm_shrink, "fault tolerance")

// MPICH's mpi_f08 module goes straight to PMPI_ for the calls that take no buffer, and so would pass unseen.
// Of those, the others make an object that is then found to be unknown.
#define REFUSE_F08(name, symbol)                                                    \
  EXPORT void mpi_##symbol##_f08_(void) {                                           \
    stop_recording("the program calls " #name                                       \
                   " through the module mpi_f08, which bypasses the recorder.\n"    \
                   "Write `use mpi` in its place, or emulate the program itself."); \
  }

REFUSE_F08(MPI_Init, init)
REFUSE_F08(MPI_Init_thread, init_thread)
REFUSE_F08(MPI_Barrier, barrier)
REFUSE_F08(MPI_Ibarrier, ibarrier)
REFUSE_F08(MPI_Probe, probe)
REFUSE_F08(MPI_Iprobe, iprobe)
REFUSE_F08(MPI_Start, start)
REFUSE_F08(MPI_Startall, startall)
REFUSE_F08(MPI_Wait, wait)
REFUSE_F08(MPI_Waitall, waitall)
REFUSE_F08(MPI_Waitany, waitany)
REFUSE_F08(MPI_Waitsome, waitsome)
REFUSE_F08(MPI_Test, test)
REFUSE_F08(MPI_Testall, testall)
REFUSE_F08(MPI_Testany, testany)
REFUSE_F08(MPI_Testsome, testsome)
REFUSE_F08(MPI_File_open, file_open)

// So do all the Fortran functions of Open MPI.
#ifdef FOR_OPEN_MPI
#define REFUSE_FORTRAN(symbol)                                                                   \
  EXPORT void symbol(void) {                                                                     \
    stop_recording(                                                                              \
        "the program calls MPI from Fortran, and Open MPI passes those calls by the recorder.\n" \
        "Build it with MPICH to record it, or emulate the program itself.");                     \
  }
#define REFUSE_IN_FORTRAN(name) REFUSE_FORTRAN(mpi_##name##_) REFUSE_FORTRAN(mpi_##name##__)

REFUSE_IN_FORTRAN(init)
REFUSE_IN_FORTRAN(init_thread)
#endif
