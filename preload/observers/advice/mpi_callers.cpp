// Whatever is on the stack during an MPI call is a caller, even through a pointer or a virtual method. To
// see those stacks at no cost to other runs, we patch our own MPI functions:
//
//     PMPI_Send:  jmp entry[i]       entry[i]:  save the arguments; note the stack; jmp original[i]
//
// That misses a function whose last act is the call, since it has left the stack by then, and one that only
// communicates in a larger run. So the calls and jumps in the code are followed too.
#include "preload/observers/advice/mpi_callers.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <set>

#include "libemu/base/error.h"
#include "preload/bindings/mpi/calls.h"
#include "preload/core/run.h"
#include "preload/image/loaded_objects.h"
#include "preload/image/patching/decoder.h"
#include "preload/image/patching/patch.h"

// No MPI function takes a floating-point argument, so only the integer registers are saved.
asm(R"(
  .pushsection .text
  .balign 16
emu_advice_entries:
  .set .Lindex, 0
  .rept 2048
  .balign 16
  mov $.Lindex, %r11d
  jmp 1f
  .set .Lindex, .Lindex + 1
  .endr
1:
  .cfi_startproc
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  mov %r11d, %edi
  call emu_advice_note_call
  mov %rax, %r11
  .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
  .cfi_endproc
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] const std::byte emu_advice_entries[];

namespace emu::shim::advice {
namespace {

constexpr std::size_t kEntries = 2048, kEntrySize = 16;  // as above
constexpr std::size_t kLongestInstruction = 15;
constexpr std::size_t kLongestFunction = 1 << 24;

// By name, so that the pieces which a compiler splits a function into count as one.
using Name = std::pair<const LoadedObject*, std::string_view>;
Name name_of(const CodeLocation& place) { return {place.object, place.symbol}; }

struct CallRecords {
  std::array<void*, kEntries> originals{};
  std::vector<std::uint32_t> calls;  // by rank
  std::set<const CallSite*> sites;
  std::set<Name> callers;
  std::map<const void*, std::set<const CodeLocation*>> callees;  // by entry
};

CallRecords* call_records = nullptr;

// A slot that the loader fills on first use may still be empty, so its relocation is asked first.
const void* function_in(const void* slot) {
  const LoadedObject* object = object_at(slot);
  if (!object) return nullptr;
  if (const ElfW(Dyn)* size = object->entry(DT_PLTRELSZ)) {
    const std::span table(static_cast<const ElfW(Rela)*>(object->address_in(DT_JMPREL)),
                          size->d_un.d_val / sizeof(ElfW(Rela)));
    for (const ElfW(Rela) & relocation : table)
      if (object->base + relocation.r_offset == reinterpret_cast<std::uintptr_t>(slot))
        return dlsym(RTLD_DEFAULT, object->name_of(object->symbols()[ELF64_R_SYM(relocation.r_info)]));
  }
  const void* function = nullptr;
  std::memcpy(static_cast<void*>(&function), slot, sizeof function);
  return function;
}

class BranchFinder {
 public:
  // Moves past one instruction, or one byte of an unknown one. If it calls or jumps to a fixed place, or
  // through a table of the loader's, returns where it leads.
  const std::uint8_t* step(const std::uint8_t*& code) {
    const auto start = reinterpret_cast<std::uintptr_t>(code);
    instruction_ = decoder_.decode(start, start + kLongestInstruction);
    code += instruction_ ? instruction_->size : 1;
    if (!instruction_ || !decoder_.calls_or_jumps(*instruction_)) return nullptr;
    const cs_x86_op& operand = instruction_->detail->x86.operands[0];
    const std::uint8_t* target = nullptr;
    if (operand.type == X86_OP_IMM) target = code + (operand.imm - start - instruction_->size);
    if (operand.type == X86_OP_MEM && operand.mem.base == X86_REG_RIP)
      target = static_cast<const std::uint8_t*>(function_in(code + operand.mem.disp));
    return object_at(target) ? target : nullptr;
  }

  // A call into another object goes through a stub: a jump, perhaps after an endbr64.
  const CodeLocation& destination(const std::uint8_t* target) {
    const CodeLocation& place = locate(target);
    if (!place.symbol.empty()) return place;
    const std::uint8_t* beyond = step(target);
    if (instruction_ && instruction_->id == X86_INS_ENDBR64) beyond = step(target);
    return beyond ? locate(beyond) : place;
  }

 private:
  Decoder decoder_;
  const cs_insn* instruction_ = nullptr;  // the last one
};

// Many a function that only computes can also report an error and give up.
bool is_communication(std::string_view symbol) {
  const mpi::Call* call = call_behind(symbol);
  return call && !call->has(mpi::Call::Incidental);
}

const std::uint8_t* end_of(const CodeLocation& function) {
  const auto* last = static_cast<const std::uint8_t*>(function.entry);
  for (std::size_t stride = kLongestFunction; stride > 0; stride /= 2)
    if (locate(last + stride).entry == function.entry) last += stride;
  return last + 1;
}

const std::set<const CodeLocation*>& callees_of(const CodeLocation& function) {
  const auto [known, is_new] = call_records->callees.try_emplace(function.entry);
  if (!is_new) return known->second;
  BranchFinder finder;
  const auto *begin = static_cast<const std::uint8_t*>(function.entry), *end = end_of(function);
  for (const std::uint8_t* code = begin; code < end;)
    if (const std::uint8_t* target = finder.step(code); target && (target < begin || target >= end))
      known->second.insert(&finder.destination(target));
  return known->second;
}

}  // namespace

extern "C" [[gnu::visibility("hidden"), gnu::used]] void* emu_advice_note_call(unsigned index) {
  if (in_application()) {
    const EmulatorScope scope;
    ++call_records->calls[current_rank()];
    if (const CallSite& site = current_call_site(); call_records->sites.insert(&site).second)
      for (const CodeLocation* frame : site.frames) call_records->callers.insert(name_of(*frame));
  }
  return call_records->originals[index];
}

void watch_mpi_calls() {
  call_records = new CallRecords;
  call_records->calls.resize(rank_count());
  const LoadedObject& shim = *object_at(emu_advice_entries);
  std::set<std::byte*> patched;
  for (const ElfW(Sym) & symbol : shim.symbols()) {
    const std::string_view name = shim.name_of(symbol);
    auto* code = reinterpret_cast<std::byte*>(shim.base + symbol.st_value);
    if (!name.starts_with("PMPI_") || symbol.st_size == 0 || patched.contains(code)) continue;
    const std::size_t index = patched.size();
    EMU_ASSERT(index < kEntries);
    try {
      call_records->originals[index] = wrap({std::string(name), code, symbol.st_size, symbol.st_size, true},
                                            emu_advice_entries + index * kEntrySize);
      patched.insert(code);
    } catch (const InputError&) {
      // Too short for a jump: it converts a handle, and a function that does no more may well be skipped.
      constexpr std::size_t kTiny = 16;
      if (symbol.st_size > kTiny) throw;
    }
  }
}

std::uint32_t mpi_calls_so_far() { return call_records->calls[current_rank()]; }

bool calls_mpi(const CodeLocation& place) {
  std::set<const void*> reached = {place.entry};
  for (std::vector pending = {&place}; !pending.empty();) {
    const CodeLocation& function = *pending.back();
    pending.pop_back();
    if (call_records->callers.contains(name_of(function))) return true;
    for (const CodeLocation* callee : callees_of(function)) {
      if (callee->in_runtime && is_communication(callee->symbol)) return true;
      if (!callee->in_runtime && callee->entry && reached.insert(callee->entry).second)
        pending.push_back(callee);
    }
  }
  return false;
}

}  // namespace emu::shim::advice
