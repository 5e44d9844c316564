#include "preload/image/programs/rebinding.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstring>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/pages.h"
#include "preload/image/privatization/loader_calls.h"
#include "preload/image/privatization/privatization.h"

namespace emu::shim {
namespace {

// libc clears it once, for whoever starts the first thread; and a stale 1 would lose updates of counters.
constexpr std::string_view kSingleThreaded = "__libc_single_threaded";

class Rebinder {
 public:
  Rebinder(const LoadedObject& object, const Linking& linking, Rebindings& found)
      : object_(object), linking_(linking), found_(found) {}

  void look_at(const ElfW(Rela) & relocation) {
    const std::size_t index = ELF64_R_SYM(relocation.r_info);
    const ElfW(Sym)& symbol = static_cast<const ElfW(Sym)*>(object_.address_in(DT_SYMTAB))[index];
    if (index == 0 || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) return;
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_VISIBILITY(symbol.st_other) != STV_DEFAULT) return;
    Reference reference = reference_in(object_, index);
    auto* place = reinterpret_cast<void**>(object_.base + relocation.r_offset);
    switch (ELF64_R_TYPE(relocation.r_info)) {
      case R_X86_64_COPY: return copy(reference, reinterpret_cast<std::byte*>(place), symbol.st_size);
      case R_X86_64_JUMP_SLOT: reference.takes_stub = false; [[fallthrough]];
      case R_X86_64_GLOB_DAT: return bind(reference, symbol, place, 0);
      case R_X86_64_64:
        // The ranks of all programs share such a variable, and may have changed it.
        if (!object_.is_private && is_variable(place)) return;
        return bind(reference, symbol, place, relocation.r_addend);
      case R_X86_64_DTPMOD64:
      case R_X86_64_TPOFF64:
      case R_X86_64_TLSDESC: return check_thread_local(reference);
      default: return;
    }
  }

 private:
  const LoadedObject& executable() const { return *linking_.program.objects().front(); }

  bool is_variable(const void* place) const {
    return std::ranges::any_of(object_.variables(), [&](std::span<std::byte> variables) {
      return static_cast<std::size_t>(static_cast<const std::byte*>(place) - variables.data()) <
             variables.size();
    });
  }

  bool is_foreign(const LoadedObject* target) const {
    return target && target->is_private && !linking_.program.has(target) && !own_scope_.has(target) &&
           linking_.is_of_any_program(*target);
  }

  // A shared object goes on using the first executable's copy of its variable, and its own is stale.
  std::byte* address_of(const Definition& definition, const Reference& reference) const {
    if (!definition.object->is_private && definition.is(STT_OBJECT))
      if (const Definition held = linking_.first.find(reference); held && held.object->path.empty())
        return held.address();
    return definition.address();
  }

  void copy(const Reference& reference, std::byte* place, std::size_t size) {
    static constexpr std::byte kFalse{};
    const Definition source = linking_.program.find(reference, &object_);
    if (!source) return;
    found_.copies.push_back(
        {place, reference.name == kSingleThreaded ? &kFalse : address_of(source, reference),
         std::min<std::size_t>(size, source.symbol->st_size), !source.object->is_private});
  }

  void bind(const Reference& reference, const ElfW(Sym) & symbol, void** place, std::ptrdiff_t addend) {
    const void* present = original_address(static_cast<std::byte*>(*place) - addend);
    // Until its first use, a function's slot leads back into the object.
    const bool may_be_unbound = !reference.takes_stub && object_.contains(present);
    const LoadedObject* target = may_be_unbound ? linking_.first.find(reference).object : object_at(present);
    if (may_be_unbound && !target) target = object_at(dlsym(RTLD_DEFAULT, reference.name.data()));

    Definition wanted = linking_.program.find(reference);
    const bool is_dlsym = linking_.own_dlsym && object_.is_private && reference.name == "dlsym";
    if (is_dlsym) return found_.words.push_back({place, linking_.own_dlsym});
    // A library that the program has opened knows more than its scope, unless another program was in the way.
    const bool is_settled = !wanted || (!linking_.program.has(&object_) && linking_.first.has(wanted.object));
    if (is_settled && !is_foreign(target)) return;
    if (!wanted) wanted = own_scope_.find(reference);
    if (!wanted) {
      if (ELF64_ST_BIND(symbol.st_info) == STB_WEAK) return found_.words.push_back({place, nullptr});
      throw InputError(
          format("{} needs the symbol {}, which only another program of the job defines. Link it "
                 "with what defines that.",
                 object_.path, reference.name));
    }
    if (may_be_unbound && wanted.object == target) return;
    std::byte* value = address_of(wanted, reference);
    if (value == present || loader_call_for_copies(reinterpret_cast<std::uintptr_t>(value)) ==
                                reinterpret_cast<std::uintptr_t>(present))
      return;
    if (!object_.is_private && reference.name == kSingleThreaded) return;
    found_.words.push_back({place, value + addend});
  }

  // The offset of such a variable is the loader's to give, and an executable's are not where it thinks.
  void check_thread_local(const Reference& reference) const {
    const Definition wanted = linking_.program.find(reference), first = linking_.first.find(reference);
    if (wanted && wanted.object == first.object) return;
    if (is_foreign(first.object) || (wanted && first) || wanted.object == &executable())
      throw InputError(format(
          "{} uses the thread-local variable {}, which an executable of the job defines. Define it only "
          "in a library.",
          object_.path, reference.name));
  }

  const LoadedObject& object_;
  const Linking& linking_;
  Rebindings& found_;
  const Scope own_scope_{{&object_}};
};

// Where the running rank has it, and nobody else does.
std::byte* own_place(std::span<std::byte> memory) {
  auto* place = static_cast<std::byte*>(address_for_rank(memory.data()));
  if (place == memory.data()) privatize_in_place(memory);
  return place;
}

void copy_variables(std::span<const Rebindings::Copy> copies, bool of_shared_objects) {
  for (const auto& [place, source, size, is_of_shared_object] : copies)
    if (is_of_shared_object == of_shared_objects)
      std::memcpy(own_place({place, size}),
                  of_shared_objects ? source : address_for_rank(const_cast<std::byte*>(source)), size);
}

}  // namespace

void find_rebindings(const LoadedObject& object, const Linking& linking, Rebindings& found) {
  if (object.soname.starts_with("ld-linux")) return;
  const std::size_t known_words = found.words.size(), known_copies = found.copies.size();
  Rebinder rebinder(object, linking, found);
  for (const ElfW(Rela) & relocation : relocations_of(object)) rebinder.look_at(relocation);
  dlerror();  // a failed look-up is not the program's to find
  for (const Rebindings::Word& word : std::span(found.words).subspan(known_words))
    make_writable(std::as_writable_bytes(std::span(word.place, 1)));
  for (const Rebindings::Copy& copy : std::span(found.copies).subspan(known_copies))
    make_writable({copy.place, copy.size});
}

void Rebindings::copy_from_shared_objects() const { copy_variables(copies, true); }
void Rebindings::copy_from_private_objects() const { copy_variables(copies, false); }

void Rebindings::write_words() const {
  for (const auto& [place, value] : words) {
    const void* own = address_for_rank(value);
    std::memcpy(own_place(std::as_writable_bytes(std::span(place, 1))), &own, sizeof own);
  }
}

}  // namespace emu::shim
