// MPICH's header, which defines its ABI. The implementation of MPI never sees it.
#pragma once

#define MPICH_SKIP_MPICXX
#define MPICH_NO_ATTR_TYPE_TAGS
#define HAVE_VISIBILITY
#include <mpi.h>
