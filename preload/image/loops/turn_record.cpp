#include "preload/image/loops/turn_record.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "libemu/base/error.h"
#include "preload/core/run.h"
#include "preload/image/loaded_objects.h"
#include "preload/image/privatization/privatization.h"

namespace emu::shim {
namespace {

constexpr std::size_t kFewestSlots = 64;
constexpr unsigned kPreservedRegisters = 0xf038;  // rbx, rsp, rbp and r12 to r15

bool lies_in(std::span<const std::byte> memory, MachineWord address) {
  return address - reinterpret_cast<MachineWord>(memory.data()) < memory.size();
}

// The loader allocates before any code of ours runs, so only the kernel knows where the break started.
MachineWord find_heap_start() {
  constexpr int kStartBrkField = 47;
  std::array<char, 2048> text{};
  const int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
  if (file < 0) return UINT64_MAX;
  EMU_ASSERT(read(file, text.data(), text.size() - 1) > 0);
  close(file);
  const char* field = std::strrchr(text.data(), ')');  // ends the second, which may hold spaces
  for (int number = 2; number < kStartBrkField; ++number) field = std::strchr(field, ' ') + 1;
  return std::strtoul(field, nullptr, 10);
}

bool is_heap_or_variable(MachineWord address) {
  static const MachineWord heap_start = find_heap_start();
  if (address >= heap_start && address < reinterpret_cast<MachineWord>(sbrk(0))) return true;
  if (const mpi::Threads* threads = current_actor().threads)
    for (const mpi::Actor* actor : threads->actors)
      if (lies_in(actor->stack, address)) return true;
  return object_at(original_address(reinterpret_cast<const void*>(address))) != nullptr;
}

}  // namespace

void TurnRecord::begin(const Machine& machine, std::span<const std::byte> stack) {
  registers_ = machine.registers;
  const auto* innermost = reinterpret_cast<const std::byte*>(registers_[kRsp]);
  const std::ptrdiff_t depth = lies_in(stack, registers_[kRsp]) ? stack.data() + stack.size() - innermost : 0;
  frames_.assign(innermost, innermost + std::min<std::ptrdiff_t>(depth, 512));
  place_ = machine.next_instruction;
  read_registers_ = dead_registers_ = 0;
  asks_system_ = false;
  cells_.clear();
  cell_by_hash_.assign(kFewestSlots, 0);
}

void TurnRecord::add(const Step& step, const Machine& machine) {
  read_registers_ |= step.may_read;
  dead_registers_ |= step.overwrites & ~read_registers_;
  asks_system_ |= step.is_system_call;
  for (const Touch& touch : step.touches(machine))
    if (touch.size != 0) add(touch);
}

void TurnRecord::add(const Touch& touch) {
  const auto slot_of = [this](const Touch& wanted) -> std::uint32_t& {
    for (std::size_t slot = wanted.address * 0x9e3779b97f4a7c15 >> 32;; ++slot) {
      std::uint32_t& number = cell_by_hash_[slot & (cell_by_hash_.size() - 1)];
      if (number == 0) return number;
      const Touch& known = cells_[number - 1].first_touch;
      if (known.address == wanted.address && known.size == wanted.size) return number;
    }
  };
  std::uint32_t& number = slot_of(touch);
  if (number != 0) return;
  Cell& cell = cells_.emplace_back(Cell{touch});
  const MachineWord depth = touch.address - registers_[kRsp];
  const void* first = depth < frames_.size() && depth + touch.size <= frames_.size()
                          ? &frames_[depth]
                          : reinterpret_cast<const void*>(touch.address);
  std::memcpy(cell.contents.data(), first, touch.size);
  number = cells_.size();
  if (2 * cells_.size() <= cell_by_hash_.size()) return;
  cell_by_hash_.assign(2 * cell_by_hash_.size(), 0);
  for (std::size_t i = 0; i < cells_.size(); ++i) slot_of(cells_[i].first_touch) = i + 1;
}

bool TurnRecord::is_back(const Machine& machine, bool reads_clock, std::span<const std::byte> reading,
                         std::span<const std::byte> stack) const {
  if (machine.next_instruction != place_) return false;
  const unsigned compared = kPreservedRegisters & ~(reads_clock ? dead_registers_ & ~(1U << kRsp) : 0U);
  for (std::size_t i = 0; i < registers_.size(); ++i)
    if ((compared >> i & 1) != 0 && machine.registers[i] != registers_[i]) return false;
  return std::ranges::all_of(cells_, [&](const Cell& cell) {
    const auto [address, size, only_stores, is_thread_local] = cell.first_touch;
    const bool is_dead = (lies_in(stack, address) && address < registers_[kRsp]) ||
                         (reads_clock && (only_stores || lies_in(reading, address)));
    return is_dead || std::memcmp(cell.contents.data(), reinterpret_cast<const void*>(address), size) == 0;
  });
}

bool TurnRecord::reads_outside(std::span<const std::byte> stack) const {
  return asks_system_ || !std::ranges::all_of(cells_, [&](const Cell& cell) {
           const Touch& touch = cell.first_touch;
           return lies_in(stack, touch.address) || touch.is_thread_local ||
                  is_heap_or_variable(touch.address);
         });
}

}  // namespace emu::shim
