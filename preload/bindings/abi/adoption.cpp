#include "preload/bindings/abi/adoption.h"

#include <algorithm>
#include <optional>

#include "preload/bindings/translated/look_ups.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"

const emu::shim::Abi* emu_announced_abi = nullptr;

namespace emu::shim {
namespace {

bool mpi_is_in_use() {
  return detail::job && std::ranges::any_of(job().processes(), [](const mpi::Process& process) {
           return process.stage != mpi::Stage::Starting;
         });
}

}  // namespace

void adopt_announced_abi() {
  std::optional<EmulatorScope> scope;
  if (in_application()) scope.emplace();
  const Abi& abi = *emu_announced_abi;
  if (mpi_is_in_use())
    fail(kStatusBadInput, format("the run calls two MPI libraries, with the ABIs of {} and of {}.\n"
                                 "Build all its parts with the same one.",
                                 program_abi().library, abi.library));
  if (abi.translation) translated::use_translation(*abi.translation);
  detail::program_abi = &abi;
  if (on_new_abi) on_new_abi();
}

}  // namespace emu::shim
