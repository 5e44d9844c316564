// An idle call that is to be followed returns to emu_follow and not to the program. That takes steps until
// the program calls into the shim again, and makes that call for real. If it is the idle call that the steps
// led to, the record goes on; anything else may have done anything, and the proof fails.
#include "preload/image/loops/idle_calls.h"

#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>
#include <vector>

#include "libemu/base/linux.h"
#include "libemu/engine/context.h"
#include "preload/core/interposing.h"
#include "preload/core/per_rank.h"
#include "preload/image/loops/plain_twins.h"
#include "preload/image/loops/steps.h"
#include "preload/image/loops/turn_record.h"

extern "C" {
[[gnu::visibility("hidden")]] extern std::byte emu_follow[];
[[gnu::visibility("hidden"), gnu::used]] emu::shim::Machine emu_followed;
[[gnu::visibility("hidden"), gnu::used]] alignas(16) std::byte emu_follow_stack[1 << 17];
[[gnu::visibility("hidden"), gnu::used, noreturn]] void emu_take_steps();
}

namespace emu::shim {
namespace {

// The program's frames grow into whatever lies below them, so the steps are taken from another stack.
asm(R"(
  .pushsection .text
emu_follow:
  mov %rax, emu_followed(%rip)
  mov %rdx, emu_followed + 16(%rip)
  mov %rbx, emu_followed + 24(%rip)
  mov %rsp, emu_followed + 32(%rip)
  mov %rbp, emu_followed + 40(%rip)
  .irp n, 12, 13, 14, 15; mov %r\n, emu_followed + 8 * \n(%rip); .endr
  movups %xmm0, emu_followed + 144(%rip)
  lea emu_follow_stack + (1 << 17)(%rip), %rsp
  call emu_take_steps
  .popsection
)");

constexpr MachineWord kUsualFlags = 0x202;
// A loop may wait for a file to appear.
constexpr MachineWord kQuestionsToSystem[] = {SYS_access, SYS_faccessat, SYS_faccessat2, SYS_stat,
                                              SYS_lstat,  SYS_fstat,     SYS_newfstatat, SYS_statx};

struct Proof {
  TurnRecord record;
  std::int64_t steps_left = 0;
  std::int64_t calls_left = 0;
  std::int64_t steps_in_turn = 0;
  std::uint32_t calls_in_turn = 0;
  std::uint32_t longest_turn = 0;  // after so many calls the record starts anew, further into the loop
  void** expected_slot = nullptr;  // null if any call will do
  void* expected_return = nullptr;
  std::span<const std::byte> reading;
  std::vector<MachineWord> ways;  // a checksum of the instructions before each call of the last turn

  bool expects(void** return_address) const {
    return !expected_slot || (return_address == expected_slot && *return_address == expected_return);
  }
};

PerRank<Proof> proofs;
auto& proofs_of_threads = *new std::unordered_map<const mpi::Actor*, Proof>;

Proof& current_proof() { return on_adopted_thread() ? proofs_of_threads[&current_actor()] : *proofs; }

// A signal handler of the program may make an idle call just before the steps begin.
bool is_following = false;

bool is_in_shim(MachineWord address) {
  return address >= reinterpret_cast<MachineWord>(__ehdr_start) &&
         address < reinterpret_cast<MachineWord>(__etext) && !is_in_plain_twin(address);
}

// In proportion to what the loop has cost so far.
void grant_effort(Proof& proof, const mpi::IdleLoop& idle) {
  constexpr std::int64_t kMostCallsCounted = 1 << 20;
  const std::int64_t calls = std::min(idle.calls(), kMostCallsCounted);
  proof.steps_left = 1024 + 4 * calls;
  proof.calls_left = 12 + calls / 64;
}

void begin_turn(Proof& proof, mpi::IdleLoop& idle, const Machine& machine, std::uint32_t longest) {
  proof.record.begin(machine, current_stack());
  proof.steps_in_turn = 0;
  proof.calls_in_turn = 0;
  proof.longest_turn = longest;
  idle.begin_turn();
}

// Followed steps are slow and take no simulated time, which a loop that times its own work would see.
bool times_its_work(const Proof& proof, const mpi::Turn& turn) {
  const std::int64_t most_for_call = turn.polls || turn.sleeps ? 4096 : 512;
  return turn.reads_clock && proof.steps_in_turn > most_for_call * proof.calls_in_turn;
}

// False if the attempt is over.
bool judge_turn(Proof& proof, mpi::Actor& actor, const Machine& machine) {
  mpi::IdleLoop& idle = actor.idle;
  if (!idle.is_in_proof()) {
    idle.begin_proof();
    grant_effort(proof, idle);
    begin_turn(proof, idle, machine, 1);
    return true;
  }
  ++proof.calls_in_turn;
  if (idle.turn().calls > 0 &&
      proof.record.is_back(machine, idle.turn().reads_clock, proof.reading, actor.stack)) {
    const Company company = company_of_rank ? company_of_rank() : Company::None;
    if (company == Company::Busy || times_its_work(proof, idle.turn())) return false;
    idle.proved_idle(actor.clock, proof.record.reads_outside(actor.stack), company == Company::Asleep);
    grant_effort(proof, idle);
    begin_turn(proof, idle, machine, proof.calls_in_turn);
  } else if (proof.calls_in_turn >= proof.longest_turn) {
    idle.stop_idling();
    begin_turn(proof, idle, machine, proof.longest_turn + 1 + proof.longest_turn / 4);
  }
  return --proof.calls_left > 0;
}

bool step_into_shim(Proof& proof, mpi::IdleLoop& idle, Machine& machine) {
  MachineWord way = 0;
  while (!is_in_shim(machine.next_instruction)) {
    machine.next_instruction = plain_twin_of(machine.next_instruction);
    way = way * 31 + machine.next_instruction;
    const Step* step = --proof.steps_left > 0 ? Step::at(machine) : nullptr;
    if (!step ||
        (step->is_system_call && std::ranges::count(kQuestionsToSystem, machine.registers[kRax]) == 0))
      return false;
    proof.record.add(*step, machine);
    step->take(machine);
    ++proof.steps_in_turn;
  }
  if (proof.ways.size() <= proof.calls_in_turn) proof.ways.resize(proof.calls_in_turn + 1);
  if (std::exchange(proof.ways[proof.calls_in_turn], way) != way) idle.cancel_skip();
  proof.expected_slot = reinterpret_cast<void**>(machine.registers[kRsp]);
  proof.expected_return = *proof.expected_slot;
  return true;
}

}  // namespace

void IdleCall::trust_from(void** return_address) {
  if (current_proof().expects(return_address))
    current_proof().expected_slot = nullptr;
  else
    current_actor().idle.give_up_proof();
}

void IdleCall::follow_from(void** return_address, std::span<const std::byte> reading) {
  mpi::Actor& actor = current_actor();
  if (is_following || (&actor != &current_process().main && !actor.threads)) return;
  Proof& proof = current_proof();
  if (actor.idle.is_in_proof() && !proof.expects(return_address)) return actor.idle.give_up_proof();
  if (is_in_shim(reinterpret_cast<MachineWord>(*return_address))) return;
  is_following = true;
  proof.reading = reading;
  emu_followed.next_instruction = reinterpret_cast<MachineWord>(std::exchange(*return_address, emu_follow));
}

}  // namespace emu::shim

void emu_take_steps() {
  using namespace emu::shim;
  detail::side = detail::Side::Emulator;
  emu_followed.flags = kUsualFlags;
  emu::mpi::Actor& actor = current_actor();
  Proof& proof = current_proof();
  // The steps run with the program's errno and its modes of arithmetic, and the judging with ours.
  const int programs_errno = errno;
  const bool goes_on = [&] {
    const EmulatorScope scope;
    return judge_turn(proof, actor, emu_followed);
  }();
  errno = programs_errno;
  if (!goes_on || !step_into_shim(proof, actor.idle, emu_followed)) actor.idle.give_up_proof();
  is_following = false;
  if (detail::measuring) detail::restart_burst();
  detail::side = detail::Side::Application;
  leave_steps(emu_followed);
}
