// Gives each rank its own variables of the private objects, by one of two mechanisms.
#pragma once

#include <span>

#include "launcher/settings.h"
#include "libemu/memory/address_spaces.h"
#include "preload/image/loaded_objects.h"

namespace emu::shim {

struct PrivatizationRequest {
  Privatization wanted;
  int ranks;
  // Variables of the shim in which a rank's libraries store addresses of their own.
  std::span<const std::span<std::byte>> set_by_ranks;
  // Told when the kernel refuses to map so many bytes.
  void (*on_refusal)(std::size_t size);
};

// If it is set, it may change each private object before the ranks get their own.
inline void (*before_privatizing)(const LoadedObject&) = nullptr;

// For the objects loaded at start-up. Returns the mechanism in use; throws InputError if the one asked for
// cannot work.
Privatization privatize(const PrivatizationRequest& request, AddressSpaces& spaces);

// For those loaded later. Every rank gets them, as they are now. Unless a mechanism was asked for, each gets
// the one that suits it. Only those whose functions are all bound can be copied.
void privatize_more(std::span<const LoadedObject* const> objects, bool are_bound);

// Whether the loader should bind all functions at once; for the second, even if it must then refuse the
// library.
bool may_copy_libraries();
bool must_copy_libraries();

// Call it when the running rank opens a library, before any code of that runs.
void prepare_library_for_rank(const LoadedObject& library);

// They start as the first ones did, and have the next numbers. Throws InputError.
void privatize_for_more_ranks(int ranks);

// Each rank gets its own bytes at these very addresses, unless it has them already.
void privatize_in_place(std::span<std::byte> memory);

// Where the running rank has them. The result holds until the next call.
std::span<const std::span<std::byte>> variables_of_rank();

void switch_variables_to(int rank);
void prefetch_variables(int rank, int depth);

// Where the running rank has what the loader put at that address.
void* address_for_rank(void* address);

// The same as a difference. It makes no copy, and is 0 where the rank has none yet.
std::ptrdiff_t distance_to_copy_of(const void* address);

// A variable of libc, such as `optind`, as the running rank's code sees it. An executable that uses one holds
// it in its own data; under `--privatize dlopen` each rank then has a copy that libc knows nothing of, and
// an interposed function must carry the value there and back. In any other case this is the variable itself.
template <typename T>
T& as_rank_sees(T& variable) {
  return *static_cast<T*>(address_for_rank(&variable));
}

// The reverse of address_for_rank(), for any rank: where the loader and the symbol tables have it.
const void* original_address(const void* address);

}  // namespace emu::shim
