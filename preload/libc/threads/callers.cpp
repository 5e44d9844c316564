#include "preload/libc/threads/callers.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "preload/core/sides.h"
#include "preload/image/loaded_objects.h"

namespace emu::shim {
namespace {

struct Code {
  std::uintptr_t begin;
  std::size_t size;
  // libc and the shim call constructors and callbacks, whose last call may then return straight to them.
  bool calls_ranks;
};

// A list of our own, because loaded_objects() changes while threads run.
std::span<const Code> shared_code;

const Code* find(const void* address) {
  const auto code = std::ranges::find_if(shared_code, [&](const Code& candidate) {
    return reinterpret_cast<std::uintptr_t>(address) - candidate.begin < candidate.size;
  });
  return code == shared_code.end() ? nullptr : &*code;
}

}  // namespace

bool called_by_rank(const void* return_address) {
  if (!in_rank()) return false;
  const Code* code = find(return_address);
  return !code || code->calls_ranks;
}

bool is_shared_code(const void* address) { return find(address) != nullptr; }

void find_shared_code() {
  auto& found = *new std::vector<Code>;  // a thread may still be reading the last one
  for (const LoadedObject& object : loaded_objects()) {
    if (object.is_private) continue;
    const bool calls_ranks = object.soname.starts_with("libc.so") || object.soname.starts_with("ld-linux") ||
                             object.contains(&shared_code);
    for (const ElfW(Phdr) & segment : object.segments)
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
        found.push_back({object.base + segment.p_vaddr, segment.p_memsz, calls_ranks});
  }
  shared_code = found;
}

}  // namespace emu::shim
