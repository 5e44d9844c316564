// Reads loaded machine code, one instruction at a time.
#pragma once

#include <capstone.h>

#include <cstdint>
#include <optional>

#include "libemu/base/error.h"

namespace emu::shim {

class Decoder {
 public:
  Decoder() {
    EMU_ASSERT(cs_open(CS_ARCH_X86, CS_MODE_64, &handle_) == CS_ERR_OK);
    cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    instruction_ = cs_malloc(handle_);
  }
  ~Decoder() {
    cs_free(instruction_, 1);
    cs_close(&handle_);
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  // Null if the bytes are no instruction that the library knows. The result holds until the next call.
  const cs_insn* decode(std::uintptr_t at, std::uintptr_t end) {
    const auto* code = reinterpret_cast<const std::uint8_t*>(at);
    std::size_t size = end - at;
    std::uint64_t address = at;
    return cs_disasm_iter(handle_, &code, &size, &address, instruction_) ? instruction_ : nullptr;
  }

  std::optional<std::uintptr_t> branch_target(const cs_insn& instruction) const {
    if (!cs_insn_group(handle_, &instruction, CS_GRP_BRANCH_RELATIVE)) return std::nullopt;
    return instruction.detail->x86.operands[0].imm;
  }

  bool calls_or_jumps(const cs_insn& instruction) const {
    return cs_insn_group(handle_, &instruction, CS_GRP_JUMP) || instruction.id == X86_INS_CALL;
  }

 private:
  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
};

}  // namespace emu::shim
