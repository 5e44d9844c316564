#include "preload/image/privatization/privatization.h"

#include <pthread.h>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/core/sides.h"
#include "preload/image/privatization/copied_images.h"
#include "preload/image/privatization/swapped_memory.h"

namespace emu::shim {
namespace {

// Fewer bytes of variables are swapped in a fraction of a microsecond, which is not worth the copies' memory.
constexpr std::size_t kWorthCopying = std::size_t{16} << 10;
// Of the mappings that the kernel allows. Threads, large allocations and folding need the rest.
constexpr double kShareOfMappingsIfAsked = 0.9;
constexpr double kShareOfMappingsByChoice = 0.4;

SwappedMemory* swapped = nullptr;
CopiedImages* copies = nullptr;
auto& all_variables = *new std::vector<std::span<std::byte>>;

std::size_t bytes_of_variables(std::span<const LoadedObject* const> objects) {
  std::size_t bytes = 0;
  for (const LoadedObject* object : objects)
    for (const std::span<std::byte> variables : object->variables()) bytes += variables.size();
  return bytes;
}

[[noreturn]] void refuse_copies(const std::string& obstacle) {
  throw InputError(format("the privatization dlopen cannot be used: {}.\nUse --privatize mmap.", obstacle));
}

void add(std::span<const LoadedObject* const> objects) {
  if (copies) copies->add(objects);
  for (const LoadedObject* object : objects) {
    for (const std::span<std::byte> variables : object->variables()) {
      all_variables.push_back(variables);
      if (!copies) swapped->add(variables);
    }
    swapped->add(object->thread_locals());
  }
}

}  // namespace

Privatization privatize(const PrivatizationRequest& request, AddressSpaces& spaces) {
  const Privatization wanted = request.wanted;
  std::vector<const LoadedObject*> objects;
  for (const LoadedObject& object : loaded_objects())
    if (object.is_private) objects.push_back(&object);

  swapped = new SwappedMemory(request.ranks, request.on_refusal);
  spaces.set_overlay(swapped);
  pthread_atfork([] { swapped->before_fork(); }, [] { swapped->after_fork(false); },
                 [] { swapped->after_fork(true); });

  const bool worth_it = request.ranks > 1 && bytes_of_variables(objects) >= kWorthCopying;
  if (wanted == Privatization::Dlopen || (wanted == Privatization::Auto && worth_it)) {
    auto candidate = std::make_unique<CopiedImages>(request.ranks);
    const std::string obstacle = candidate->obstacle(
        objects, wanted == Privatization::Auto ? kShareOfMappingsByChoice : kShareOfMappingsIfAsked);
    if (obstacle.empty()) copies = candidate.release();
    if (!copies && wanted == Privatization::Dlopen) refuse_copies(obstacle);
  }
  if (copies)
    for (const std::span<std::byte> variable : request.set_by_ranks) swapped->add(variable);
  add(objects);
  return copies ? Privatization::Dlopen : Privatization::Mmap;
}

void privatize_more(std::span<const LoadedObject* const> objects) {
  if (const std::string obstacle = copies ? copies->obstacle(objects, kShareOfMappingsIfAsked) : "";
      !obstacle.empty())
    refuse_copies(obstacle);
  add(objects);
}

bool ranks_run_copies() { return copies != nullptr; }

std::span<const std::span<std::byte>> variables_of_rank() {
  static auto& own = *new std::vector<std::span<std::byte>>;
  own.clear();
  for (const std::span<std::byte> variables : all_variables)
    own.emplace_back(static_cast<std::byte*>(address_for_rank(variables.data())), variables.size());
  return own;
}

void privatize_for_more_ranks(int ranks) {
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

const void* original_address(const void* address) {
  return copies ? reinterpret_cast<void*>(copies->in_original(reinterpret_cast<std::uintptr_t>(address)))
                : address;
}

}  // namespace emu::shim
