#include "preload/observers/sites/call_places.h"

#include <algorithm>
#include <cerrno>

#include "launcher/mpi_libraries.h"
#include "libemu/engine/context.h"
#include "libemu/engine/stacks.h"
#include "preload/core/run.h"

namespace emu::shim {
namespace {

SavedContext left_by_observer = nullptr;

const CodeLocation& caller_at(const void* return_address) {
  return locate(static_cast<const std::byte*>(return_address) - 1);
}

bool is_in_recorder(const CodeLocation& frame) { return frame.file.starts_with(kRecorderPrefix); }

bool is_programs(const CodeLocation* frame) { return !frame->in_runtime && !is_in_recorder(*frame); }

}  // namespace

void detail::run_on_observers_stack(void* argument, void (*step)(void*)) {
  // Never run: steps are taken below it.
  static SavedContext own = make_context((*new Stacks(1, std::size_t{1} << 20))[0], nullptr, nullptr);
  struct Task {
    void* argument;
    void (*step)(void*);
  } task{argument, step};
  const auto run = [](void* erased) {
    const int saved_errno = errno;
    const Task& task = *static_cast<Task*>(erased);
    task.step(task.argument);
    errno = saved_errno;
    return left_by_observer;
  };
  emu_switch_context(&task, run, &left_by_observer, &own);
}

const CodeLocation& detail::programs_caller(const void* return_address) {
  const CodeLocation& caller = caller_at(return_address);
  if (is_programs(&caller)) return caller;
  const auto& frames = site_of(call_stack_of(left_by_observer, current_stack())).frames;
  const auto own = std::ranges::find_if(frames, is_programs);
  return own == frames.end() ? *frames.front() : **own;
}

PlacedCall detail::placed(const mpi::Call& call, const void* return_address) {
  if (replays_sites()) return replayed_call(call);
  const bool is_recorders = call.kind == mpi::Call::Kind::Local && !call.has(mpi::Call::Window) &&
                            is_in_recorder(caller_at(return_address));
  return {&call, is_recorders ? nullptr : &programs_caller(return_address)};
}

trace::NamedSite name_site(std::string_view call, const CodeLocation& place, SourceLines& lines) {
  if (replays_sites()) return name_replayed_site(call, place);
  const SourceLine source = lines.find(place);
  return {std::string(call), place.function, source.file, source.line, place.file, place.offset};
}

}  // namespace emu::shim
