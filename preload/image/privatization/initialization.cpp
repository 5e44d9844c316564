#include "preload/image/privatization/initialization.h"

#include <unistd.h>

#include <algorithm>

#include "preload/core/per_rank.h"
#include "preload/image/privatization/privatization.h"

namespace emu::shim {
namespace {

PerRank<std::vector<const LoadedObject*>> opened_later;
std::span<char*> arguments_for_libraries;

template <typename Function>
Function for_rank(Function function) {
  return reinterpret_cast<Function>(address_for_rank(reinterpret_cast<void*>(function)));
}

void construct(const LoadedObject& object, std::span<char*> arguments) {
  for (const Constructor constructor : object.constructors)
    for_rank(constructor)(static_cast<int>(arguments.size()), arguments.data(), environ);
}

void destroy(const LoadedObject& object) {
  for (const Destructor destructor : object.destructors) for_rank(destructor)();
}

bool is_private_from_start(const LoadedObject& object) {
  return object.is_private && program_hooks.is_part(object);
}

}  // namespace

void run_constructors(std::span<char*> arguments) {
  arguments_for_libraries = arguments;
  for (const LoadedObject& object : loaded_objects())
    if (is_private_from_start(object)) construct(object, arguments);
}

void run_constructors_of(const LoadedObject& library) {
  static PerRank<std::vector<const LoadedObject*>> visited;
  if (!library.is_private || program_hooks.is_part(library) || std::ranges::count(*visited, &library) != 0)
    return;
  visited->push_back(&library);
  program_hooks.bind(library);
  for (const std::string_view name : library.needed)
    if (const LoadedObject* needed = find_object(loaded_objects(), name)) run_constructors_of(*needed);
  opened_later->push_back(&library);
  construct(library, arguments_for_libraries);
}

void run_destructors() {
  // As in a process, the executable goes first, and it is the last of those loaded at start-up.
  bool later_ones_done = false;
  for (std::size_t i = loaded_objects().size(); i-- > 0;) {
    if (!is_private_from_start(loaded_objects()[i])) continue;
    destroy(loaded_objects()[i]);
    const auto* later = std::exchange(later_ones_done, true) ? nullptr : opened_later.find(current_rank());
    for (std::size_t j = later ? later->size() : 0; j-- > 0;) destroy(*(*later)[j]);
  }
}

}  // namespace emu::shim
