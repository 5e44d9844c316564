// Where in the program an MPI call is made, for the observers that report by call site.
#pragma once

#include <string_view>

#include "libemu/trace/named_site.h"
#include "preload/image/stacks/call_sites.h"
#include "preload/image/stacks/source_lines.h"

namespace emu::shim {

namespace detail {
void run_on_observers_stack(void* argument, void (*step)(void*));
const CodeLocation* direct_caller(const void* return_address);
const CodeLocation& caller_beyond_bindings();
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
  on_observers_stack([&] {
    const CodeLocation* caller = detail::direct_caller(return_address);
    step(caller ? *caller : detail::caller_beyond_bindings());
  });
}

trace::NamedSite name_site(std::string_view call, const CodeLocation& place, SourceLines& lines);

}  // namespace emu::shim
