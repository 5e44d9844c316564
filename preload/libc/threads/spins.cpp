#include "preload/libc/threads/spins.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <string_view>

#include "libemu/engine/context.h"
#include "preload/core/run.h"
#include "preload/image/loops/steps.h"
#include "preload/libc/resources/shared_memory.h"
#include "preload/libc/threads/callers.h"

namespace emu::shim {
namespace {

constexpr std::size_t kMostCells = 96;
constexpr MachineWord kRedZone = 128;

Machine machine_at(const mcontext_t& context) {
  constexpr std::array kOrder = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                 REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  Machine machine{};
  for (std::size_t i = 0; i < kOrder.size(); ++i) machine.registers[i] = context.gregs[kOrder[i]];
  machine.flags = context.gregs[REG_EFL];
  machine.next_instruction = context.gregs[REG_RIP];
  std::memcpy(&machine.vectors, context.fpregs->_xmm, sizeof machine.vectors);
  return machine;
}

class TrialRun {
 public:
  TrialRun(const mcontext_t& context, int most_steps)
      : machine_(machine_at(context)), most_steps_(most_steps) {}

  // The steps use the program's stack, where the handler's frames lie. So they are taken from another one.
  Spin judge() {
    alignas(16) static std::byte stack[std::size_t{1} << 17];
    SavedContext own = make_context(stack, nullptr, nullptr);
    emu_switch_context(
        this, [](void* self) { return static_cast<TrialRun*>(self)->run_and_undo(); }, &caller_, &own);
    return std::move(spin_);
  }

 private:
  SavedContext run_and_undo() {
    auto* const live_end = reinterpret_cast<std::byte*>(machine_.registers[kRsp] - kRedZone);
    auto* const frames = static_cast<std::byte*>(caller_);
    // This object is among those frames.
    TrialRun trial = *this;
    const std::vector<std::byte> saved(frames, live_end);
    const Spin::Kind kind = trial.run();
    for (auto cell = trial.cells_.rbegin(); cell != trial.cells_.rend(); ++cell)
      if (cell->has_changed()) std::memcpy(cell->address, cell->contents.data(), cell->size);
    std::ranges::copy(saved, frames);

    spin_ = {kind, {.is_spin = true}};
    for (const MemoryCell& cell : trial.cells_)
      if (kind == Spin::Kind::Proved && !(is_on_stack(cell.address) && cell.address < live_end))
        spin_.watch.cells.emplace_back(cell.address, cell.size);
    spin_.reads_shared_memory = std::ranges::any_of(trial.cells_, is_shared_memory, &MemoryCell::address);
    return caller_;
  }

  Spin::Kind run() {
    const MachineWord start = machine_.next_instruction;
    std::vector<std::size_t> states;
    int last_new_cell = 0;
    // Other threads may be waiting for such a change, so the loop must not be stopped.
    bool changes_shared_memory = false;
    for (int taken = 0; taken < most_steps_ || taken < 2 * last_new_cell; ++taken) {
      if (is_shared_code(reinterpret_cast<const void*>(machine_.next_instruction))) return Spin::Kind::None;
      const Step* step = Step::at(machine_);
      if (!step || step->is_system_call || cells_.size() > kMostCells) return Spin::Kind::None;
      touched_.clear();
      for (const Touch& touch : step->touches(machine_)) {
        if (touch.size == 0) continue;
        const auto* address = reinterpret_cast<const std::byte*>(touch.address);
        const auto known = std::ranges::find_if(cells_, [&](const MemoryCell& cell) {
          return cell.address == address && cell.size == touch.size;
        });
        touched_.push_back(known - cells_.begin());
        if (known != cells_.end()) continue;
        cells_.emplace_back(address, touch.size);
        last_new_cell = taken;
      }
      step->take(machine_);
      for (const std::size_t index : touched_)
        changes_shared_memory |= !is_on_stack(cells_[index].address) && cells_[index].has_changed();
      if (machine_.next_instruction != start || changes_shared_memory) continue;
      const std::size_t state = digest_of_state();
      if (std::ranges::count(states, state) > 0) return Spin::Kind::Proved;
      states.push_back(state);
    }
    return Spin::Kind::Possible;
  }

  std::size_t digest_of_state() const {
    const auto digest_of = [](const void* data, std::size_t size) {
      return std::hash<std::string_view>()({static_cast<const char*>(data), size});
    };
    std::size_t digest = digest_of(&machine_, sizeof machine_);
    for (const MemoryCell& cell : cells_) digest = digest * 31 + digest_of(cell.address, cell.size);
    return digest;
  }

  static bool is_on_stack(const std::byte* address) {
    const std::span<const std::byte> stack = current_stack();
    return static_cast<std::size_t>(address - stack.data()) < stack.size();
  }

  Machine machine_;
  int most_steps_;
  std::vector<MemoryCell> cells_;     // in the order of their first touch
  std::vector<std::size_t> touched_;  // by the present step
  SavedContext caller_ = nullptr;
  Spin spin_;
};

}  // namespace

Spin look_for_spin(const mcontext_t& context, int most_steps) {
  // A program may switch to stacks of its own.
  const std::span<const std::byte> stack = current_stack();
  if (context.gregs[REG_RSP] - reinterpret_cast<MachineWord>(stack.data()) >= stack.size()) return {};
  return TrialRun(context, most_steps).judge();
}

}  // namespace emu::shim
