// What a turn of a loop has touched, and what it found there.
#pragma once

#include <span>
#include <vector>

#include "preload/image/loops/steps.h"

namespace emu::shim {

class TurnRecord {
 public:
  // A turn begins and ends where a call returns, so only the registers that calls preserve matter.
  void begin(const Machine& machine, std::span<const std::byte> stack);

  // Before the step is taken.
  void add(const Step& step, const Machine& machine);

  // Whether all is as it was at the beginning. Readings of a clock differ at every turn. So if the turn has
  // any, what it overwrote without having read it may differ, as may `reading`, which the last call wrote.
  bool is_back(const Machine& machine, bool reads_clock, std::span<const std::byte> reading,
               std::span<const std::byte> stack) const;

  // Whether it read anything that another rank might change, such as mapped memory or a file's status.
  bool reads_outside(std::span<const std::byte> stack) const;

 private:
  struct Cell {
    Touch first_touch;
    std::array<std::byte, 16> contents;
  };

  void add(const Touch& touch);

  std::array<MachineWord, 16> registers_{};
  // The innermost frames. A turn may reuse their place in pieces of other sizes before it builds them again.
  std::vector<std::byte> frames_;
  MachineWord place_ = 0;
  std::uint16_t read_registers_ = 0;
  std::uint16_t dead_registers_ = 0;
  bool asks_system_ = false;
  std::vector<Cell> cells_;
  std::vector<std::uint32_t> cell_by_hash_;  // its index plus one
};

}  // namespace emu::shim
