#include "preload/image/loops/steps.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <span>
#include <vector>

#include "libemu/base/pages.h"
#include "preload/image/patching/decoder.h"

extern "C" {
[[gnu::visibility("hidden")]] void emu_run_step(const emu::shim::Machine* machine, const void* code);
[[gnu::visibility("hidden")]] extern const std::byte emu_step_done[];
}

namespace emu::shim {
namespace {

static_assert(offsetof(Machine, flags) == 128 && offsetof(Machine, vectors) == 144);

// If the code ends in a jump to emu_step_done, the call returns, with the machine brought up to date.
asm(R"(
  .pushsection .bss
  .p2align 3
emu_step_stack: .zero 8
emu_step_code: .zero 8
emu_step_machine: .zero 8
emu_step_rdi: .zero 8
  .popsection
  .pushsection .text
  .macro emu_step_registers move
    \move rax, 0; \move rcx, 8; \move rdx, 16; \move rbx, 24; \move rsp, 32; \move rbp, 40; \move rsi, 48
    .irp n, 8, 9, 10, 11, 12, 13, 14, 15; \move r\n, (8 * \n); .endr
  .endm
  .macro emu_step_load name, offset; mov \offset(%rdi), %\name; .endm
  .macro emu_step_store name, offset; mov %\name, \offset(%rdi); .endm
emu_run_step:
  .irp name, rbx, rbp, r12, r13, r14, r15; push %\name; .endr
  mov %rsp, emu_step_stack(%rip)
  mov %rsi, emu_step_code(%rip)
  mov %rdi, emu_step_machine(%rip)
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; movups (144 + 16 * \n)(%rdi), %xmm\n; .endr
  push 128(%rdi)
  popf
  emu_step_registers emu_step_load
  mov 56(%rdi), %rdi
  notrack jmp *emu_step_code(%rip)
emu_step_done:
  endbr64
  mov %rdi, emu_step_rdi(%rip)
  mov emu_step_machine(%rip), %rdi
  emu_step_registers emu_step_store
  mov emu_step_stack(%rip), %rsp
  pushf
  pop 128(%rdi)
  push emu_step_rdi(%rip)
  pop 56(%rdi)
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; movups %xmm\n, (144 + 16 * \n)(%rdi); .endr
  .irp name, r15, r14, r13, r12, rbp, rbx; pop %\name; .endr
  ret
  .popsection
)");

constexpr x86_reg kNamesOfRegisters[16][5] = {{X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
                                              {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
                                              {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
                                              {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
                                              {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
                                              {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
                                              {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
                                              {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
                                              {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
                                              {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
                                              {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B},
                                              {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B},
                                              {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B},
                                              {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B},
                                              {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B},
                                              {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B}};

// They replace their first operand without reading it.
constexpr x86_insn kMoves[] = {
    X86_INS_MOV,     X86_INS_MOVABS,  X86_INS_MOVZX,  X86_INS_MOVSX,  X86_INS_MOVSXD,   X86_INS_LEA,
    X86_INS_POP,     X86_INS_MOVQ,    X86_INS_MOVD,   X86_INS_MOVSD,  X86_INS_MOVSS,    X86_INS_MOVAPS,
    X86_INS_MOVUPS,  X86_INS_MOVAPD,  X86_INS_MOVUPD, X86_INS_VMOVQ,  X86_INS_VMOVSD,   X86_INS_VMOVSS,
    X86_INS_VMOVAPS, X86_INS_VMOVUPS, X86_INS_MOVDQA, X86_INS_MOVDQU, X86_INS_CVTTSD2SI};

// They read what is neither memory nor a register, or touch memory that their operands do not describe.
constexpr std::string_view kUnfollowed[] = {
    "rd",       "wr",     "cpuid", "xsave", "xrstor", "fxsave",  "fxrstor",  "fnsave", "frstor",
    "fnstenv",  "fldenv", "enter", "pushf", "popf",   "std",     "xlat",     "xbegin", "maskmov",
    "vmaskmov", "rep",    "ud",    "hlt",   "int",    "ldmxcsr", "vldmxcsr", "fldcw",  "loop",
    "jrcxz",    "jecxz",  "ljmp",  "lcall", "retf",   "iret"};

Register register_of(unsigned name) {
  for (int number = 0; name != X86_REG_INVALID && number < 16; ++number)
    if (std::ranges::count(kNamesOfRegisters[number], name) != 0) return static_cast<Register>(number);
  return kNoRegister;
}

std::uint16_t bit_of(unsigned name) {
  const Register number = register_of(name);
  return number == kNoRegister ? 0 : 1U << static_cast<unsigned>(number);
}

// The low bit negates the condition, as in the encoding.
bool holds(std::uint8_t condition, MachineWord flags) {
  const auto flag = [&](int bit) { return (flags >> bit & 1) != 0; };
  const bool carry = flag(0), parity = flag(2), zero = flag(6), sign = flag(7), overflow = flag(11);
  const bool less = sign != overflow;
  const std::array outcomes{overflow, carry, zero, carry || zero, sign, parity, less, less || zero};
  return outcomes[condition >> 1] != ((condition & 1) != 0);
}

MachineWord& word_at(MachineWord address) { return *reinterpret_cast<MachineWord*>(address); }

// Null if the system gives no memory for code.
const void* make_copy(std::span<const std::uint8_t> instruction) {
  constexpr std::size_t kCopyBytes = 32;
  constexpr std::uint8_t kJumpThroughNextWord[] = {0xff, 0x25, 0, 0, 0, 0};
  static std::uint8_t* page = nullptr;
  static std::size_t used = kPageBytes;
  if (used == kPageBytes) {
    void* fresh = mmap(nullptr, kPageBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fresh == MAP_FAILED) return nullptr;
    page = static_cast<std::uint8_t*>(fresh);
    used = 0;
  }
  if (mprotect(page, kPageBytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return nullptr;
  std::uint8_t* copy = page + std::exchange(used, used + kCopyBytes);
  const void* done = emu_step_done;
  std::memcpy(std::ranges::copy(kJumpThroughNextWord, std::ranges::copy(instruction, copy).out).out,
              static_cast<const void*>(&done), sizeof done);
  mprotect(page, kPageBytes, PROT_READ | PROT_EXEC);
  return copy;
}

}  // namespace

class StepReader {
 public:
  StepReader(const cs_insn& instruction, Step& step)
      : instruction_(instruction), x86_(instruction.detail->x86), step_(step) {}

  Step::Kind read() {
    using enum Step::Kind;
    const std::string_view name = instruction_.mnemonic;
    if (std::ranges::any_of(kUnfollowed, [&](std::string_view start) { return name.starts_with(start); }) &&
        instruction_.id != X86_INS_RET)
      return Unknown;
    if (!read_operands()) return Unknown;
    const std::uint8_t first = x86_.opcode[0], second = x86_.opcode[1];
    if ((first & 0xf0) == 0x70 || (first == 0x0f && (second & 0xf0) == 0x80)) {
      step_.condition_ = (first == 0x0f ? second : first) & 0x0f;
      return read_target(Branch);
    }
    switch (instruction_.id) {
      case X86_INS_JMP: return read_target(Jump);
      case X86_INS_CALL: use_stack(kRsp, -8); return read_target(Call);
      case X86_INS_RET: use_stack(kRsp, 0); return x86_.op_count == 0 ? Return : Unknown;
      case X86_INS_PUSH: use_stack(kRsp, -8); break;
      case X86_INS_POP: use_stack(kRsp, 0); break;
      case X86_INS_LEAVE: use_stack(kRbp, 0); break;
      case X86_INS_SYSCALL: step_.is_system_call = true; break;
      default: break;
    }
    return copy() ? Plain : Unknown;
  }

 private:
  bool read_operands() {
    const bool is_move = std::ranges::count(kMoves, instruction_.id) != 0;
    const cs_detail& detail = *instruction_.detail;
    for (const unsigned name : std::span(detail.regs_read, detail.regs_read_count))
      step_.may_read |= bit_of(name);
    for (const unsigned name : std::span(detail.regs_write, detail.regs_write_count))
      step_.may_read |= bit_of(name);
    for (int i = 0; i < x86_.op_count; ++i) {
      const cs_x86_op& operand = x86_.operands[i];
      const bool is_replaced = is_move && i == 0;
      if (operand.size > sizeof Machine::vectors[0]) return false;
      if (operand.type == X86_OP_REG) {
        if (operand.reg >= X86_REG_XMM16 && operand.reg <= X86_REG_XMM31) return false;
        if (operand.reg >= X86_REG_K0 && operand.reg <= X86_REG_K7) return false;
        (is_replaced && operand.size >= 4 ? step_.overwrites : step_.may_read) |= bit_of(operand.reg);
      }
      if (operand.type == X86_OP_MEM && !read_memory_operand(operand, is_replaced)) return false;
    }
    return true;
  }

  bool read_memory_operand(const cs_x86_op& operand, bool is_replaced) {
    const x86_op_mem& memory = operand.mem;
    step_.may_read |= bit_of(memory.base) | bit_of(memory.index);
    is_relative_ |= memory.base == X86_REG_RIP;
    distance_ = memory.disp;
    const std::string_view name = instruction_.mnemonic;
    if (instruction_.id == X86_INS_LEA || name.starts_with("nop") || name.starts_with("prefetch"))
      return true;
    const bool has_vector_index = memory.index != X86_REG_INVALID && register_of(memory.index) == kNoRegister;
    // A bit's number may reach beyond the operand.
    const bool names_bit = name.starts_with("bt") || name.starts_with("lock bt");
    if (x86_.addr_size != sizeof(MachineWord) || memory.segment == X86_REG_GS || has_vector_index ||
        names_bit || operand.size == 0 || used_operands_ == 2)
      return false;
    step_.operands_[used_operands_++] = {.displacement = memory.disp,
                                         .base = register_of(memory.base),
                                         .index = register_of(memory.index),
                                         .scale = static_cast<std::uint8_t>(memory.scale),
                                         .size = operand.size,
                                         .is_relative = memory.base == X86_REG_RIP,
                                         .is_thread_local = memory.segment == X86_REG_FS,
                                         .only_stores = is_replaced};
    return true;
  }

  void use_stack(Register pointer, std::int64_t offset) {
    step_.operands_.back() = {.displacement = offset, .base = pointer, .size = 8, .only_stores = offset < 0};
  }

  Step::Kind read_target(Step::Kind kind) {
    const cs_x86_op& target = x86_.operands[0];
    if (target.type == X86_OP_IMM)
      step_.distance_ = target.imm - static_cast<std::int64_t>(instruction_.address);
    if (target.type == X86_OP_REG) step_.target_register_ = register_of(target.reg);
    return kind;
  }

  // The copy lies far from the original, so it gets an unused register in place of the instruction pointer.
  bool copy() {
    std::array<std::uint8_t, 15> bytes = step_.bytes_;
    if (is_relative_) {
      constexpr std::uint8_t kRelative = 0x05, kModeAndBase = 0xc7, kLongDisplacement = 0x80;
      const std::size_t place = x86_.encoding.modrm_offset;
      const auto distance = static_cast<std::int32_t>(distance_);
      const bool has_high_base = (x86_.rex & 1) != 0 || (bytes[0] == 0xc4 && (bytes[1] & 0x20) == 0);
      if (has_high_base || bytes[0] == 0x62 || place + 1 + sizeof distance > step_.length_ ||
          (bytes[place] & kModeAndBase) != kRelative ||
          std::memcmp(&bytes[place + 1], &distance, sizeof distance) != 0)
        return false;
      for (const Register spare : {kRbx, kRdi, kRsi})
        if (((step_.may_read | step_.overwrites) >> spare & 1) == 0) step_.stand_in_ = spare;
      if (step_.stand_in_ == kNoRegister) return false;
      bytes[place] = (bytes[place] & ~kModeAndBase) | kLongDisplacement | step_.stand_in_;
    }
    step_.copy_ = make_copy({bytes.data(), step_.length_});
    return step_.copy_ != nullptr;
  }

  const cs_insn& instruction_;
  const cs_x86& x86_;
  Step& step_;
  std::size_t used_operands_ = 0;
  bool is_relative_ = false;
  std::int64_t distance_ = 0;
};

// A step is known by its bytes, since each rank may have its own copy of the code, and code can be replaced.
const Step* Step::at(const Machine& machine) {
  static auto& by_place_in_page = *new std::array<std::vector<const Step*>, kPageBytes>;
  static Decoder& decoder = *new Decoder;
  const MachineWord address = machine.next_instruction;
  const auto* code = reinterpret_cast<const std::uint8_t*>(address);
  std::vector<const Step*>& known = by_place_in_page[address % kPageBytes];
  for (const Step* step : known) {
    // Byte by byte: the code may end with a shorter instruction.
    std::size_t same = 0;
    while (same < step->length_ && step->bytes_[same] == code[same]) ++same;
    if (same == step->length_) return step->kind_ == Kind::Unknown ? nullptr : step;
  }
  const cs_insn* instruction = decoder.decode(address, address + sizeof bytes_);
  if (!instruction) return nullptr;
  auto* step = new Step;
  step->length_ = instruction->size;
  std::copy_n(code, step->length_, step->bytes_.begin());
  step->kind_ = StepReader(*instruction, *step).read();
  known.push_back(step);
  return step->kind_ == Kind::Unknown ? nullptr : step;
}

MachineWord Step::address_of(const Operand& operand, const Machine& machine) const {
  MachineWord address = operand.displacement;
  if (operand.is_relative) address += machine.next_instruction + length_;
  if (operand.is_thread_local) address += reinterpret_cast<MachineWord>(__builtin_thread_pointer());
  if (operand.base != kNoRegister) address += machine.registers[operand.base];
  if (operand.index != kNoRegister) address += machine.registers[operand.index] * operand.scale;
  return address;
}

std::array<Touch, 3> Step::touches(const Machine& machine) const {
  std::array<Touch, 3> all;
  for (std::size_t i = 0; i < all.size(); ++i)
    if (const Operand& operand = operands_[i]; operand.size != 0)
      all[i] = {address_of(operand, machine), operand.size, operand.only_stores, operand.is_thread_local};
  return all;
}

MachineWord Step::target(const Machine& machine) const {
  if (target_register_ != kNoRegister) return machine.registers[target_register_];
  if (operands_[0].size != 0) return word_at(address_of(operands_[0], machine));
  return machine.next_instruction + distance_;
}

void Step::take(Machine& machine) const {
  MachineWord next = machine.next_instruction + length_;
  MachineWord& stack = machine.registers[kRsp];
  if (kind_ == Kind::Plain) {
    const MachineWord kept = stand_in_ == kNoRegister ? 0 : std::exchange(machine.registers[stand_in_], next);
    emu_run_step(&machine, copy_);
    if (stand_in_ != kNoRegister) machine.registers[stand_in_] = kept;
  } else if (kind_ == Kind::Return) {
    next = word_at(std::exchange(stack, stack + sizeof stack));
  } else if (kind_ != Kind::Branch || holds(condition_, machine.flags)) {
    const MachineWord after = std::exchange(next, target(machine));
    if (kind_ == Kind::Call) word_at(stack -= sizeof stack) = after;
  }
  machine.next_instruction = next;
}

void leave_steps(const Machine& machine) {
  emu_run_step(&machine, reinterpret_cast<const void*>(machine.next_instruction));
  __builtin_unreachable();
}

}  // namespace emu::shim
