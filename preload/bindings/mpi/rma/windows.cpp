// Making windows, asking about them, and freeing them.
#include <cstdlib>

#include "preload/bindings/mpi/comm/groups.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/annotations.h"
#include "preload/bindings/mpi/objects/info.h"
#include "preload/bindings/mpi/objects/window_records.h"
#include "preload/libc/memory/allocation.h"
#include "preload/libc/resources/shared_memory.h"
#include "preload/libc/waits/meetings.h"

namespace emu::shim {
namespace {

using mpi::Flavor;

// The standard's hints and their defaults.
constexpr std::pair<const char*, const char*> kWindowHints[] = {
    {"no_locks", "false"},
    {"accumulate_ordering", "rar,raw,war,waw"},
    {"accumulate_ops", "same_op_no_op"},
    {"same_size", "false"},
    {"same_disp_unit", "false"},
    {"alloc_shared_noncontig", "false"},
};

void take_hints(Info& hints, const Info& given) {
  for (const auto& [key, usual] : kWindowHints)
    if (const std::string* value = given.find(key)) hints.set(key, *value);
}

Bytes checked_size(Bytes size) {
  if (size < 0) raise(ErrorClass::Size, "the size {} is negative", size);
  return size;
}

mpi::Segment checked_segment(void* base, Bytes size, Bytes unit) {
  if (unit <= 0) raise(ErrorClass::Displacement, "the displacement unit {} is not positive", unit);
  return {static_cast<std::byte*>(base), checked_size(size), unit};
}

WindowHandle make_window(Flavor flavor, const mpi::Segment& wanted, InfoHandle info, CommHandle handle) {
  mpi::Comm& comm = comm_of(handle);
  if (comm.local != comm.remote) raise(ErrorClass::Comm, "an intercommunicator cannot have a window");
  Info hints;
  take_hints(hints, info_of(info));
  const std::string* spread = hints.find("alloc_shared_noncontig");
  auto window = std::make_unique<mpi::Window>(comm, flavor, wanted, spread && *spread == "true");

  const mpi::Segment& own = window->segment(comm.rank);
  const Abi::Attributes& values = program_abi().attributes;
  WindowRecord& record = window_records.acquire();
  record.attributes = {own.base, own.size, static_cast<int>(own.unit),
                       values.window_flavors[static_cast<int>(flavor)], values.unified_model};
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

void Win_create(void* base, Bytes size, Bytes unit, InfoHandle info, CommHandle comm, WindowHandle* result) {
  WindowHandle& handle = required(result);
  if (!base && size > 0) raise(ErrorClass::Argument, "the base of a window of {} bytes is null", size);
  handle = make_window(Flavor::Created, checked_segment(base, size, unit), info, comm);
}

void Win_create_dynamic(InfoHandle info, CommHandle comm, WindowHandle* result) {
  WindowHandle& handle = required(result);
  handle = make_window(Flavor::Dynamic, {}, info, comm);
}

void Win_allocate(Bytes size, Bytes unit, InfoHandle info, CommHandle comm, void* base,
                  WindowHandle* result) {
  WindowHandle& handle = required(result);
  void*& memory = pointer_at(base);
  mpi::Segment own = checked_segment(nullptr, size, unit);
  memory = allocate(size);
  own.base = static_cast<std::byte*>(memory);
  handle = make_window(Flavor::Allocated, own, info, comm);
}

void Win_allocate_shared(Bytes size, Bytes unit, InfoHandle info, CommHandle comm, void* base,
                         WindowHandle* result) {
  expect_meetings();
  WindowHandle& handle = required(result);
  void*& memory = pointer_at(base);
  handle = make_window(Flavor::Shared, checked_segment(nullptr, size, unit), info, comm);
  const WindowRecord& record = window_record_of(handle);
  memory = record.attributes.base;
  note_shared_memory(memory, record.attributes.size);
}

void Win_shared_query(WindowHandle handle, int rank, Bytes* size, CountResult unit, void* base) {
  const mpi::Window& window = window_of(handle);
  if (window.flavor() != Flavor::Shared)
    raise(ErrorClass::RmaFlavor, "the window does not come from MPI_Win_allocate_shared");
  if (rank == mpi::kNobody) {
    rank = 0;
    while (rank + 1 < window.comm().size && window.segment(rank).size == 0) ++rank;
  }
  const mpi::Segment& segment = window.segment(rank);
  required(size) = segment.size;
  unit.set(segment.unit);
  pointer_at(base) = segment.base;
}

void Win_attach(WindowHandle handle, void* base, Bytes size) {
  window_of(handle).attach(base, checked_size(size));
}

void Win_detach(WindowHandle handle, const void* base) { window_of(handle).detach(base); }

void Win_free(WindowHandle* handle) {
  WindowRecord& record = window_record_of(required(handle));
  record.window->check_no_epoch();
  forget_annotations(*handle);
  record.window->close();
  if (record.window->flavor() == Flavor::Shared)
    forget_shared_memory(record.attributes.base, record.attributes.size);
  if (record.window->flavor() == Flavor::Allocated) std::free(record.attributes.base);
  record.window.reset();
  window_records.release(record);
  *handle = kWindowNull;
}

void Win_get_group(WindowHandle handle, GroupHandle* group) {
  required(group) = to_handle(window_of(handle).comm().local->group);
}

void Win_set_info(WindowHandle handle, InfoHandle info) {
  take_hints(window_record_of(handle).hints, info_of(info));
}

void Win_get_info(WindowHandle handle, InfoHandle* info) {
  Info hints;
  for (const auto& [key, usual] : kWindowHints) hints.set(key, usual);
  take_hints(hints, window_record_of(handle).hints);
  required(info) = to_handle(std::move(hints));
}

}  // namespace

}  // namespace emu::shim
