#include "preload/observers/offline/recorded_calls.h"

#include <algorithm>
#include <string_view>

#include "launcher/mpi_libraries.h"
#include "preload/image/loaded_objects.h"
#include "preload/image/privatization/privatization.h"
#include "preload/image/programs/rebinding.h"

namespace emu::shim {
namespace {

bool is_recorder(const LoadedObject& object) {
  return std::string_view(object.path).substr(object.path.rfind('/') + 1).starts_with(kRecorderPrefix);
}

void* defined_in(const LoadedObject& object, std::string_view name) {
  for (const ElfW(Sym) & symbol : object.symbols())
    if (symbol.st_shndx != SHN_UNDEF && object.name_of(symbol) == name)
      return reinterpret_cast<void*>(object.base + symbol.st_value);
  return nullptr;
}

// Null if the loader's choice stands.
void* target_of(std::string_view name, const LoadedObject& recorder) {
  if (name.starts_with("PMPI")) return defined_in(recorder, name.substr(1));
  // The recorder has some of Fortran's names only for a real run: to refuse calls, or to note their sites.
  if (!name.starts_with("mpi_") || !defined_in(recorder, name)) return nullptr;
  for (const LoadedObject& object : loaded_objects())
    if (void* function = is_recorder(object) ? nullptr : defined_in(object, name)) return function;
  return nullptr;
}

void rebind_to_recorder(const LoadedObject& object) {
  const auto recorder = std::ranges::find_if(loaded_objects(), is_recorder);
  if (recorder == loaded_objects().end() || is_recorder(object)) return;
  for (const ElfW(Rela) & relocation : relocations_of(object)) {
    const auto type = ELF64_R_TYPE(relocation.r_info);
    if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) continue;
    const ElfW(Sym)& symbol =
        static_cast<const ElfW(Sym)*>(object.address_in(DT_SYMTAB))[ELF64_R_SYM(relocation.r_info)];
    void* target = target_of(object.name_of(symbol), *recorder);
    if (!target) continue;
    auto* place = reinterpret_cast<void**>(object.base + relocation.r_offset);
    make_writable(std::as_writable_bytes(std::span(place, 1)));
    *place = target;
  }
}

}  // namespace

void lead_calls_to_recorder() { before_privatizing = rebind_to_recorder; }

}  // namespace emu::shim
