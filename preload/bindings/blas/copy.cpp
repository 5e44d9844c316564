#include "preload/bindings/blas/copy.h"

#include <array>
#include <cstddef>
#include <cstdlib>

#include "libemu/memory/address_spaces.h"
#include "preload/core/run.h"

namespace emu::shim {
namespace {

enum class Contents { Private, Folded, Mixed };

template <typename Element>
Contents contents(AddressSpaces& spaces, const Element* lowest, std::ptrdiff_t count, std::ptrdiff_t stride) {
  const std::size_t span = ((count - 1) * std::abs(stride) + 1) * sizeof(Element);
  const Piece first = spaces.resolve(current_rank(), lowest, span, Access::Read);
  if (first.size < span) return Contents::Mixed;
  return first.data ? Contents::Private : Contents::Folded;
}

// BLAS is given a vector's lowest address, and walks it from the other end if the stride is negative.
std::ptrdiff_t first_index(std::ptrdiff_t count, std::ptrdiff_t stride) {
  return stride < 0 ? (1 - count) * stride : 0;
}

}  // namespace

template <std::size_t Size>
void copy_private_elements(int count, const void* source, int from_stride, void* target, int to_stride) {
  using Element = std::array<std::byte, Size>;
  const auto* from = static_cast<const Element*>(source);
  auto* to = static_cast<Element*>(target);
  if (count <= 0) return;
  AddressSpaces& spaces = address_spaces();
  const int rank = current_rank();
  if (from_stride == 1 && to_stride == 1) return spaces.copy(rank, to, rank, from, count * sizeof(Element));

  const Contents read = contents(spaces, from, count, from_stride);
  if (read == Contents::Folded) return;
  const Contents written = contents(spaces, to, count, to_stride);
  if (written == Contents::Folded) return;

  const bool all_private = read == Contents::Private && written == Contents::Private;
  from += first_index(count, from_stride);
  to += first_index(count, to_stride);
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    if (all_private)
      to[i * to_stride] = from[i * from_stride];
    else
      spaces.copy(rank, to + i * to_stride, rank, from + i * from_stride, sizeof(Element));
  }
}

template void copy_private_elements<4>(int, const void*, int, void*, int);
template void copy_private_elements<8>(int, const void*, int, void*, int);
template void copy_private_elements<16>(int, const void*, int, void*, int);

}  // namespace emu::shim
