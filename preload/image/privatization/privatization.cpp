#include "preload/image/privatization/privatization.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/pages.h"
#include "preload/core/per_rank.h"
#include "preload/core/sides.h"
#include "preload/image/privatization/checked_access.h"
#include "preload/image/privatization/copied_images.h"
#include "preload/image/privatization/loader_calls.h"
#include "preload/image/privatization/relocations.h"
#include "preload/image/privatization/swapped_memory.h"

namespace emu::shim {
namespace {

// Fewer bytes of variables are swapped in a fraction of a microsecond, which is not worth the copies' memory.
constexpr std::size_t kWorthCopying = std::size_t{16} << 10;
// Of the mappings that the kernel allows. Threads, large allocations and folding need the rest.
constexpr double kShareOfMappingsIfAsked = 0.9;
constexpr double kShareOfMappingsByChoice = 0.4;
// The rest is kept for large libraries that may be opened after them.
constexpr double kShareOfMappingsForSmallLibraries = 0.15;

Privatization wanted = Privatization::Auto;
int rank_total = 0;
SwappedMemory* swapped = nullptr;
CopiedImages* copies = nullptr;  // null while there are none
bool is_start_copied = false;
bool can_copy_more = false;
auto& set_by_ranks = *new std::vector<std::span<std::byte>>;
auto& swapped_variables = *new std::vector<std::span<std::byte>>;
// It always has room for all of a rank's, since a signal handler may ask for them.
auto& listed_variables = *new std::vector<std::span<std::byte>>;

// In swapped libraries: the pointers into copied ones, which each rank must set to its own.
auto& links = *new std::vector<Relocations::Pointer>;
PerRank<std::size_t> links_set;

std::size_t bytes_of_variables(std::span<const LoadedObject* const> objects) {
  std::size_t bytes = 0;
  for (const LoadedObject* object : objects)
    for (const std::span<std::byte> variables : object->variables()) bytes += variables.size();
  return bytes;
}

void announce_privatizing(std::span<const LoadedObject* const> objects) {
  if (!before_privatizing) return;
  for (const LoadedObject* object : objects) before_privatizing(*object);
}

[[noreturn]] void refuse_copies(const std::string& obstacle) {
  throw InputError(format("the privatization dlopen cannot be used: {}.\nUse --privatize mmap.", obstacle));
}

void add_swapped(const LoadedObject& object, std::span<const std::span<std::byte>> memory) {
  for (const std::span<std::byte> part : memory) swapped->add(part);
  std::ranges::copy(object.variables(), std::back_inserter(swapped_variables));
}

void add_copied(std::span<const LoadedObject* const> objects) {
  if (!copies) {
    copies = new CopiedImages(rank_total);
    for (const std::span<std::byte> variable : set_by_ranks) swapped->add(variable);
  }
  copies->add(objects);
}

// What is the same under both mechanisms.
void add_rest(const LoadedObject& object) {
  swapped->add(object.thread_locals());
  listed_variables.reserve(listed_variables.capacity() + object.variables().size());
}

// A rank's pointer can be set in neither its code nor the initial values of its thread-local variables.
bool is_plain_data(const LoadedObject& object, const void* place) {
  const auto offset = reinterpret_cast<std::uintptr_t>(place) - object.base;
  return std::ranges::none_of(object.segments, [&](const ElfW(Phdr) & segment) {
    const bool is_code = segment.p_type == PT_LOAD && !(segment.p_flags & PF_W);
    return (is_code || segment.p_type == PT_TLS) && offset - segment.p_vaddr < segment.p_filesz;
  });
}

// All of its data, with the tables of the loader. Those can be written from now on.
std::vector<std::span<std::byte>> unprotect(const LoadedObject& object) {
  std::vector<std::span<std::byte>> memory;
  for (const ElfW(Phdr) & segment : object.segments) {
    if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W)) continue;
    const std::uintptr_t begin = object.base + segment.p_vaddr;
    mprotect(reinterpret_cast<void*>(begin & -kPageBytes), begin % kPageBytes + segment.p_memsz,
             PROT_READ | PROT_WRITE | (segment.p_flags & PF_X ? PROT_EXEC : 0));
    memory.emplace_back(reinterpret_cast<std::byte*>(begin), segment.p_memsz);
  }
  return memory;
}

bool is_swapped(const void* place) {
  return std::ranges::any_of(swapped_variables, [&](std::span<std::byte> variables) {
    return static_cast<std::size_t>(static_cast<const std::byte*>(place) - variables.data()) <
           variables.size();
  });
}

// Swapped code asks the loader for addresses too, and must get those of the rank's copies.
void prepare_for_copies(const LoadedObject& object, const Relocations& relocations) {
  // The loader would bind such a function to the original of a copied library.
  if (relocations.awaits_definitions) can_copy_more = false;
  for (const auto& [place, value] : relocations.pointers) {
    if (loader_call_for_copies(value) == value) continue;
    if (!is_plain_data(object, place) || is_swapped(place)) {
      can_copy_more = false;
      continue;
    }
    unprotect(object);
    *place = loader_call_for_copies(value);
  }
}

void swap_among_copies(const LoadedObject& object) {
  const Relocations relocations = read_relocations(object);
  prepare_for_copies(object, relocations);
  const std::size_t known = links.size();
  std::ranges::copy_if(relocations.pointers, std::back_inserter(links),
                       [](const auto& pointer) { return copies && copies->holds(pointer.value); });
  if (links.size() == known) return add_swapped(object, object.variables());
  if (!std::ranges::all_of(std::span(links).subspan(known),
                           [&](const auto& link) { return is_plain_data(object, link.place); }))
    throw InputError(
        format("the code or the thread-local variables of {} hold an address in a library of which each rank "
               "has a copy.\nUse --privatize mmap.",
               object.path));
  add_swapped(object, unprotect(object));
}

// Its calls reach the original, whichever rank runs.
bool is_needed_by_shared_object(const LoadedObject& object) {
  return std::ranges::any_of(loaded_objects(), [&](const LoadedObject& other) {
    return !other.is_private && std::ranges::count(other.needed, object.soname) != 0;
  });
}

std::vector<const LoadedObject*> worth_copying(std::span<const LoadedObject* const> objects) {
  std::size_t in_all = bytes_of_variables(objects);
  for (const std::span<std::byte> variables : swapped_variables) in_all += variables.size();
  std::vector<const LoadedObject*> chosen;
  if (!can_copy_more || (!copies && in_all < kWorthCopying)) return chosen;
  const CopiedImages none(rank_total);
  const CopiedImages& present = copies ? *copies : none;
  for (const LoadedObject* object : objects) {
    const bool is_large = bytes_of_variables({&object, 1}) >= kWorthCopying;
    const double share = is_large ? kShareOfMappingsByChoice : kShareOfMappingsForSmallLibraries;
    chosen.push_back(object);
    if (is_needed_by_shared_object(*object) || !present.shortage(chosen, share).empty() ||
        !present.obstacle({&object, 1}, share).empty())
      chosen.pop_back();
  }
  return chosen;
}

}  // namespace

Privatization privatize(const PrivatizationRequest& request, AddressSpaces& spaces) {
  wanted = request.wanted;
  rank_total = request.ranks;
  can_copy_more = wanted == Privatization::Auto && request.ranks > 1;
  std::vector<const LoadedObject*> objects;
  for (const LoadedObject& object : loaded_objects())
    if (object.is_private) objects.push_back(&object);
  announce_privatizing(objects);

  swapped = new SwappedMemory(request.ranks, request.on_refusal);
  spaces.set_overlay(swapped);
  if (access_check) spaces.set_overlay(new CheckedOverlay(*swapped, access_check));
  pthread_atfork([] { swapped->before_fork(); }, [] { swapped->after_fork(false); },
                 [] { swapped->after_fork(true); });

  if (wanted == Privatization::Dlopen || (can_copy_more && bytes_of_variables(objects) >= kWorthCopying)) {
    const std::string obstacle =
        CopiedImages(request.ranks)
            .obstacle(objects,
                      wanted == Privatization::Auto ? kShareOfMappingsByChoice : kShareOfMappingsIfAsked);
    is_start_copied = obstacle.empty();
    if (!is_start_copied && wanted == Privatization::Dlopen) refuse_copies(obstacle);
  }
  set_by_ranks.assign(request.set_by_ranks.begin(), request.set_by_ranks.end());
  if (is_start_copied) {
    add_copied(objects);
    for (int rank = 0; rank < request.ranks; ++rank) copies->copy_all(rank);
  }
  for (const LoadedObject* object : objects) {
    if (!is_start_copied) add_swapped(*object, object->variables());
    add_rest(*object);
  }
  return is_start_copied ? Privatization::Dlopen : Privatization::Mmap;
}

void privatize_more(std::span<const LoadedObject* const> objects, bool are_bound) {
  if (objects.empty()) return;
  announce_privatizing(objects);
  if (static bool prepared = false; can_copy_more && !is_start_copied && !std::exchange(prepared, true))
    for (const LoadedObject& object : loaded_objects())
      if (object.is_private && !object.opened_later) prepare_for_copies(object, read_relocations(object));
  if (!are_bound) can_copy_more = false;

  std::vector<const LoadedObject*> copied = worth_copying(objects);
  if (must_copy_libraries()) {
    if (const std::string obstacle = copies->obstacle(objects, kShareOfMappingsIfAsked); !obstacle.empty())
      refuse_copies(obstacle);
    copied.assign(objects.begin(), objects.end());
  }
  if (!copied.empty()) add_copied(copied);
  for (const LoadedObject* object : objects) {
    if (!std::ranges::count(copied, object))
      may_copy_libraries() ? swap_among_copies(*object) : add_swapped(*object, object->variables());
    add_rest(*object);
  }
}

bool may_copy_libraries() { return copies || can_copy_more; }
bool must_copy_libraries() { return wanted == Privatization::Dlopen; }

void prepare_library_for_rank(const LoadedObject& library) {
  if (!copies) return;
  address_for_rank(library.dynamic);
  for (const auto& [place, value] : std::span(links).subspan(std::exchange(*links_set, links.size())))
    *place = copies->in_copy(current_rank(), value);
}

std::span<const std::span<std::byte>> variables_of_rank() {
  listed_variables = swapped_variables;
  if (copies) copies->list_variables(current_rank(), listed_variables);
  return listed_variables;
}

void privatize_for_more_ranks(int ranks) {
  rank_total += ranks;
  swapped->add_ranks(ranks);
  if (copies) copies->add_ranks(ranks);
}

void privatize_in_place(std::span<std::byte> memory) { swapped->add_missing(memory); }

void switch_variables_to(int rank) { swapped->switch_to(rank); }
void prefetch_variables(int rank, int depth) { swapped->prefetch_rank(rank, depth); }

void* address_for_rank(void* address) {
  if (!copies || current_rank() < 0) return address;
  return reinterpret_cast<void*>(copies->in_copy(current_rank(), reinterpret_cast<std::uintptr_t>(address)));
}

std::ptrdiff_t distance_to_copy_of(const void* address) {
  return copies && current_rank() >= 0
             ? copies->distance_to_copy(current_rank(), reinterpret_cast<std::uintptr_t>(address))
             : 0;
}

const void* original_address(const void* address) {
  return copies ? reinterpret_cast<void*>(copies->in_original(reinterpret_cast<std::uintptr_t>(address)))
                : address;
}

}  // namespace emu::shim
