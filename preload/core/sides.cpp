#include "preload/core/sides.h"

namespace emu::shim {

__thread detail::Side detail::side = detail::Side::Outside;
__thread bool detail::on_rank_thread = false;
__thread bool detail::on_adopted_thread = false;
__thread bool detail::on_simulator_thread = false;
bool detail::threads_are_actors = false;
bool detail::ranks_meet = false;
bool detail::scopes_have_duties = false;
int detail::current_rank = -1;
std::atomic<int> detail::waiting_signals = 0;

// The same variable, for the conditions of a debugger's breakpoints. gdb would take an alias that the
// compiler made for a variable that was optimized out.
asm(".globl emurun_rank; .set emurun_rank, _ZN3emu4shim6detail12current_rankE");

}  // namespace emu::shim
