// Where in the program an MPI call is made, for the observers that report by call site.
#pragma once

#include <string_view>

#include "libemu/trace/named_site.h"
#include "preload/image/stacks/call_sites.h"
#include "preload/image/stacks/source_lines.h"
#include "preload/observers/sites/replayed_sites.h"

namespace emu::shim {

namespace detail {
void run_on_observers_stack(void* argument, void (*step)(void*));
const CodeLocation& programs_caller(const void* return_address);
PlacedCall placed(const mpi::Call& call, const void* return_address);
}  // namespace detail

// Times left on a rank's dead stack would show through the padding of a later poll's frames. A loop that
// goes nowhere would look as if it counted, and the observer would change the prediction.
template <typename Step>
void on_observers_stack(Step step) {
  detail::run_on_observers_stack(&step, [](void* argument) { (*static_cast<Step*>(argument))(); });
}

// Runs `step(place)` on that stack, for the call that the running actor has just made.
template <typename Step>
void with_place_of_call(const void* return_address, Step step) {
  on_observers_stack([&] { step(detail::programs_caller(return_address)); });
}

// The same with a PlacedCall, which in a replay is that of the recorded program.
template <typename Step>
void with_placed_call(const mpi::Call& call, const void* return_address, Step step) {
  on_observers_stack([&] { step(detail::placed(call, return_address)); });
}

trace::NamedSite name_site(std::string_view call, const CodeLocation& place, SourceLines& lines);

}  // namespace emu::shim
