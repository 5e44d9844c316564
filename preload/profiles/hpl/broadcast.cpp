// HPL describes each part of a panel that it sends or receives by a datatype with a block for every column.
// Outside the grid column that owns the panel those blocks are adjacent, so one contiguous type says the
// same, and costs the host far less. The long broadcasts make two such types for each message.
#include "preload/bindings/mpich/header.h"

#include "preload/profiles/hpl/parts.h"

namespace emu::shim::hpl {
namespace {

int (*original_pack)(Panel*, int, int, int);

int pack(Panel* panel, int first, int count, int slot) {
  // Only the owner's L2 lies outside the workspace, in the matrix. Asking the grid would miss the cache.
  const bool in_workspace = panel->workspace <= panel->lower && panel->lower <= panel->triangle;
  if (!in_workspace && panel->grid->my_column == panel->owner_column)
    return original_pack(panel, first, count, slot);
  panel->broadcast_buffers[slot] = panel->lower + first;
  panel->broadcast_counts[slot] = 1;
  MPI_Datatype* type = &panel->broadcast_types[slot];
  const int status = MPI_Type_contiguous(count, MPI_DOUBLE, type);
  return status == MPI_SUCCESS ? MPI_Type_commit(type) : status;
}

}  // namespace

void patch_broadcast(const Binary& binary) {
  // With HPL_NO_MPI_DATATYPE nothing calls it, and the linker leaves it out.
  if (binary.has("HPL_packL")) original_pack = binary.wrap("HPL_packL", {}, pack);
}

}  // namespace emu::shim::hpl
