// MPICH's Fortran bindings call the recorder, so its return address lies in them. These functions come before
// the bindings only to note the program's. emurun leads its ranks past them, and walks the stack.
#include "replay/record/recorder.h"

const void* fortran_return_address;

#ifndef FOR_OPEN_MPI

// All are pointers, and MPI_Sendrecv has the most. A function ignores those that are not its own.
#define THIRTEEN(type) \
  type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, type l, type m
typedef void Binding(THIRTEEN(void*));

// The bindings may be known only to a library that the program has opened.
static Binding* find_binding(const char* name, const void* caller) {
  Binding* binding = dlsym(RTLD_NEXT, name);
  Dl_info found;
  if (!binding && dladdr(caller, &found)) {
    void* library = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (library) binding = dlsym(library, name);
  }
  if (!binding)
    stop_recording("the program calls %s, which no library defines.\nLink it with MPI's Fortran library.",
                   name);
  return binding;
}

#define NOTE(name)                                                               \
  EXPORT void mpi_##name##_(THIRTEEN(void*)) {                                   \
    static Binding* binding;                                                     \
    if (!binding) binding = find_binding(__func__, __builtin_return_address(0)); \
    fortran_return_address = __builtin_return_address(0);                        \
    binding(THIRTEEN());                                                         \
    fortran_return_address = NULL;                                               \
  }
#define BOTH_FORMS(name) NOTE(name) NOTE(i##name)
#define THREE_FORMS(name) BOTH_FORMS(name) NOTE(name##_init)

NOTE(init)
NOTE(init_thread)
NOTE(finalize)
NOTE(start)
NOTE(startall)
NOTE(wait)
NOTE(waitall)
NOTE(waitany)
NOTE(waitsome)
NOTE(test)
NOTE(testall)
NOTE(testany)
NOTE(testsome)
NOTE(request_get_status)
NOTE(request_free)
NOTE(comm_free)
NOTE(comm_disconnect)
NOTE(comm_dup)
NOTE(comm_dup_with_info)
NOTE(comm_idup)
NOTE(comm_idup_with_info)
NOTE(comm_split)
NOTE(comm_split_type)
NOTE(comm_create)
NOTE(comm_create_group)
NOTE(intercomm_create)
NOTE(intercomm_merge)
NOTE(cart_create)
NOTE(cart_sub)
NOTE(graph_create)
NOTE(dist_graph_create)
NOTE(dist_graph_create_adjacent)
BOTH_FORMS(send)
BOTH_FORMS(rsend)
BOTH_FORMS(ssend)
BOTH_FORMS(bsend)
BOTH_FORMS(recv)
BOTH_FORMS(mrecv)
BOTH_FORMS(sendrecv)
BOTH_FORMS(sendrecv_replace)
BOTH_FORMS(probe)
BOTH_FORMS(mprobe)
THREE_FORMS(barrier)
THREE_FORMS(bcast)
THREE_FORMS(gather)
THREE_FORMS(gatherv)
THREE_FORMS(scatter)
THREE_FORMS(scatterv)
THREE_FORMS(allgather)
THREE_FORMS(allgatherv)
THREE_FORMS(alltoall)
THREE_FORMS(alltoallv)
THREE_FORMS(alltoallw)
THREE_FORMS(neighbor_allgather)
THREE_FORMS(neighbor_allgatherv)
THREE_FORMS(neighbor_alltoall)
THREE_FORMS(neighbor_alltoallv)
THREE_FORMS(neighbor_alltoallw)
THREE_FORMS(reduce)
THREE_FORMS(allreduce)
THREE_FORMS(scan)
THREE_FORMS(exscan)
THREE_FORMS(reduce_scatter)
THREE_FORMS(reduce_scatter_block)

#endif
