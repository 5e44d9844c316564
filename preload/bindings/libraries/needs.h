// What the generated source of a library refers to.
#pragma once

#include "libemu/mpi/coll/collectives.h"
#include "preload/bindings/abi/adoption.h"
#include "preload/bindings/mpi/predefined_types.h"
#include "preload/bindings/translated/translation.h"
