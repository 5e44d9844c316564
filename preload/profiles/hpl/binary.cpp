#include "preload/profiles/hpl/binary.h"

#include <algorithm>

#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu::shim::hpl {

Binary::Binary(const Executable& program) : program_(program) {
  if (program.stripped() && !program.function("HPL_pdtest"))
    throw InputError("it is stripped of its symbols");

  // A compiler that inlines across files at all does so with this tiny function.
  called("HPL_grid_info", {"HPL_pdtest", "HPL_pdtrsv"});

  const auto uses = [&](std::string_view name) { return program.imports(name) || program.function(name); };
  if (!uses("dgemm_") && !uses("cblas_dgemm"))
    throw InputError("it calls neither dgemm_ nor cblas_dgemm (it needs -DAdd_ or -DHPL_CALL_CBLAS)");
}

Function Binary::find(std::string_view name) const {
  const std::optional<Function> function = program_.function(name);
  if (function && function->global) return *function;
  if (function) throw InputError(format("{} was made local, so it may have been inlined", name));
  if (program_.imports(name)) throw InputError(format("{} is in a shared library", name));
  const std::vector<Function> clones = program_.pieces(name);
  if (!clones.empty()) throw InputError(format("{} was inlined or cloned as {}", name, clones.front().name));
  throw InputError(format("{} is not among its symbols, so it was inlined or stripped", name));
}

std::vector<Function> Binary::pieces(std::string_view name) const {
  find(name);
  return program_.pieces(name);
}

Function Binary::called(std::string_view name, Callers callers) const {
  Function callee = find(name);
  for (const std::string_view caller : callers) {
    const std::vector<Function> code = pieces(caller);
    if (std::none_of(code.begin(), code.end(), [&](const Function& piece) { return calls(piece, callee); }))
      throw InputError(format("{} was inlined into {}", name, caller));
  }
  return callee;
}

}  // namespace emu::shim::hpl
