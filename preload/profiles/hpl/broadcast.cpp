// HPL describes each part of a panel that it sends or receives by a datatype with a block for every column.
// Outside the grid column that owns the panel those blocks are adjacent, so one contiguous type says the
// same, and costs the host far less. The long broadcasts make two such types for each message.
#include <dlfcn.h>

#include "preload/bindings/mpi/predefined_types.h"
#include "preload/bindings/translated/look_ups.h"
#include "preload/profiles/hpl/parts.h"

namespace emu::shim::hpl {
namespace {

int (*original_pack)(Panel*, int, int, int);

// The ones that HPL would call, in its ABI.
int (*make_contiguous)(int count, std::intptr_t element, void* type);
int (*commit)(void* type);
std::intptr_t double_type;

int pack(Panel* panel, int first, int count, int slot) {
  // Only the owner's L2 lies outside the workspace, in the matrix. Asking the grid would miss the cache.
  const bool in_workspace = panel->workspace <= panel->lower && panel->lower <= panel->triangle;
  if (!in_workspace && panel->grid->my_column == panel->shape().owner_column)
    return original_pack(panel, first, count, slot);
  panel->broadcast_buffers[slot] = panel->lower + first;
  panel->broadcast_counts[slot] = 1;
  void* type = panel->broadcast_type(slot);
  const int status = make_contiguous(count, double_type, type);
  return status == kSuccess ? commit(type) : status;
}

}  // namespace

void patch_broadcast(const Binary& binary) {
  // With HPL_NO_MPI_DATATYPE nothing calls it, and the linker leaves it out.
  if (!binary.has("HPL_packL")) return;
  original_pack = binary.wrap("HPL_packL", {}, pack);
  make_contiguous = reinterpret_cast<decltype(make_contiguous)>(dlsym(RTLD_DEFAULT, "MPI_Type_contiguous"));
  commit = reinterpret_cast<decltype(commit)>(dlsym(RTLD_DEFAULT, "MPI_Type_commit"));
  const Translation* translation = program_abi().translation;
  double_type =
      translation ? translated::native_handle(translation->Datatype, types::kDouble) : types::kDouble;
}

}  // namespace emu::shim::hpl
