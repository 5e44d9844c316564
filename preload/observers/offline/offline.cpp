#include "preload/observers/offline/offline.h"

#include <dlfcn.h>

#include <algorithm>
#include <unordered_map>

#include "include/emu.h"
#include "launcher/mpi_libraries.h"
#include "launcher/settings.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/mpi/meter.h"
#include "preload/core/interposing.h"
#include "preload/core/measure.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"
#include "preload/image/loops/idle_calls.h"
#include "preload/image/stacks/call_sites.h"
#include "preload/libc/time/rank_time.h"
#include "preload/libc/waits/waiting.h"
#include "preload/observers/offline/recorded_calls.h"
#include "preload/observers/offline/recorded_places.h"
#include "preload/observers/offline/recording.h"
#include "preload/observers/sites/replayed_sites.h"
#include "replay/emulator.h"

namespace emu::shim {

extern "C" const emu_detail_calls emu_interface;

namespace {

std::optional<double> unit_rate;

void stop_clock(emu_reading* now) {
  IdleCall::trust_caller();
  const EmulatorScope scope;
  detail::measuring = false;
  detail::update_duties();
  const Nodes::Account account = job().nodes.account_of(current_rank());
  *now = {current_actor().clock, time_slept_by(current_rank()), account.surcharge, account.traffic};
}

emu_call_site call_site() {
  const EmulatorScope scope;
  static auto& numbers = *new std::unordered_map<std::size_t, std::uint64_t>;
  const CallSite& site = current_call_site();
  if (const auto known = numbers.find(site.index); known != numbers.end()) return {known->second, nullptr};
  CallSite own;
  std::string places;
  for (const CodeLocation* frame : site.frames) {
    if (frame->file.starts_with(kRecorderPrefix)) continue;
    own.frames.push_back(frame);
    places += format("{}+{} ", frame->file, frame->offset);
  }
  static std::string& description = *new std::string;
  description = own.frames.empty() ? "unknown code" : own.describe();
  std::ranges::replace(description, '\n', ' ');
  return {numbers[site.index] = std::hash<std::string>()(places), description.c_str()};
}

emu_place place_of_call(const void* return_address) {
  const EmulatorScope scope;
  return record_place_of_call(return_address);
}

int number_site(const char* call, emu_place place) {
  const EmulatorScope scope;
  return number_replayed_site(call, place);
}

void name_place(emu_place place, emu_source source) {
  const EmulatorScope scope;
  name_replayed_place(place, source);
}

emu_seat seat() {
  const double cache = job().nodes.cache_of(current_rank());
  const bool has_cache = cache < kInfinity;
  return {platform().core ? platform().core->overall() : 0, has_cache ? cache : 0,
          has_cache ? static_cast<double>(platform().node.cache) : 0};
}

void restart_clock() {
  const IdleCall call;
  const EmulatorScope scope;  // whose end starts the burst
  detail::measuring = settings().compute == ComputeMode::Measure;
  detail::update_duties();
}

void compute(double work) {
  const EmulatorScope scope;
  charge({work / relative_speed()});
}

void compute_as_measured(double work, double traffic) {
  const EmulatorScope scope;
  charge({work / relative_speed(), traffic, 1, Work::Kind::Timed});
}

// SimGrid's platforms give each host a flop rate. Ours have that of a large dgemm.
void compute_flops(double flops) {
  unit_rate ? compute(flops / *unit_rate) : emu_interface.inject_flops(flops);
}

void say(const char* message) {
  const EmulatorScope scope;
  static std::string& last = *new std::string;
  if (last != message) doubt(last = message);
}

void stop(int status, const char* message) {
  const EmulatorScope scope;
  fail(status, message);
}

}  // namespace

void prepare_replay(Settings& settings, std::optional<double> unit_flop_rate) {
  unit_rate = unit_flop_rate;
  if (!settings.record.empty()) lead_calls_to_recorder();
  if (!dlsym(RTLD_DEFAULT, "emu_is_replay")) {
    dlerror();  // the failure is not the program's to find
    return;
  }
  if (!settings.record.empty())
    throw InputError("a replay cannot be recorded. Drop --record: the trace that it reads is the recording.");
  settings.compute = ComputeMode::Ignore;
  if (job().meter) job().meter->give_up("a recording does not say how many cores worked between its calls");
  start_replaying_sites(settings.ranks);
}

EMU_EXPORT const struct emu_replay_calls emu_replay_calls = {
    .is_rank = []() -> int { return in_application(); },
    .record_folder = [] { return unfinished_recording().c_str(); },
    .platform_name = [] { return platform().name.c_str(); },
    .relative_speed = relative_speed,
    .stop_clock = stop_clock,
    .restart_clock = restart_clock,
    .call_site = call_site,
    .place_of_call = place_of_call,
    .number_site = number_site,
    .go_to_site = go_to_replayed_site,
    .name_place = name_place,
    .seat = seat,
    .compute = compute,
    .compute_as_measured = compute_as_measured,
    .compute_flops = compute_flops,
    .sleep = [](double seconds) { sleep_for(seconds); },
    .notice = say,
    .fail = stop,
    .interrupt = [](int status, const char* message) { interrupt_run(status, message); },
};

}  // namespace emu::shim
