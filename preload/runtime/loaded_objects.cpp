// This runs before libc's own constructor: there is no environment yet, and no other static of ours is built.
#include "preload/runtime/loaded_objects.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <functional>

#include "libemu/base/error.h"

extern "C" void* __tls_get_addr(const std::size_t module_and_offset[2]);

namespace emu::shim {
namespace {

constexpr std::uintptr_t kPage = 4096;

constexpr std::array kSharedPrefixes = {
    "ld-linux",       "linux-vdso",    "libc.so",    "libm.so",      "libmvec.so", "libdl.so",
    "librt.so",       "libpthread.so", "libutil.so", "libresolv.so", "libnss_",    "libgcc_s.so",
    "libquadmath.so", "libmpich.so",   "libmpi.so",  "libblas",      "libcblas",   "liblapack",
    "libopenblas",    "libflexiblas",  "libblis",    "libatlas",     "libf77blas", "libmkl_",
};

std::string_view name_of(const LoadedObject& object) {
  const std::string_view path = object.path;
  return object.soname.empty() ? path.substr(path.rfind('/') + 1) : object.soname;
}

bool is_always_shared(const LoadedObject& object) {
  return std::ranges::any_of(kSharedPrefixes,
                             [&](const char* prefix) { return name_of(object).starts_with(prefix); });
}

ElfW(Dyn) * find_entry(const LoadedObject& object, ElfW(Sxword) tag) {
  for (ElfW(Dyn)* entry = object.dynamic; entry && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == tag) return entry;
  return nullptr;
}

// The loader adds the base to some of these entries in place, and leaves others relative.
template <typename T>
T* address_in(const LoadedObject& object, ElfW(Sxword) tag) {
  const ElfW(Dyn)* entry = find_entry(object, tag);
  if (!entry) return nullptr;
  const ElfW(Addr) address = entry->d_un.d_ptr;
  return reinterpret_cast<T*>(address < object.base ? object.base + address : address);
}

const ElfW(Phdr) * find_segment(const LoadedObject& object, ElfW(Word) type) {
  const auto segment = std::ranges::find(object.segments, type, &ElfW(Phdr)::p_type);
  return segment == object.segments.end() ? nullptr : &*segment;
}

std::span<std::byte> memory_of(const LoadedObject& object, const ElfW(Phdr) & segment) {
  return {reinterpret_cast<std::byte*>(object.base + segment.p_vaddr), segment.p_memsz};
}

void subtract(std::vector<std::span<std::byte>>& ranges, std::span<std::byte> hole) {
  std::vector<std::span<std::byte>> left;
  for (const std::span<std::byte> range : ranges) {
    std::byte* end = range.data() + range.size();
    std::byte* before = std::clamp(hole.data(), range.data(), end);
    std::byte* after = std::clamp(hole.data() + hole.size(), range.data(), end);
    if (before != range.data()) left.emplace_back(range.data(), before);
    if (after != end) left.emplace_back(after, end);
  }
  ranges = std::move(left);
}

void protect_relro(const LoadedObject& object, int protection) {
  const ElfW(Phdr)* relro = find_segment(object, PT_GNU_RELRO);
  if (!relro) return;
  const std::uintptr_t begin = (object.base + relro->p_vaddr) & -kPage;
  const std::uintptr_t end = (object.base + relro->p_vaddr + relro->p_memsz) & -kPage;
  EMU_ASSERT(mprotect(reinterpret_cast<void*>(begin), end - begin, protection) == 0);
}

void do_nothing() {}

template <typename Function>
void take_function(LoadedObject& object, ElfW(Sxword) tag, std::vector<Function>& into) {
  ElfW(Dyn)* entry = find_entry(object, tag);
  if (!entry) return;
  into.push_back(reinterpret_cast<Function>(object.base + entry->d_un.d_ptr));
  entry->d_un.d_ptr = reinterpret_cast<ElfW(Addr)>(&do_nothing) - object.base;
}

template <typename Function>
void take_array(LoadedObject& object, ElfW(Sxword) array_tag, ElfW(Sxword) size_tag,
                std::vector<Function>& into) {
  ElfW(Dyn)* size = find_entry(object, size_tag);
  if (!size) return;
  const auto* array = address_in<const Function>(object, array_tag);
  into.insert(into.end(), array, array + size->d_un.d_val / sizeof(Function));
  size->d_un.d_val = 0;
}

LoadedObject describe(const dl_phdr_info& info) {
  LoadedObject object;
  object.path = info.dlpi_name;
  object.base = info.dlpi_addr;
  object.segments = {info.dlpi_phdr, info.dlpi_phnum};
  object.tls_module = info.dlpi_tls_modid;
  if (const ElfW(Phdr)* dynamic = find_segment(object, PT_DYNAMIC))
    object.dynamic = reinterpret_cast<ElfW(Dyn)*>(object.base + dynamic->p_vaddr);
  const auto* strings = address_in<const char>(object, DT_STRTAB);
  for (const ElfW(Dyn)* entry = object.dynamic; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_SONAME) object.soname = strings + entry->d_un.d_val;
    if (entry->d_tag == DT_NEEDED) object.needed.emplace_back(strings + entry->d_un.d_val);
  }
  return object;
}

}  // namespace

bool LoadedObject::contains(const void* address) const {
  const auto offset = reinterpret_cast<ElfW(Addr)>(address) - base;
  return std::ranges::any_of(segments, [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
  });
}

std::vector<std::span<std::byte>> LoadedObject::variables() const {
  std::vector<std::span<std::byte>> ranges;
  for (const ElfW(Phdr) & segment : segments)
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W)) ranges.push_back(memory_of(*this, segment));
  if (const ElfW(Phdr)* relro = find_segment(*this, PT_GNU_RELRO)) subtract(ranges, memory_of(*this, *relro));
  if (const ElfW(Dyn)* relocations = find_entry(*this, DT_PLTRELSZ)) {
    // Three words for the loader, then one for each function that it binds on first use.
    const std::size_t words = 3 + relocations->d_un.d_val / sizeof(ElfW(Rela));
    subtract(ranges, {address_in<std::byte>(*this, DT_PLTGOT), words * sizeof(void*)});
  }
  return ranges;
}

std::span<std::byte> LoadedObject::thread_locals() const {
  const ElfW(Phdr)* segment = find_segment(*this, PT_TLS);
  if (!segment || segment->p_memsz == 0) return {};
  const std::size_t module_and_offset[2] = {tls_module, 0};
  return {static_cast<std::byte*>(__tls_get_addr(module_and_offset)), segment->p_memsz};
}

std::vector<LoadedObject> scan_loaded_objects() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        static_cast<std::vector<LoadedObject>*>(list)->push_back(describe(*info));
        return 0;
      },
      &objects);
  return objects;
}

bool needs_mpich(const LoadedObject& object) {
  return std::ranges::any_of(object.needed, [](std::string_view name) { return name == "libmpich.so.12"; });
}

void classify(std::vector<LoadedObject>& objects) {
  const auto for_each_needed = [&](const LoadedObject& object, auto visit) {
    for (const std::string_view name : object.needed)
      for (std::size_t i = 0; i < objects.size(); ++i)
        if (name_of(objects[i]) == name || objects[i].path == name) visit(i);
  };

  // What nothing needs is the executable, or was preloaded.
  std::vector<bool> is_root(objects.size(), true);
  for (const LoadedObject& object : objects)
    for_each_needed(object, [&](std::size_t i) { is_root[i] = false; });
  const std::function<void(std::size_t)> mark = [&](std::size_t i) {
    if (objects[i].is_private || is_always_shared(objects[i])) return;
    objects[i].is_private = true;
    for_each_needed(objects[i], mark);
  };
  for (std::size_t i = 0; i < objects.size(); ++i)
    if (is_root[i]) mark(i);

  // The loader's order: depth first, starting from the last one loaded.
  std::vector<bool> seen(objects.size());
  std::vector<LoadedObject> sorted;
  const std::function<void(std::size_t)> place = [&](std::size_t i) {
    if (seen[i]) return;
    seen[i] = true;
    for_each_needed(objects[i], place);
    sorted.push_back(objects[i]);
  };
  for (std::size_t i = objects.size(); i-- > 0;) place(i);
  objects = std::move(sorted);
}

void take_over_initialization(LoadedObject& object) {
  protect_relro(object, PROT_READ | PROT_WRITE);
  take_array(object, DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ, object.constructors);
  take_function(object, DT_INIT, object.constructors);
  take_array(object, DT_INIT_ARRAY, DT_INIT_ARRAYSZ, object.constructors);
  take_function(object, DT_FINI, object.destructors);
  take_array(object, DT_FINI_ARRAY, DT_FINI_ARRAYSZ, object.destructors);
  std::ranges::reverse(object.destructors);
  protect_relro(object, PROT_READ);
}

std::vector<LoadedObject>& loaded_objects() {
  static auto& objects = *new std::vector<LoadedObject>;
  return objects;
}

}  // namespace emu::shim
