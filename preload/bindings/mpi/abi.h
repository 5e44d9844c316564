// MPICH's header, which defines the ABI that we implement. Nothing outside this folder includes it.
#pragma once

#define MPICH_SKIP_MPICXX
#define MPICH_NO_ATTR_TYPE_TAGS
#define HAVE_VISIBILITY
#include <mpi.h>
