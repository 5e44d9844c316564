#include "preload/image/privatization/imports.h"

#include <sys/mman.h>

#include <map>

#include "libemu/base/pages.h"
#include "preload/core/interposing.h"

namespace emu::shim {
namespace {

auto& replaced_imports = *new std::map<std::string_view, void*>;

// Null unless the shim defines it too, and it is bound to a library that all ranks share.
void* interposed_in_place_of(const char* name, const void* bound) {
  const LoadedObject* source = object_at(bound);
  void* own = source && !source->is_private ? dlsym(handle_of_shim(), name) : nullptr;
  return own >= __ehdr_start && own < __etext ? own : nullptr;
}

}  // namespace

std::vector<ElfW(Rela)> relocations_of(const LoadedObject& object) {
  std::vector<ElfW(Rela)> all;
  for (const auto& [tag, size_tag] : {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)})
    if (const ElfW(Dyn)* size = object.entry(size_tag)) {
      const auto* first = static_cast<const ElfW(Rela)*>(object.address_in(tag));
      all.insert(all.end(), first, first + size->d_un.d_val / sizeof *first);
    }
  return all;
}

void make_writable(std::span<std::byte> memory) {
  const LoadedObject* object = object_at(memory.data());
  const auto address = reinterpret_cast<std::uintptr_t>(memory.data());
  for (const ElfW(Phdr) & segment : object->segments)
    if (segment.p_type == PT_LOAD && address - object->base - segment.p_vaddr < segment.p_memsz)
      mprotect(reinterpret_cast<void*>(address & -kPageBytes), address % kPageBytes + memory.size(),
               PROT_READ | PROT_WRITE | (segment.p_flags & PF_X ? PROT_EXEC : 0));
}

void replace_import(std::string_view symbol, void* replacement) { replaced_imports[symbol] = replacement; }

void redirect_imports(const LoadedObject& object, bool is_bound_deeply) {
  if (replaced_imports.empty() && !is_bound_deeply) return;
  const auto* symbols = static_cast<const ElfW(Sym)*>(object.address_in(DT_SYMTAB));
  for (const ElfW(Rela) & relocation : relocations_of(object)) {
    const auto type = ELF64_R_TYPE(relocation.r_info);
    if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) continue;
    const char* name = object.name_of(symbols[ELF64_R_SYM(relocation.r_info)]);
    auto* place = reinterpret_cast<void**>(object.base + relocation.r_offset);
    const auto replaced = replaced_imports.find(name);
    void* target = replaced != replaced_imports.end() ? replaced->second
                   : is_bound_deeply                  ? interposed_in_place_of(name, *place)
                                                      : nullptr;
    if (!target) continue;
    make_writable(std::as_writable_bytes(std::span(place, 1)));
    *place = target;
  }
}

void* handle_of_shim() {
  static void* const handle = [] {
    Dl_info found{};
    dladdr(__ehdr_start, &found);
    return EMU_REAL(dlopen)(found.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
  }();
  return handle;
}

}  // namespace emu::shim
