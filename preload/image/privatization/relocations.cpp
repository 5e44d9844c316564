#include "preload/image/privatization/relocations.h"

#include <dlfcn.h>

#include <algorithm>

#include "launcher/mpi_libraries.h"

namespace emu::shim {
namespace {

using Word = std::uintptr_t;

template <typename T>
std::span<const T> table(const LoadedObject& object, ElfW(Sxword) address_tag, ElfW(Sxword) size_tag) {
  const ElfW(Dyn)* size = object.entry(size_tag);
  if (!size) return {};
  return {static_cast<const T*>(object.address_in(address_tag)), size->d_un.d_val / sizeof(T)};
}

template <typename T, typename From>
const T* linked(const From* from, ElfW(Word) offset) {
  return offset == 0 ? nullptr : reinterpret_cast<const T*>(reinterpret_cast<const char*>(from) + offset);
}

class Symbols {
 public:
  explicit Symbols(const LoadedObject& object) : object_(object) {}

  const ElfW(Sym) & operator[](std::size_t index) const {
    return static_cast<const ElfW(Sym)*>(object_.address_in(DT_SYMTAB))[index];
  }
  const char* name(std::size_t index) const { return string((*this)[index].st_name); }

  // As the loader would bind a call.
  void* bind(std::size_t index) const {
    const ElfW(Sym)& symbol = (*this)[index];
    // The executable has taken this function's address, so a search finds its stub, which would jump to
    // itself.
    if (symbol.st_shndx == SHN_UNDEF && symbol.st_value != 0) return find_in_libraries(index);
    if (void* global = find_in(RTLD_DEFAULT, index)) return global;
    if (!object_.opened_later || symbol.st_shndx != SHN_UNDEF) return nullptr;
    void* own_scope = dlopen(object_.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    return own_scope ? find_in(own_scope, index) : nullptr;
  }

 private:
  void* find_in_libraries(std::size_t index) const {
    if (libraries_.empty())
      for (const LoadedObject& library : scan_loaded_objects())
        if (void* handle =
                library.path.empty() ? nullptr : dlopen(library.path.c_str(), RTLD_LAZY | RTLD_NOLOAD))
          libraries_.emplace_back(library, handle);
    for (const auto& [library, handle] : libraries_)
      if (void* found = find_in(handle, index); library.contains(found)) return found;
    return nullptr;
  }

  // The loader lets our unversioned functions stand for libc's, which dlvsym() does not.
  void* find_in(void* scope, std::size_t index) const {
    void* newest = dlsym(scope, name(index));
    const char* wanted = version(index);
    void* exact = wanted ? dlvsym(scope, name(index), wanted) : nullptr;
    return exact && (!newest || object_at(exact) == object_at(newest)) ? exact : newest;
  }

  const char* string(std::size_t offset) const {
    return static_cast<const char*>(object_.address_in(DT_STRTAB)) + offset;
  }

  const char* version(std::size_t index) const {
    const auto* versions = static_cast<const ElfW(Versym)*>(object_.address_in(DT_VERSYM));
    const auto* library = static_cast<const ElfW(Verneed)*>(object_.address_in(DT_VERNEED));
    for (; versions && library; library = linked<ElfW(Verneed)>(library, library->vn_next))
      for (auto* need = linked<ElfW(Vernaux)>(library, library->vn_aux); need;
           need = linked<ElfW(Vernaux)>(need, need->vna_next))
        if (need->vna_other == (versions[index] & 0x7fff)) return string(need->vna_name);
    return nullptr;
  }

  const LoadedObject& object_;
  mutable std::vector<std::pair<LoadedObject, void*>> libraries_;  // with their handles, once they are needed
};

// An even entry is an address. An odd one is a bitmap of the 63 words that follow those already covered.
void read_packed(const LoadedObject& object, Relocations& found) {
  constexpr int kPackedTable = 36, kPackedBytes = 35;  // DT_RELR and DT_RELRSZ, from glibc 2.36 on
  Word* next = nullptr;
  for (const Word entry : table<Word>(object, kPackedTable, kPackedBytes)) {
    if (entry % 2 == 0) {
      next = reinterpret_cast<Word*>(object.base + entry);
      found.pointers.push_back({next, *next});
      ++next;
      continue;
    }
    for (int bit = 1; bit < 64; ++bit, ++next)
      if (next && (entry >> bit & 1)) found.pointers.push_back({next, *next});
  }
}

void read_explicit(const LoadedObject& object, std::span<const ElfW(Rela)> relocations, Relocations& found) {
  const Symbols symbols(object);
  for (const ElfW(Rela) & relocation : relocations) {
    auto* place = reinterpret_cast<Word*>(object.base + relocation.r_offset);
    const std::size_t symbol = ELF64_R_SYM(relocation.r_info);
    switch (ELF64_R_TYPE(relocation.r_info)) {
      case R_X86_64_JUMP_SLOT: {
        // Until its first use, the slot leads back into the object.
        const bool leads_back = object.contains(reinterpret_cast<void*>(*place));
        void* bound = leads_back ? symbols.bind(symbol) : nullptr;
        found.awaits_definitions |= leads_back && !bound && symbols[symbol].st_shndx == SHN_UNDEF &&
                                    ELF64_ST_BIND(symbols[symbol].st_info) != STB_WEAK;
        found.pointers.push_back({place, bound ? reinterpret_cast<Word>(bound) : *place});
        break;
      }
      case R_X86_64_64:
      case R_X86_64_GLOB_DAT:
      case R_X86_64_RELATIVE:
      case R_X86_64_IRELATIVE: found.pointers.push_back({place, *place}); break;
      case R_X86_64_COPY: {
        // Such as a virtual table, whose pointers the loader has copied along with it.
        for (std::size_t i = 0; i < symbols[symbol].st_size / sizeof(Word); ++i)
          found.pointers.push_back({place + i, place[i]});
        const LoadedObject* source = object_at(dlsym(RTLD_NEXT, symbols.name(symbol)));
        // Nothing but the addresses of an MPI library's variables means anything.
        if (source && !source->is_private && !is_mpi_library(source->soname))
          found.variables_of_shared_objects.emplace_back(symbols.name(symbol));
        break;
      }
      default: break;  // the numbers of thread-local variables, which all copies share
    }
  }
}

}  // namespace

Relocations read_relocations(const LoadedObject& object) {
  Relocations found;
  read_packed(object, found);
  read_explicit(object, table<ElfW(Rela)>(object, DT_RELA, DT_RELASZ), found);
  read_explicit(object, table<ElfW(Rela)>(object, DT_JMPREL, DT_PLTRELSZ), found);
  dlerror();  // a failed look-up is not the program's to find

  const ElfW(Dyn)* flags = object.entry(DT_FLAGS);
  found.in_code = object.entry(DT_TEXTREL) || (flags && (flags->d_un.d_val & DF_TEXTREL));
  if (const ElfW(Phdr)* initial_values = object.segment(PT_TLS))
    found.in_thread_locals = std::ranges::any_of(found.pointers, [&](const Relocations::Pointer& pointer) {
      const LoadedObject* target = object_at(reinterpret_cast<void*>(pointer.value));
      return reinterpret_cast<Word>(pointer.place) - (object.base + initial_values->p_vaddr) <
                 initial_values->p_filesz &&
             target && target->is_private;
    });
  return found;
}

}  // namespace emu::shim
