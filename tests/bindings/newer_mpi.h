// What MPI 4.1 and 5.0 add, with the values of MPICH 5.0, so that a test builds with an older MPICH too.
// The functions are weak, and a position-independent program finds them when it starts.
#pragma once

#include <mpi.h>

#if MPI_VERSION < 5
#undef MPI_INTEGER16
#define MPI_INTEGER16 0x4c001032
#undef MPI_REAL2
#undef MPI_COMPLEX4
#define MPI_REAL2 0x4c000226
#define MPI_COMPLEX4 0x4c00042e
#define MPI_LOGICAL1 0x4c000147
#define MPI_LOGICAL2 0x4c000248
#define MPI_LOGICAL4 0x4c000449
#define MPI_LOGICAL8 0x4c00084a
#define MPI_LOGICAL16 0x4c00104b
#define MPI_COMM_TYPE_RESOURCE_GUIDED 4

__attribute__((weak)) int MPI_Buffer_flush(void);
__attribute__((weak)) int MPI_Buffer_iflush(MPI_Request* request);
__attribute__((weak)) int MPI_Comm_attach_buffer(MPI_Comm comm, void* buffer, int size);
__attribute__((weak)) int MPI_Comm_detach_buffer(MPI_Comm comm, void* buffer_addr, int* size);
__attribute__((weak)) int MPI_Comm_flush_buffer(MPI_Comm comm);
__attribute__((weak)) int MPI_Comm_iflush_buffer(MPI_Comm comm, MPI_Request* request);
__attribute__((weak)) int MPI_Session_attach_buffer(MPI_Session session, void* buffer, int size);
__attribute__((weak)) int MPI_Session_detach_buffer(MPI_Session session, void* buffer_addr, int* size);
__attribute__((weak)) int MPI_Session_flush_buffer(MPI_Session session);
__attribute__((weak)) int MPI_Session_iflush_buffer(MPI_Session session, MPI_Request* request);
__attribute__((weak)) int MPI_Comm_attach_buffer_c(MPI_Comm comm, void* buffer, MPI_Count size);
__attribute__((weak)) int MPI_Comm_detach_buffer_c(MPI_Comm comm, void* buffer_addr, MPI_Count* size);
__attribute__((weak)) int MPI_Session_attach_buffer_c(MPI_Session session, void* buffer, MPI_Count size);
__attribute__((weak)) int MPI_Session_detach_buffer_c(MPI_Session session, void* buffer_addr,
                                                      MPI_Count* size);
__attribute__((weak)) int MPI_Get_hw_resource_info(MPI_Info* hw_info);
__attribute__((weak)) int MPI_Remove_error_class(int errorclass);
__attribute__((weak)) int MPI_Remove_error_code(int errorcode);
__attribute__((weak)) int MPI_Remove_error_string(int errorcode);
__attribute__((weak)) int MPI_Request_get_status_all(int count, const MPI_Request array_of_requests[],
                                                     int* flag, MPI_Status* array_of_statuses);
__attribute__((weak)) int MPI_Request_get_status_any(int count, const MPI_Request array_of_requests[],
                                                     int* indx, int* flag, MPI_Status* status);
__attribute__((weak)) int MPI_Request_get_status_some(int incount, const MPI_Request array_of_requests[],
                                                      int* outcount, int array_of_indices[],
                                                      MPI_Status* array_of_statuses);
__attribute__((weak)) int MPI_Type_get_value_index(MPI_Datatype value_type, MPI_Datatype index_type,
                                                   MPI_Datatype* pair_type);
#endif
