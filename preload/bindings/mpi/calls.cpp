#include "preload/bindings/mpi/calls.h"

#include <algorithm>
#include <string>

#include "preload/bindings/mpi/descriptors.inc"

namespace emu::shim {
namespace {

// Not tolower(), which follows the rank's locale.
char in_lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

const mpi::Call* call_behind(std::string_view symbol) {
  static constexpr mpi::Call kUnlisted;
  std::string lowered(symbol);
  std::ranges::transform(lowered, lowered.begin(), in_lower_case);
  std::string_view name = lowered;
  if (name.starts_with('p')) name.remove_prefix(1);
  if (!name.starts_with("mpi_")) return nullptr;
  // What Fortran's compilers, its modules and the large-count forms add, outermost first.
  for (const std::string_view suffix : {"_", "_", "_large", "_f08ts", "_f08", "_c"})
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  for (const mpi::Call* call : descriptors::kAll)
    if (std::ranges::equal(std::string_view(call->name), name, {}, in_lower_case)) return call;
  return &kUnlisted;
}

}  // namespace emu::shim
