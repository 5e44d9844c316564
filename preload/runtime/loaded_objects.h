// The executable and the libraries in this process, and which of them each rank needs to itself.
//
// libc, BLAS and the shim are shared: they hold the state of the host process, or would cost a gigabyte to
// copy. So is whatever only they need. Everything else is private: its variables exist once for each rank,
// and its constructors and destructors run once for each rank, and never for the process.
#pragma once

#include <link.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace emu::shim {

using Constructor = void (*)(int, char**, char**);
using Destructor = void (*)();

struct LoadedObject {
  std::string path;  // empty for the executable
  std::string_view soname;
  std::vector<std::string_view> needed;
  ElfW(Addr) base = 0;
  std::span<const ElfW(Phdr)> segments;
  ElfW(Dyn) * dynamic = nullptr;
  std::size_t tls_module = 0;
  bool is_private = false;
  std::vector<Constructor> constructors;  // both in the order of calling
  std::vector<Destructor> destructors;

  bool contains(const void* address) const;

  // Its variables: the writable segments, less the tables that only the loader writes.
  std::vector<std::span<std::byte>> variables() const;

  // The calling thread's copy of its thread-local variables.
  std::span<std::byte> thread_locals() const;
};

// As they are now, the executable first; none is marked private.
std::vector<LoadedObject> scan_loaded_objects();

bool needs_mpich(const LoadedObject& object);

// Marks the private ones, and sorts them so that each follows what it needs.
void classify(std::vector<LoadedObject>& objects);

// Records the object's constructors and destructors, and keeps the loader from calling them.
void take_over_initialization(LoadedObject& object);

// Those of the running emulation.
std::vector<LoadedObject>& loaded_objects();

}  // namespace emu::shim
