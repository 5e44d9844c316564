// Where in the program an allocation comes from, and what the code at an address is called.
//
// Addresses here are the loader's and the symbol tables', whichever copy of an object a rank runs. Everything
// is for the simulator's thread, inside an EmulatorScope, and what is returned lives as long as the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "preload/image/stacks/call_stack.h"

namespace emu::shim {

struct LoadedObject;

struct CodeLocation {
  const LoadedObject* object = nullptr;  // null for generated code
  std::string file;                      // the object's, without its folder
  std::uintptr_t offset = 0;             // in the object, as addr2line takes it
  // As the linker spells it, less a suffix such as .part.0. A stripped object names only what it exports, so
  // this may be empty.
  std::string symbol;
  std::string function;         // the same, demangled
  const void* entry = nullptr;  // of that function
  // In libc, BLAS, emurun, or the library of a language or of MPI's bindings.
  bool in_runtime = false;

  // "solve (app+0x12a4)", or "app+0x12a4".
  std::string describe() const;
};

// For an address within an instruction, in any rank's copy.
const CodeLocation& locate(const void* address);

// One for each distinct call stack, whichever rank it is on.
struct CallSite {
  static constexpr std::size_t kFramesShown = 3;

  std::size_t index = 0;  // 0, 1, 2... in order of appearance
  // The calls under way, innermost first, from the application's own: operator new, the Fortran library and
  // MPI_Alloc_mem are left out. Never empty. Inlined functions and tail calls leave no frame.
  std::vector<const CodeLocation*> frames;
  // A runtime library allocates for its own needs here, as for the buffer of a stream.
  bool for_runtime = false;

  // The first few frames: "grow (app+0x12a4) < main (app+0x1100)".
  std::string describe() const;
};

const CallSite& site_of(const CallStack& stack);
const CallSite& current_call_site();

}  // namespace emu::shim
