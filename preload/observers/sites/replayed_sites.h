// The call sites of a recorded program, which stand in for those of emureplay.
#pragma once

#include "libemu/mpi/call.h"
#include "libemu/trace/named_site.h"
#include "preload/image/stacks/call_sites.h"
#include "replay/emulator.h"

namespace emu::shim {

// Both last as long as the process.
struct PlacedCall {
  const mpi::Call* call;
  const CodeLocation* place;  // null for a local call that emureplay or the recorder makes
};

void start_replaying_sites(int ranks);
bool replays_sites();

// As replay/emulator.h describes them.
int number_replayed_site(const char* call, emu_place place);
void go_to_replayed_site(int number);
void name_replayed_place(emu_place place, emu_source source);

// What the running rank's call stands for. If the recording does not say, the place has no object.
PlacedCall replayed_call(const mpi::Call& played);
trace::NamedSite name_replayed_site(std::string_view call, const CodeLocation& place);

}  // namespace emu::shim
