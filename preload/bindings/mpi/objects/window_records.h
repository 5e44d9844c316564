// What the handle of a window names.
#pragma once

#include <memory>

#include "libemu/base/pool.h"
#include "libemu/mpi/rma/window.h"
#include "preload/bindings/mpi/constants.h"
#include "preload/bindings/mpi/objects/info.h"

namespace emu::shim {

// What its predefined attributes point to.
struct WindowAttributes {
  void* base;
  Bytes size;
  int disp_unit, flavor, model;
};

// Stays at one address while the window lives.
struct WindowRecord {
  std::unique_ptr<mpi::Window> window;  // null once freed
  WindowAttributes attributes{};
  Info hints;  // those that the program has set
  std::uint32_t pool_index = 0;
};

extern Pool<WindowRecord>& window_records;

// Both raise an error unless it is a window of the running rank.
WindowRecord& window_record_of(WindowHandle handle);
mpi::Window& window_of(WindowHandle handle);

}  // namespace emu::shim
