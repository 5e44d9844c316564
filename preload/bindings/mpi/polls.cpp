#include "preload/bindings/mpi/polls.h"

#include "preload/core/run.h"
#include "preload/image/stacks/call_stack.h"

namespace emu::shim {
namespace {

bool loops_are_trusted = false;

}  // namespace

void after_fruitless_poll() {
  loops_are_trusted ? job().after_trusted_poll(reinterpret_cast<std::uintptr_t>(&current_call_stack()))
                    : job().after_fruitless_poll();
}

void trust_polling_loops() { loops_are_trusted = true; }

}  // namespace emu::shim
