// libunwind exports _Unwind_*, and would take over the program's exceptions if the loader let the program see
// it. So it is loaded into a namespace of its own. There it also stays apart from a copy that the program
// links itself, whose variables are each rank's.
//
// We use it as a debugger does, through callbacks. Left to itself, it would ask the loader for the unwinding
// tables, and the loader knows nothing of the ranks' copies of the code.
#include "preload/image/stacks/stack_walker.h"

#include <dlfcn.h>
#include <libunwind.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/image/privatization/privatization.h"

// The header makes each name a macro for that of this processor.
#define EMU_UNWIND_QUOTED(symbol) #symbol
#define EMU_UNWIND_SYMBOL(function) EMU_UNWIND_QUOTED(function)
#define EMU_UNWIND_FUNCTION(function) find<decltype(function)>(EMU_UNWIND_SYMBOL(function))

// Exported for those who find the tables themselves, as perf does, but in no installed header.
#define unw_search_table UNW_OBJ(dwarf_search_unwind_table)
extern "C" int unw_search_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int, void*);

namespace emu::shim {
namespace {

struct Libunwind {
  template <typename Function>
  Function* find(const char* symbol) const {
    void* function = library ? dlsym(library, symbol) : nullptr;
    if (!function)
      throw InputError(format("cannot load libunwind: {}.\nInstall it (on Debian: libunwind8).", dlerror()));
    return reinterpret_cast<Function*>(function);
  }

  void* library = dlmopen(LM_ID_NEWLM, "libunwind-x86_64.so.8", RTLD_LAZY | RTLD_LOCAL);
  decltype(&unw_create_addr_space) create_space = EMU_UNWIND_FUNCTION(unw_create_addr_space);
  decltype(&unw_set_caching_policy) set_caching = EMU_UNWIND_FUNCTION(unw_set_caching_policy);
  decltype(&unw_init_remote) start = EMU_UNWIND_FUNCTION(unw_init_remote);
  decltype(&unw_step) step = EMU_UNWIND_FUNCTION(unw_step);
  decltype(&unw_get_reg) get_register = EMU_UNWIND_FUNCTION(unw_get_reg);
  decltype(&unw_is_signal_frame) was_interrupted = EMU_UNWIND_FUNCTION(unw_is_signal_frame);
  decltype(&unw_search_table) search_table = EMU_UNWIND_FUNCTION(unw_search_table);
  unw_addr_space_t space = nullptr;
};

Libunwind* libunwind = nullptr;

struct WalkState {
  const Registers& start;
  std::span<const std::byte> stack;
  std::span<const std::byte> tables;  // the object whose unwinding tables were last asked for
};

// The start of .eh_frame_hdr, as every linker writes it. Pairs of 32-bit offsets follow.
struct UnwindIndex {
  static constexpr std::uint32_t kUsualEncodings = 0x3b031b01;

  std::uint32_t encodings;
  std::int32_t tables;
  std::uint32_t entries;
};

int find_unwind_info(unw_addr_space_t space, unw_word_t code, unw_proc_info_t* info, int in_full,
                     void* walk) {
  // On UNW_ENOINFO libunwind would go on by guessing.
  constexpr int kStop = -UNW_EINVALIDIP;
  const void* original = original_address(reinterpret_cast<void*>(code));
  const LoadedObject* object = object_at(original);
  const ElfW(Phdr)* segment = object ? object->segment(PT_GNU_EH_FRAME) : nullptr;
  if (!segment) return kStop;
  const unw_word_t shift = code - reinterpret_cast<unw_word_t>(original);
  const std::span<const std::byte> extent(object->extent().data() + static_cast<std::ptrdiff_t>(shift),
                                          object->extent().size());
  const auto* index = reinterpret_cast<const UnwindIndex*>(object->base + segment->p_vaddr + shift);
  if (index->encodings != UnwindIndex::kUsualEncodings) return kStop;

  unw_dyn_info_t table{};
  table.start_ip = code;
  table.end_ip = reinterpret_cast<unw_word_t>(extent.data() + extent.size());
  table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
  table.u.rti.segbase = reinterpret_cast<unw_word_t>(index);
  table.u.rti.table_data = reinterpret_cast<unw_word_t>(index + 1);
  table.u.rti.table_len = index->entries;
  static_cast<WalkState*>(walk)->tables = extent;
  return libunwind->search_table(space, code, &table, info, in_full, walk) == 0 ? 0 : kStop;
}

bool lies_within(std::span<const std::byte> memory, unw_word_t address) {
  const unw_word_t offset = address - reinterpret_cast<unw_word_t>(memory.data());
  return offset < memory.size() && memory.size() - offset >= sizeof(unw_word_t);
}

// The kernel reads the new mask before it sees that the request makes no sense.
bool is_readable(unw_word_t address) {
  constexpr int kNoSuchRequest = -1;
  return address != 0 &&
         syscall(SYS_rt_sigprocmask, kNoSuchRequest, address, nullptr, sizeof(unw_word_t)) == -1 &&
         errno != EFAULT;
}

int read_memory(unw_addr_space_t, unw_word_t address, unw_word_t* value, int is_write, void* state) {
  const WalkState& walk = *static_cast<WalkState*>(state);
  if (is_write ||
      !(lies_within(walk.stack, address) || lies_within(walk.tables, address) || is_readable(address)))
    return -UNW_EINVAL;
  std::memcpy(value, reinterpret_cast<const void*>(address), sizeof *value);
  return 0;
}

int read_register(unw_addr_space_t, unw_regnum_t number, unw_word_t* value, int is_write, void* state) {
  const Registers& registers = static_cast<WalkState*>(state)->start;
  if (is_write || static_cast<std::size_t>(number) >= registers.size()) return -UNW_EBADREG;
  *value = registers[number];
  return 0;
}

const std::byte* register_at(unw_cursor_t& cursor, unw_regnum_t number) {
  unw_word_t value = 0;
  libunwind->get_register(&cursor, number, &value);
  return reinterpret_cast<const std::byte*>(value);
}

}  // namespace

void load_stack_walker() {
  libunwind = new Libunwind;
  unw_accessors_t callbacks{};
  callbacks.find_proc_info = find_unwind_info;
  callbacks.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
  callbacks.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int { return -UNW_ENOINFO; };
  callbacks.access_mem = read_memory;
  callbacks.access_reg = read_register;
  libunwind->space = libunwind->create_space(&callbacks, 0);

  // Its first use opens a pipe that only its own reading of memory needs. That would take descriptors 3 and 4
  // from the program, so none is to be had meanwhile.
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  libunwind->set_caching(libunwind->space, UNW_CACHE_GLOBAL);
  setrlimit(RLIMIT_NOFILE, &usual);
}

Registers registers_of(const mcontext_t& interrupted) {
  constexpr std::array kOrder = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                 REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                 REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  Registers registers{};
  for (std::size_t i = 0; i < kOrder.size(); ++i) registers[i] = interrupted.gregs[kOrder[i]];
  return registers;
}

Registers registers_of(const SavedRegisters& stopped) {
  Registers registers{};
  registers[UNW_X86_64_RBX] = stopped.rbx;
  registers[UNW_X86_64_RBP] = stopped.rbp;
  registers[UNW_X86_64_RSP] = reinterpret_cast<std::uintptr_t>(&stopped + 1);
  registers[UNW_X86_64_R12] = stopped.r12;
  registers[UNW_X86_64_R13] = stopped.r13;
  registers[UNW_X86_64_R14] = stopped.r14;
  registers[UNW_X86_64_R15] = stopped.r15;
  registers[UNW_X86_64_RIP] = stopped.return_address - 1;
  return registers;
}

bool walk_stack(const Registers& start, std::span<const std::byte> stack,
                bool (*visit)(const StackFrame& frame, void* state), void* state) {
  const int saved_errno = errno;
  WalkState walk{start, stack};
  unw_cursor_t cursor;
  int status = libunwind->start(&cursor, libunwind->space, &walk) == 0 ? 1 : -1;
  StackFrame frame{register_at(cursor, UNW_REG_IP), register_at(cursor, UNW_REG_SP)};
  while (status > 0 && visit(frame, state) && (status = libunwind->step(&cursor)) > 0) {
    const std::byte* inner = frame.stack_pointer;
    // A return address may already be in the next line, or the next function.
    frame = {register_at(cursor, UNW_REG_IP) - (libunwind->was_interrupted(&cursor) > 0 ? 0 : 1),
             register_at(cursor, UNW_REG_SP)};
    if (frame.stack_pointer == inner) status = -1;
  }
  errno = saved_errno;
  return status >= 0;
}

}  // namespace emu::shim
