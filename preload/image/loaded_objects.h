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
  bool opened_later = false;
  std::vector<std::vector<std::byte>> initial_variables;  // kept while it might yet become private
  std::vector<Constructor> constructors;                  // both in the order of calling
  std::vector<Destructor> destructors;

  bool contains(const void* address) const;
  // From its first segment to the end of its last, with any gaps.
  std::span<const std::byte> extent() const;

  // All are null if it has none of that kind.
  const ElfW(Phdr) * segment(ElfW(Word) type) const;
  ElfW(Dyn) * entry(ElfW(Sxword) tag) const;
  void* address_in(ElfW(Sxword) tag) const;

  // What it imports and exports.
  std::span<const ElfW(Sym)> symbols() const;
  const char* name_of(const ElfW(Sym) & symbol) const;

  // Its variables: the writable segments, less the tables that only the loader writes.
  std::vector<std::span<std::byte>> variables() const;

  // The calling thread's copy of its thread-local variables.
  std::span<std::byte> thread_locals() const;
};

inline constexpr std::size_t kMostLoadedObjects = 4096;

// Those of the running emulation, each after what it needs. They never move.
std::vector<LoadedObject>& loaded_objects();

const LoadedObject* object_at(const void* address);
LoadedObject* find_object(std::span<LoadedObject> objects, std::string_view needed_name);

// Whatever is in the process now, in the loader's order, so the executable comes first.
std::vector<LoadedObject> scan_loaded_objects();

// Breadth first, as the loader searches them. What is merely preloaded is not among them.
std::vector<const LoadedObject*> dependencies_of_executable(std::span<LoadedObject> scanned);

bool process_needs_mpi();

// Adds to loaded_objects() what the loader has loaded since, which must not have been initialized yet. Keeps
// the loader from calling the constructors and destructors of the private ones, and returns those.
std::vector<const LoadedObject*> record_new_objects();

// A library that only shared ones needed becomes private when a rank opens it, or something that needs it.
// It is put back as it was before its constructors ran, and appended to `promoted`.
void promote_dependencies(const LoadedObject& library, std::vector<const LoadedObject*>& promoted);

}  // namespace emu::shim
