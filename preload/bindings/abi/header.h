// MPICH's header, which declares the functions of every ABI. The implementation of MPI never sees it.
#pragma once

#define MPICH_SKIP_MPICXX
#define MPICH_NO_ATTR_TYPE_TAGS
#define HAVE_VISIBILITY
#include <mpi.h>
