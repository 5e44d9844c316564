// This runs before libc's own constructor: there is no environment yet, and no other static of ours is built.
#include "preload/image/loaded_objects.h"

#include "preload/core/adopted_threads.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <functional>

#include "launcher/mpi_libraries.h"
#include "libemu/base/error.h"
#include "libemu/base/pages.h"
#include "preload/core/interposing.h"

extern "C" void* __tls_get_addr(const std::size_t module_and_offset[2]);

namespace emu::shim {
namespace {

constexpr std::array kSharedPrefixes = {
    "ld-linux",   "linux-vdso",  "libc.so",           "libm.so",    "libmvec.so",
    "libdl.so",   "librt.so",    "libpthread.so",     "libutil.so", "libresolv.so",
    "libnss_",    "libgcc_s.so", "libquadmath.so",    "libblas",    "libcblas",
    "liblapack",  "libopenblas", "libflexiblas",      "libblis",    "libatlas",
    "libf77blas", "libmkl_",     "libscipy_openblas", "libasan.so", "libclang_rt.asan",
};

std::string_view name_of(const LoadedObject& object) {
  const std::string_view path = object.path;
  return object.soname.empty() ? path.substr(path.rfind('/') + 1) : object.soname;
}

bool is_always_shared(const LoadedObject& object) {
  return object.contains(&kSharedPrefixes) || is_mpi_library(object.soname) ||
         std::ranges::any_of(kSharedPrefixes,
                             [&](const char* prefix) { return name_of(object).starts_with(prefix); });
}

// Their constructors install signal handlers, start threads and time the processor.
bool is_network_driver(std::string_view name) {
  return std::ranges::any_of(
      std::array{"libfabric.so", "libucc.so", "libucm.so", "libucp.so", "libucs.so", "libuct.so"},
      [&](const char* prefix) { return name.starts_with(prefix); });
}

// conda-forge's Fortran and C++ bindings name all that the real library needs, and call none of it.
bool is_needless(const LoadedObject& object, std::string_view needed) {
  return is_language_binding(object.soname) &&
         (is_network_driver(needed) ||
          std::ranges::any_of(
              std::array{"libhwloc.so", "libopen-pal.so", "libpmix.so", "libevent_", "libnl-"},
              [&](const char* prefix) { return needed.starts_with(prefix); }));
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
  const ElfW(Phdr)* relro = object.segment(PT_GNU_RELRO);
  if (!relro) return;
  const std::uintptr_t begin = (object.base + relro->p_vaddr) & -kPageBytes;
  const std::uintptr_t end = (object.base + relro->p_vaddr + relro->p_memsz) & -kPageBytes;
  EMU_ASSERT(mprotect(reinterpret_cast<void*>(begin), end - begin, protection) == 0);
}

void do_nothing() {}

template <typename Function>
void list_functions(const LoadedObject& object, ElfW(Sxword) array_tag, ElfW(Sxword) size_tag,
                    std::vector<Function>& into) {
  const ElfW(Dyn)* size = object.entry(size_tag);
  const auto* array = static_cast<const Function*>(object.address_in(array_tag));
  if (size) into.insert(into.end(), array, array + size->d_un.d_val / sizeof(Function));
}

void list_constructors_and_destructors(LoadedObject& object) {
  list_functions(object, DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ, object.constructors);
  if (void* first = object.address_in(DT_INIT))
    object.constructors.push_back(reinterpret_cast<Constructor>(first));
  list_functions(object, DT_INIT_ARRAY, DT_INIT_ARRAYSZ, object.constructors);
  if (void* last = object.address_in(DT_FINI))
    object.destructors.push_back(reinterpret_cast<Destructor>(last));
  list_functions(object, DT_FINI_ARRAY, DT_FINI_ARRAYSZ, object.destructors);
  std::ranges::reverse(object.destructors);
}

// The loader reads these entries only when it is about to call what they name.
void hide_constructors_and_destructors(const LoadedObject& object) {
  protect_relro(object, PROT_READ | PROT_WRITE);
  for (const auto tag : {DT_PREINIT_ARRAYSZ, DT_INIT_ARRAYSZ, DT_FINI_ARRAYSZ})
    if (ElfW(Dyn)* size = object.entry(tag)) size->d_un.d_val = 0;
  for (const auto tag : {DT_INIT, DT_FINI})
    if (ElfW(Dyn)* function = object.entry(tag))
      function->d_un.d_ptr = reinterpret_cast<ElfW(Addr)>(&do_nothing) - object.base;
  protect_relro(object, PROT_READ);
}

LoadedObject describe(const dl_phdr_info& info) {
  LoadedObject object;
  object.path = info.dlpi_name;
  object.base = info.dlpi_addr;
  object.segments = {info.dlpi_phdr, info.dlpi_phnum};
  object.tls_module = info.dlpi_tls_modid;
  if (const ElfW(Phdr)* dynamic = object.segment(PT_DYNAMIC))
    object.dynamic = reinterpret_cast<ElfW(Dyn)*>(object.base + dynamic->p_vaddr);
  const auto* strings = static_cast<const char*>(object.address_in(DT_STRTAB));
  for (const ElfW(Dyn)* entry = object.dynamic; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_SONAME) object.soname = strings + entry->d_un.d_val;
    if (entry->d_tag == DT_NEEDED) object.needed.emplace_back(strings + entry->d_un.d_val);
  }
  return object;
}

// What none of the others needs is the executable, or was preloaded, or was opened by name.
void mark_private(std::span<LoadedObject> objects) {
  std::vector<bool> is_root(objects.size(), true);
  for (const LoadedObject& object : objects)
    for (const std::string_view name : object.needed)
      if (const LoadedObject* needed = find_object(objects, name)) is_root[needed - objects.data()] = false;
  const std::function<void(LoadedObject*)> mark = [&](LoadedObject* object) {
    if (!object || object->is_private || is_always_shared(*object)) return;
    object->is_private = true;
    for (const std::string_view name : object->needed)
      if (!is_needless(*object, name)) mark(find_object(objects, name));
  };
  for (std::size_t i = 0; i < objects.size(); ++i)
    if (is_root[i]) mark(&objects[i]);
}

// The loader's order: depth first, starting from the last one loaded.
std::vector<LoadedObject> in_order_of_initialization(std::span<LoadedObject> objects) {
  std::vector<bool> seen(objects.size());
  std::vector<LoadedObject> sorted;
  const std::function<void(const LoadedObject*)> place = [&](const LoadedObject* object) {
    if (!object || seen[object - objects.data()]) return;
    seen[object - objects.data()] = true;
    for (const std::string_view name : object->needed) place(find_object(objects, name));
    sorted.push_back(*object);
  };
  for (std::size_t i = objects.size(); i-- > 0;) place(&objects[i]);
  return sorted;
}

}  // namespace

bool LoadedObject::contains(const void* address) const {
  const auto offset = reinterpret_cast<ElfW(Addr)>(address) - base;
  return std::ranges::any_of(segments, [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
  });
}

std::span<const std::byte> LoadedObject::extent() const {
  ElfW(Addr) begin = -1, end = 0;
  for (const ElfW(Phdr) & segment : segments) {
    if (segment.p_type != PT_LOAD) continue;
    begin = std::min(begin, segment.p_vaddr);
    end = std::max(end, segment.p_vaddr + segment.p_memsz);
  }
  return {reinterpret_cast<const std::byte*>(base + begin), end - begin};
}

// Only the hash tables tell how many there are. In GNU's, the last chain ends with an odd word.
std::span<const ElfW(Sym)> LoadedObject::symbols() const {
  const auto* table = static_cast<const ElfW(Sym)*>(address_in(DT_SYMTAB));
  if (const auto* hash = static_cast<const std::uint32_t*>(address_in(DT_HASH))) return {table, hash[1]};
  const auto* hash = static_cast<const std::uint32_t*>(address_in(DT_GNU_HASH));
  if (!hash) return {};
  const std::uint32_t first_hashed = hash[1];
  const std::size_t filter_words = hash[2];
  const std::span buckets(hash + 4 + 2 * filter_words, hash[0]);
  std::size_t last = std::ranges::max(buckets);
  if (last >= first_hashed) {
    const std::uint32_t* chains = buckets.data() + buckets.size();
    while (chains[last - first_hashed] % 2 == 0) ++last;
    return {table, last + 1};
  }
  // With nothing exported, the table is a dummy; but every import has a relocation.
  for (const auto& [address, size] : {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)})
    if (const ElfW(Dyn)* bytes = entry(size))
      for (const ElfW(Rela) & relocation : std::span(static_cast<const ElfW(Rela)*>(address_in(address)),
                                                     bytes->d_un.d_val / sizeof(ElfW(Rela))))
        last = std::max<std::size_t>(last, ELF64_R_SYM(relocation.r_info));
  return {table, last + 1};
}

const char* LoadedObject::name_of(const ElfW(Sym) & symbol) const {
  return static_cast<const char*>(address_in(DT_STRTAB)) + symbol.st_name;
}

std::vector<std::span<std::byte>> LoadedObject::variables() const {
  std::vector<std::span<std::byte>> ranges;
  for (const ElfW(Phdr) & segment : segments)
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W)) ranges.push_back(memory_of(*this, segment));
  if (const ElfW(Phdr)* relro = this->segment(PT_GNU_RELRO)) subtract(ranges, memory_of(*this, *relro));
  if (const ElfW(Dyn)* relocations = entry(DT_PLTRELSZ)) {
    // Three words for the loader, then one for each function that it binds on first use.
    const std::size_t words = 3 + relocations->d_un.d_val / sizeof(ElfW(Rela));
    subtract(ranges, {static_cast<std::byte*>(address_in(DT_PLTGOT)), words * sizeof(void*)});
  }
  // The linker copies Open MPI's predefined handles into the executable. Only their addresses mean anything.
  if (path.empty())
    for (const ElfW(Sym) & symbol : symbols())
      if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
          std::string_view(name_of(symbol)).starts_with("ompi_"))
        subtract(ranges, {reinterpret_cast<std::byte*>(base + symbol.st_value), symbol.st_size});
  return ranges;
}

std::span<std::byte> LoadedObject::thread_locals() const {
  const ElfW(Phdr)* segment = this->segment(PT_TLS);
  if (!segment || segment->p_memsz == 0) return {};
  const std::size_t module_and_offset[2] = {tls_module, 0};
  void* start = nullptr;
  with_main_thread_locals([&] { start = __tls_get_addr(module_and_offset); });
  return {static_cast<std::byte*>(start), segment->p_memsz};
}

const ElfW(Phdr) * LoadedObject::segment(ElfW(Word) type) const {
  const auto found = std::ranges::find(segments, type, &ElfW(Phdr)::p_type);
  return found == segments.end() ? nullptr : &*found;
}

ElfW(Dyn) * LoadedObject::entry(ElfW(Sxword) tag) const {
  for (ElfW(Dyn)* candidate = dynamic; candidate && candidate->d_tag != DT_NULL; ++candidate)
    if (candidate->d_tag == tag) return candidate;
  return nullptr;
}

// The loader adds the base to some of these entries in place, and leaves others relative.
void* LoadedObject::address_in(ElfW(Sxword) tag) const {
  const ElfW(Dyn)* found = entry(tag);
  if (!found) return nullptr;
  return reinterpret_cast<void*>(found->d_un.d_ptr < base ? base + found->d_un.d_ptr : found->d_un.d_ptr);
}

std::vector<LoadedObject>& loaded_objects() {
  static auto& objects = *new std::vector<LoadedObject>;
  return objects;
}

const LoadedObject* object_at(const void* address) {
  for (const LoadedObject& object : loaded_objects())
    if (object.contains(address)) return &object;
  return nullptr;
}

LoadedObject* find_object(std::span<LoadedObject> objects, std::string_view needed_name) {
  for (LoadedObject& object : objects)
    if (name_of(object) == needed_name || object.path == needed_name) return &object;
  return nullptr;
}

std::vector<LoadedObject> scan_loaded_objects() {
  std::vector<LoadedObject> objects;
  EMU_REAL(dl_iterate_phdr)
  (
      [](dl_phdr_info* info, std::size_t, void* list) {
        static_cast<std::vector<LoadedObject>*>(list)->push_back(describe(*info));
        return 0;
      },
      &objects);
  return objects;
}

std::vector<const LoadedObject*> dependencies_of_executable(std::span<LoadedObject> scanned) {
  std::vector<const LoadedObject*> reached{scanned.data()};
  for (std::size_t next = 0; next < reached.size(); ++next)
    for (const std::string_view name : reached[next]->needed)
      if (const LoadedObject* needed = find_object(scanned, name);
          needed && !std::ranges::count(reached, needed))
        reached.push_back(needed);
  reached.erase(reached.begin());
  return reached;
}

// A preloaded profiling library needs MPI too, and does not make a shell an MPI program.
bool process_needs_mpi() {
  std::vector<LoadedObject> objects = scan_loaded_objects();
  return std::ranges::any_of(dependencies_of_executable(objects),
                             [](const LoadedObject* object) { return is_mpi_library(object->soname); });
}

std::vector<const LoadedObject*> record_new_objects() {
  std::vector<LoadedObject>& known = loaded_objects();
  const bool at_start = known.empty();
  known.reserve(kMostLoadedObjects);
  std::vector<LoadedObject> objects = scan_loaded_objects();
  std::erase_if(objects, [](const LoadedObject& object) { return object_at(object.dynamic) != nullptr; });
  EMU_ASSERT(known.size() + objects.size() <= kMostLoadedObjects);
  mark_private(objects);

  std::vector<const LoadedObject*> private_ones;
  for (LoadedObject& sorted : in_order_of_initialization(objects)) {
    LoadedObject& object = known.emplace_back(std::move(sorted));
    object.opened_later = !at_start;
    if (is_always_shared(object)) continue;
    list_constructors_and_destructors(object);
    if (object.is_private) {
      hide_constructors_and_destructors(object);
      private_ones.push_back(&object);
    } else {
      if (is_network_driver(name_of(object))) hide_constructors_and_destructors(object);
      for (const std::span<std::byte> variables : object.variables())
        object.initial_variables.emplace_back(variables.begin(), variables.end());
    }
  }
  return private_ones;
}

void promote_dependencies(const LoadedObject& library, std::vector<const LoadedObject*>& promoted) {
  std::vector<const LoadedObject*> reached{&library};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    auto& object = const_cast<LoadedObject&>(*reached[next]);
    if (is_always_shared(object)) continue;
    for (const std::string_view name : object.needed)
      if (const LoadedObject* needed = find_object(loaded_objects(), name);
          needed && !is_needless(object, name) && !std::ranges::count(reached, needed))
        reached.push_back(needed);
    if (object.is_private) continue;
    const std::vector<std::span<std::byte>> variables = object.variables();
    for (std::size_t i = 0; i < variables.size(); ++i)
      std::ranges::copy(object.initial_variables[i], variables[i].begin());
    object.is_private = object.opened_later = true;
    promoted.push_back(&object);
  }
}

}  // namespace emu::shim
