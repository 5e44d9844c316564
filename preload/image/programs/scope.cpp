#include "preload/image/programs/scope.h"

#include <algorithm>
#include <unordered_map>

namespace emu::shim {
namespace {

constexpr ElfW(Versym) kHiddenVersion = 0x8000;

template <typename T>
const T* following(const void* from, ElfW(Word) offset) {
  return offset == 0 ? nullptr : reinterpret_cast<const T*>(static_cast<const char*>(from) + offset);
}

class SymbolIndex {
 public:
  explicit SymbolIndex(const LoadedObject& object)
      : symbols(static_cast<const ElfW(Sym) *>(object.address_in(DT_SYMTAB))),
        version_numbers_(static_cast<const ElfW(Versym) *>(object.address_in(DT_VERSYM))) {
    for (const ElfW(Sym) & symbol : object.symbols())
      if ((symbol.st_value != 0 || symbol.st_shndx != SHN_UNDEF) &&
          ELF64_ST_BIND(symbol.st_info) != STB_LOCAL)
        by_name_.emplace(object.name_of(symbol), &symbol - symbols);

    const auto* strings = static_cast<const char*>(object.address_in(DT_STRTAB));
    for (auto* defined = static_cast<const ElfW(Verdef)*>(object.address_in(DT_VERDEF)); defined;
         defined = following<ElfW(Verdef)>(defined, defined->vd_next))
      if (const auto* name = following<ElfW(Verdaux)>(defined, defined->vd_aux);
          name && !(defined->vd_flags & VER_FLG_BASE))
        versions_[defined->vd_ndx] = strings + name->vda_name;
    for (auto* library = static_cast<const ElfW(Verneed)*>(object.address_in(DT_VERNEED)); library;
         library = following<ElfW(Verneed)>(library, library->vn_next))
      for (auto* need = following<ElfW(Vernaux)>(library, library->vn_aux); need;
           need = following<ElfW(Vernaux)>(need, need->vna_next))
        versions_[need->vna_other & ~kHiddenVersion] = strings + need->vna_name;
  }

  std::string_view version_of(std::size_t index) const {
    const auto found =
        version_numbers_ ? versions_.find(version_numbers_[index] & ~kHiddenVersion) : versions_.end();
    return found == versions_.end() ? "" : found->second;
  }

  // A definition without a version suits any reference.
  const ElfW(Sym) * find(const Reference& reference) const {
    for (auto [entry, end] = by_name_.equal_range(reference.name); entry != end; ++entry) {
      const std::size_t index = entry->second;
      if (symbols[index].st_shndx == SHN_UNDEF && !reference.takes_stub) continue;
      const std::string_view version = version_of(index);
      if (version.empty() || version == reference.version ||
          (reference.version.empty() && !(version_numbers_[index] & kHiddenVersion)))
        return &symbols[index];
    }
    return nullptr;
  }

  const ElfW(Sym) * const symbols;

 private:
  const ElfW(Versym) * version_numbers_;
  std::unordered_map<int, std::string_view> versions_;
  std::unordered_multimap<std::string_view, std::size_t> by_name_;
};

const SymbolIndex& index_of(const LoadedObject& object) {
  static auto& indices = *new std::unordered_map<const LoadedObject*, SymbolIndex>;
  return indices.try_emplace(&object, object).first->second;
}

}  // namespace

std::byte* Definition::address() const {
  auto* address =
      reinterpret_cast<std::byte*>((symbol->st_shndx == SHN_ABS ? 0 : object->base) + symbol->st_value);
  return is(STT_GNU_IFUNC) ? reinterpret_cast<std::byte* (*)()>(address)() : address;
}

Reference reference_in(const LoadedObject& object, std::size_t index) {
  const SymbolIndex& symbols = index_of(object);
  return {object.name_of(symbols.symbols[index]), symbols.version_of(index)};
}

Scope::Scope(std::vector<const LoadedObject*> roots) : objects_(std::move(roots)) {
  for (std::size_t next = 0; next < objects_.size(); ++next)
    for (const std::string_view name : objects_[next]->needed)
      if (const LoadedObject* needed = find_object(loaded_objects(), name); needed && !has(needed))
        objects_.push_back(needed);
}

bool Scope::has(const LoadedObject* object) const { return std::ranges::count(objects_, object) != 0; }

Definition Scope::find(const Reference& reference, const LoadedObject* after) const {
  for (const LoadedObject* object : objects_) {
    if (after) {
      if (object == after) after = nullptr;
    } else if (const ElfW(Sym)* symbol = index_of(*object).find(reference)) {
      return {object, symbol};
    }
  }
  return {};
}

}  // namespace emu::shim
