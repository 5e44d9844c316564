// Proves that a loop of the program only waits, so that its turns can be skipped.
//
// Now and then we follow the program, instruction by instruction, from one idle call to the next ones. If it
// comes back to the same place with the same registers, and all the memory that it touched on the way is as
// it was, it will do so again until an answer changes. A count, wherever it is kept, spoils that.
#pragma once

#include <cstddef>
#include <span>

#include "preload/core/run.h"

namespace emu::shim {

// Tells what the rank's other threads can do to a loop of the main one.
enum class Company { None, Asleep, Busy };
inline Company (*company_of_rank)() = nullptr;

// Belongs in the very function that the program calls, before any EmulatorScope, if that function changes
// nothing but the time and its answer.
class IdleCall {
 public:
  IdleCall() = default;
  template <typename Reading>
  explicit IdleCall(const Reading* reading) : reading_(std::as_bytes(std::span(reading, reading ? 1 : 0))) {}
  IdleCall(const IdleCall&) = delete;
  IdleCall& operator=(const IdleCall&) = delete;

  [[gnu::always_inline]] ~IdleCall() {
    if (applies && in_application() && current_actor().idle.is_due_for_proof()) [[unlikely]]
      follow_from(static_cast<void**>(__builtin_dwarf_cfa()) - 1, reading_);
  }

  // In place of one, where a tool of ours takes over. What it does until its next idle call is not followed.
  [[gnu::always_inline]] static void trust_caller() {
    if (in_application() && current_actor().idle.is_in_proof()) [[unlikely]]
      trust_from(static_cast<void**>(__builtin_dwarf_cfa()) - 1);
  }

  bool applies = true;  // for a function that is such a call only sometimes

 private:
  static void trust_from(void** return_address);
  static void follow_from(void** return_address, std::span<const std::byte> reading);

  std::span<const std::byte> reading_;  // of a clock, if it goes into memory
};

}  // namespace emu::shim
