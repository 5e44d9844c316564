#include "preload/bindings/mpi/objects/window_records.h"

#include "preload/bindings/mpi/handles.h"

namespace emu::shim {

Pool<WindowRecord>& window_records = *new Pool<WindowRecord>;

WindowRecord& window_record_of(WindowHandle handle) {
  WindowRecord* record = window_records.find(index_in(handle, HandleKind::Window));
  const int owner = record && record->window ? record->window->comm().world_rank : mpi::kNobody;
  if (!record || owner != current_rank()) raise_bad_handle(HandleKind::Window, handle, owner);
  return *record;
}

mpi::Window& window_of(WindowHandle handle) { return *window_record_of(handle).window; }

}  // namespace emu::shim
