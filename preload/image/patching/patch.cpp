// A call within an executable does not pass through the dynamic linker, so it can only be caught by changing
// the callee: its first five bytes become a jump. Such a jump reaches 2 GB and the shim is farther away, so
// it leads to a relay in a page nearby, which jumps to any address.
//
//     function:    jmp relay                 relay:       jmp *replacement
//     rest:        ...                       trampoline:  the displaced instructions
//                                                         jmp rest
//
// The trampoline stands in for the original. Its instructions have moved, so those that name an address by
// its distance are adjusted. Nothing can be done for a branch into the overwritten bytes, so we look for one
// first.
#include "preload/image/patching/patch.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/pages.h"
#include "preload/image/patching/decoder.h"

namespace emu::shim {
namespace {

using Address = std::uintptr_t;

constexpr std::size_t kJumpSize = 5;
constexpr std::size_t kStubSize = 128;  // a relay and the longest trampoline
constexpr std::uint8_t kCall = 0xe8, kJump = 0xe9, kShortJump = 0xeb;
constexpr std::uint8_t kEndbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};

Address start_of(const Function& function) { return reinterpret_cast<Address>(function.code); }

[[noreturn]] void decline(const Function& function, std::string_view reason) {
  throw InputError(format("cannot patch {}: {}", function.name, reason));
}

// Machine code that is meant for a given address.
class Code {
 public:
  Code(const Function& patched, Address origin) : patched_(patched), origin_(origin) {}

  Address here() const { return origin_ + bytes_.size(); }

  void append(const void* data, std::size_t size) { bytes_.append(static_cast<const char*>(data), size); }
  void append(std::initializer_list<std::uint8_t> data) { append(data.begin(), data.size()); }

  // Distances count from the end of the instruction, of which `trailing` bytes are still to come.
  void append_distance(Address target, std::size_t trailing = 0) {
    const auto distance = static_cast<std::int64_t>(target - (here() + sizeof(std::int32_t) + trailing));
    const auto narrow = static_cast<std::int32_t>(distance);
    if (narrow != distance) decline(patched_, "its first instructions use an address that is too far away");
    append(&narrow, sizeof narrow);
  }

  void append_branch(std::initializer_list<std::uint8_t> opcode, Address target) {
    append(opcode);
    append_distance(target);
  }

  void install() const {
    const Address first_page = origin_ & ~(kPageBytes - 1);
    const auto protect = [&](int protection) {
      if (mprotect(reinterpret_cast<void*>(first_page), here() - first_page, protection) != 0)
        decline(patched_, format("the system forbids changing code ({})", std::strerror(errno)));
    };
    protect(PROT_READ | PROT_WRITE | PROT_EXEC);
    std::memcpy(reinterpret_cast<void*>(origin_), bytes_.data(), bytes_.size());
    protect(PROT_READ | PROT_EXEC);
  }

 private:
  const Function& patched_;
  Address origin_;
  std::string bytes_;
};

// Looks below the function first: the heap grows into the addresses above the executable. Below a library,
// all may be taken.
Address allocate_stub(const Function& function) {
  constexpr Address kReach = Address{1} << 30, kStep = Address{1} << 16;
  static Address next = 0;
  const Address code = start_of(function);
  const auto in_reach = [&](Address place) { return place - code + kReach < 2 * kReach; };
  if (next % kPageBytes != 0 && in_reach(next)) return (next += kStubSize) - kStubSize;
  for (const Address step : {-kStep, kStep}) {
    for (Address page = code & ~(kStep - 1); page >= kStep && in_reach(page); page += step) {
      void* wanted = reinterpret_cast<void*>(page);
      if (mmap(wanted, kPageBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) ==
          wanted) {
        next = page + kStubSize;
        return page;
      }
    }
  }
  decline(function, "no address is free within a jump's reach");
}

// Where the jump goes. An endbr64 stays, since indirect calls must land on one.
Address choose_site(Decoder& decoder, const Function& function) {
  const Address start = start_of(function);
  if (function.size == 0) decline(function, "the symbol table does not give its size");
  const bool marked =
      function.size > sizeof kEndbr64 && std::memcmp(function.code, kEndbr64, sizeof kEndbr64) == 0;
  const Address site = start + (marked ? sizeof kEndbr64 : 0);
  if (site + kJumpSize > start + function.room)
    decline(function, "it is shorter than a jump, and another function follows");
  for (Address at = start + function.size; at < site + kJumpSize;) {
    const cs_insn* padding = decoder.decode(at, start + function.room);
    if (!padding || (padding->id != X86_INS_NOP && padding->id != X86_INS_INT3))
      decline(function, "it is shorter than a jump, and what follows is not padding");
    at += padding->size;
  }
  return site;
}

void check_branches(Decoder& decoder, const Function& function, Address overwritten_end) {
  const Address start = start_of(function), end = start + function.size;
  // After an instruction that the decoder lacks (some of AVX-512), any byte may be the start of the next.
  bool in_step = true;
  for (Address at = start; at < end;) {
    const cs_insn* instruction = decoder.decode(at, end);
    in_step = in_step && instruction;
    if (instruction) {
      const Address target = decoder.branch_target(*instruction).value_or(0);
      const bool recursion = instruction->id == X86_INS_CALL && target == start;
      if (target >= start && target < overwritten_end && !recursion)
        decline(function, format("the branch at offset {} leads back into its first bytes", at - start));
    }
    at += in_step ? instruction->size : 1;
  }
}

void move_branch(const Function& function, const cs_insn& branch, Address target, Code& code) {
  const std::uint8_t* opcode = branch.detail->x86.opcode;
  const auto conditional = [&](std::uint8_t condition) {
    code.append_branch({0x0f, static_cast<std::uint8_t>(0x80 | (condition & 0x0f))}, target);
  };
  if (opcode[0] == kCall) return code.append_branch({kCall}, target);
  if (opcode[0] == kJump || opcode[0] == kShortJump) return code.append_branch({kJump}, target);
  if ((opcode[0] & 0xf0) == 0x70) return conditional(opcode[0]);
  if (opcode[0] == 0x0f && (opcode[1] & 0xf0) == 0x80) return conditional(opcode[1]);
  decline(function, format("it starts with `{}`, which cannot be moved", branch.mnemonic));
}

void move_instruction(const Function& function, const cs_insn& instruction, Code& code) {
  const cs_x86& x86 = instruction.detail->x86;
  for (int i = 0; i < x86.op_count; ++i) {
    if (x86.operands[i].type != X86_OP_MEM || x86.operands[i].mem.base != X86_REG_RIP) continue;
    const auto distance = static_cast<std::int32_t>(x86.operands[i].mem.disp);
    const std::size_t before = x86.encoding.disp_offset, after = before + sizeof distance;
    if (after > instruction.size || std::memcmp(instruction.bytes + before, &distance, sizeof distance) != 0)
      decline(function, format("the operand of its `{}` cannot be located", instruction.mnemonic));
    code.append(instruction.bytes, before);
    code.append_distance(instruction.address + instruction.size + distance, instruction.size - after);
    code.append(instruction.bytes + after, instruction.size - after);
    return;
  }
  code.append(instruction.bytes, instruction.size);
}

void append_trampoline(Decoder& decoder, const Function& function, Address site, Code& code) {
  const Address end = start_of(function) + function.size;
  code.append(kEndbr64, sizeof kEndbr64);
  Address at = site;
  while (at < site + kJumpSize && at < end) {
    const cs_insn* instruction = decoder.decode(at, end);
    if (!instruction) decline(function, "it starts with an unknown instruction");
    if (const std::optional<Address> target = decoder.branch_target(*instruction))
      move_branch(function, *instruction, *target, code);
    else
      move_instruction(function, *instruction, code);
    at += instruction->size;
  }
  code.append_branch({kJump}, at);
}

void* patch(const Function& function, const void* replacement, bool keep_original) {
  Decoder decoder;
  const Address site = choose_site(decoder, function);
  const Address relay = allocate_stub(function);

  Code stub(function, relay);
  stub.append({0xff, 0x25, 0, 0, 0, 0});  // jmp *0(%rip)
  stub.append(static_cast<const void*>(&replacement), sizeof replacement);
  const Address trampoline = stub.here();
  if (keep_original) {
    check_branches(decoder, function, site + kJumpSize);
    append_trampoline(decoder, function, site, stub);
  }
  EMU_ASSERT(stub.here() <= relay + kStubSize);
  stub.install();

  Code jump(function, site);
  jump.append_branch({kJump}, relay);
  jump.install();
  return reinterpret_cast<void*>(trampoline);
}

}  // namespace

void redirect(const Function& function, const void* replacement) { patch(function, replacement, false); }

void* wrap(const Function& function, const void* replacement) { return patch(function, replacement, true); }

// Needs no decoder: five bytes that name exactly this callee do not occur by chance.
bool calls(const Function& caller, const Function& callee) {
  for (std::size_t i = 0; i + kJumpSize <= caller.size; ++i) {
    const auto opcode = static_cast<std::uint8_t>(caller.code[i]);
    if (opcode != kCall && opcode != kJump) continue;
    std::int32_t distance;
    std::memcpy(&distance, caller.code + i + 1, sizeof distance);
    if (start_of(caller) + i + kJumpSize + distance == start_of(callee)) return true;
  }
  return false;
}

}  // namespace emu::shim
