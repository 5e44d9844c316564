// Making windows, asking about them, and freeing them.
#include "preload/bindings/mpi/rma/windows.h"

#include <cstdlib>

#include "preload/bindings/mpi/binding.h"
#include "preload/bindings/mpi/comm/groups.h"
#include "preload/bindings/mpi/objects/annotations.h"
#include "preload/bindings/mpi/objects/info.h"
#include "preload/bindings/mpi/rma/window_attributes.h"
#include "preload/libc/memory/allocation.h"

namespace emu::shim {
namespace {

using mpi::Flavor;

struct WindowRecord {
  std::unique_ptr<mpi::Window> window;  // null once freed
  WindowAttributes attributes{};
  Info hints;  // those that the program has set
  std::uint32_t pool_index = 0;
};

Pool<WindowRecord>& records = *new Pool<WindowRecord>;

// The standard's hints and their defaults.
constexpr std::pair<const char*, const char*> kWindowHints[] = {
    {"no_locks", "false"},
    {"accumulate_ordering", "rar,raw,war,waw"},
    {"accumulate_ops", "same_op_no_op"},
    {"same_size", "false"},
    {"same_disp_unit", "false"},
    {"alloc_shared_noncontig", "false"},
};

WindowRecord& record_of(MPI_Win handle) {
  WindowRecord* record = records.find(index_in(handle, HandleKind::Window));
  const int owner = record && record->window ? record->window->comm().world_rank : mpi::kNobody;
  if (!record || owner != current_rank()) raise_bad_handle(HandleKind::Window, handle, owner);
  return *record;
}

void take_hints(Info& hints, const Info& given) {
  for (const auto& [key, usual] : kWindowHints)
    if (const std::string* value = given.find(key)) hints.set(key, *value);
}

Bytes checked_size(MPI_Aint size) {
  if (size < 0) raise(ErrorClass::Size, "the size {} is negative", size);
  return size;
}

mpi::Segment checked_segment(void* base, MPI_Aint size, MPI_Aint unit) {
  if (unit <= 0) raise(ErrorClass::Displacement, "the displacement unit {} is not positive", unit);
  return {static_cast<std::byte*>(base), checked_size(size), unit};
}

MPI_Win make_window(Flavor flavor, const mpi::Segment& wanted, MPI_Info info, MPI_Comm handle) {
  // Flavor lists them in the order of their constants.
  static_assert(MPI_WIN_FLAVOR_SHARED - MPI_WIN_FLAVOR_CREATE == static_cast<int>(Flavor::Shared));
  mpi::Comm& comm = comm_of(handle);
  if (comm.local != comm.remote) raise(ErrorClass::Comm, "an intercommunicator cannot have a window");
  Info hints;
  take_hints(hints, info_of(info));
  const std::string* spread = hints.find("alloc_shared_noncontig");
  auto window = std::make_unique<mpi::Window>(comm, flavor, wanted, spread && *spread == "true");

  const mpi::Segment& own = window->segment(comm.rank);
  WindowRecord& record = records.acquire();
  record.attributes = {own.base, own.size, static_cast<int>(own.unit),
                       MPI_WIN_FLAVOR_CREATE + static_cast<int>(flavor), MPI_WIN_UNIFIED};
  record.hints = std::move(hints);
  record.window = std::move(window);
  return make_handle(HandleKind::Window, record.pool_index);
}

// As the program's own calloc() would.
void* allocate(Bytes size) {
  if (size == 0) return nullptr;
  void* memory = allocate_zeros_for_program(size);
  if (!memory) raise(ErrorClass::NoMemory, "there is no memory for a window of {} bytes", size);
  return memory;
}

void*& pointer_at(void* address) { return required(static_cast<void**>(address)); }

void Win_create(void* base, MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, MPI_Win* result) {
  MPI_Win& handle = required(result);
  if (!base && size > 0) raise(ErrorClass::Argument, "the base of a window of {} bytes is null", size);
  handle = make_window(Flavor::Created, checked_segment(base, size, unit), info, comm);
}

void Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win* result) {
  MPI_Win& handle = required(result);
  handle = make_window(Flavor::Dynamic, {}, info, comm);
}

void Win_allocate(MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void* base, MPI_Win* result) {
  MPI_Win& handle = required(result);
  void*& memory = pointer_at(base);
  mpi::Segment own = checked_segment(nullptr, size, unit);
  memory = allocate(size);
  own.base = static_cast<std::byte*>(memory);
  handle = make_window(Flavor::Allocated, own, info, comm);
}

void Win_allocate_shared(MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void* base,
                         MPI_Win* result) {
  MPI_Win& handle = required(result);
  void*& memory = pointer_at(base);
  handle = make_window(Flavor::Shared, checked_segment(nullptr, size, unit), info, comm);
  memory = record_of(handle).attributes.base;
}

void Win_shared_query(MPI_Win handle, int rank, MPI_Aint* size, CountResult unit, void* base) {
  const mpi::Window& window = window_of(handle);
  if (window.flavor() != Flavor::Shared)
    raise(ErrorClass::RmaFlavor, "the window does not come from MPI_Win_allocate_shared");
  if (rank == MPI_PROC_NULL) {
    rank = 0;
    while (rank + 1 < window.comm().size && window.segment(rank).size == 0) ++rank;
  }
  const mpi::Segment& segment = window.segment(rank);
  required(size) = segment.size;
  unit.set(segment.unit);
  pointer_at(base) = segment.base;
}

void Win_attach(MPI_Win handle, void* base, MPI_Aint size) {
  window_of(handle).attach(base, checked_size(size));
}

void Win_detach(MPI_Win handle, const void* base) { window_of(handle).detach(base); }

void Win_free(MPI_Win* handle) {
  WindowRecord& record = record_of(required(handle));
  record.window->check_no_epoch();
  forget_annotations(*handle);
  record.window->close();
  if (record.window->flavor() == Flavor::Allocated) std::free(record.attributes.base);
  record.window.reset();
  records.release(record);
  *handle = MPI_WIN_NULL;
}

void Win_get_group(MPI_Win handle, MPI_Group* group) {
  required(group) = to_handle(window_of(handle).comm().local->group);
}

void Win_set_info(MPI_Win handle, MPI_Info info) { take_hints(record_of(handle).hints, info_of(info)); }

void Win_get_info(MPI_Win handle, MPI_Info* info) {
  Info hints;
  for (const auto& [key, usual] : kWindowHints) hints.set(key, usual);
  take_hints(hints, record_of(handle).hints);
  required(info) = to_handle(std::move(hints));
}

}  // namespace

mpi::Window& window_of(MPI_Win handle) { return *record_of(handle).window; }

const WindowAttributes& window_attributes(MPI_Win handle) { return record_of(handle).attributes; }

}  // namespace emu::shim

#include "preload/bindings/mpi/windows.exports.inc"
