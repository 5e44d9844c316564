#include "preload/observers/sites/call_places.h"

#include <cerrno>

#include "libemu/engine/context.h"
#include "libemu/engine/stacks.h"
#include "preload/core/run.h"

namespace emu::shim {
namespace {

SavedContext left_by_observer = nullptr;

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

const CodeLocation* detail::direct_caller(const void* return_address) {
  const CodeLocation& caller = locate(static_cast<const std::byte*>(return_address) - 1);
  return caller.in_runtime ? nullptr : &caller;
}

const CodeLocation& detail::caller_beyond_bindings() {
  return *site_of(call_stack_of(left_by_observer, current_stack())).frames.front();
}

trace::NamedSite name_site(std::string_view call, const CodeLocation& place, SourceLines& lines) {
  const SourceLine source = lines.find(place);
  return {std::string(call), place.function, source.file, source.line, place.file, place.offset};
}

}  // namespace emu::shim
