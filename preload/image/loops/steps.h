// Runs the program's code one instruction at a time, and says what each touches.
//
// The processor's own single steps take microseconds each. So an instruction is copied, and the copy runs
// with the program's registers loaded. Only jumps, calls and returns are imitated.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace emu::shim {

using MachineWord = std::uint64_t;

// In the order of their encoding.
enum Register : std::int8_t { kNoRegister = -1, kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi };

// The wider vector registers are not here: no call preserves them, and no step may use them.
struct Machine {
  std::array<MachineWord, 16> registers;
  MachineWord flags;
  MachineWord next_instruction;
  std::array<std::array<MachineWord, 2>, 16> vectors;
};

struct Touch {
  MachineWord address = 0;
  std::uint8_t size = 0;
  bool only_stores = false;
  bool is_thread_local = false;
};

class Step {
 public:
  // Null if that instruction cannot be followed.
  static const Step* at(const Machine& machine);

  // A size of 0 stands for none.
  std::array<Touch, 3> touches(const Machine& machine) const;
  void take(Machine& machine) const;

  // A bit for each register.
  std::uint16_t may_read = 0;
  std::uint16_t overwrites = 0;
  bool is_system_call = false;

 private:
  enum class Kind : char { Unknown, Plain, Jump, Branch, Call, Return };

  struct Operand {
    std::int64_t displacement = 0;
    Register base = kNoRegister;
    Register index = kNoRegister;
    std::uint8_t scale = 1;
    std::uint8_t size = 0;
    bool is_relative = false;
    bool is_thread_local = false;
    bool only_stores = false;
  };

  MachineWord address_of(const Operand& operand, const Machine& machine) const;
  MachineWord target(const Machine& machine) const;

  std::array<std::uint8_t, 15> bytes_{};
  std::uint8_t length_ = 0;
  Kind kind_ = Kind::Unknown;
  std::uint8_t condition_ = 0;
  Register stand_in_ = kNoRegister;  // in the copy, for the instruction pointer
  Register target_register_ = kNoRegister;
  std::int64_t distance_ = 0;
  std::array<Operand, 3> operands_;
  const void* copy_ = nullptr;

  friend class StepReader;
};

// Goes on at full speed.
[[noreturn]] void leave_steps(const Machine& machine);

}  // namespace emu::shim
