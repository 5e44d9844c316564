#include "preload/image/programs/thread_locals.h"

#include <algorithm>
#include <cstring>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/pages.h"
#include "preload/image/privatization/privatization.h"

// The linker puts a common symbol after all other thread-local variables.
asm(".tls_common emu_spare_thread_locals, 2048, 16\n.hidden emu_spare_thread_locals");
extern "C" [[gnu::visibility("hidden")]] __thread std::byte emu_spare_thread_locals[2048]
    __attribute__((tls_model("initial-exec")));

namespace emu::shim {

std::span<std::byte> expected_thread_locals(const LoadedObject& executable) {
  const ElfW(Phdr)* segment = executable.segment(PT_TLS);
  if (!segment) return {};
  const std::size_t distance = round_up(segment->p_memsz, std::max<std::size_t>(segment->p_align, 1));
  return {static_cast<std::byte*>(__builtin_thread_pointer()) - distance, segment->p_memsz};
}

void check_room_for_thread_locals(const LoadedObject& executable) {
  constexpr std::size_t kAlignmentOfThreads = 64;
  const std::span<std::byte> wanted = expected_thread_locals(executable);
  if (wanted.empty()) return;
  const auto is_in_the_way = [&](const LoadedObject& object) {
    if (object.opened_later || object.path.empty()) return false;
    std::span<std::byte> used = object.thread_locals();
    if (used.data() + used.size() == std::end(emu_spare_thread_locals))
      used = used.first(used.size() - sizeof emu_spare_thread_locals);
    return used.data() < wanted.data() + wanted.size() && wanted.data() < used.data() + used.size();
  };
  if (executable.segment(PT_TLS)->p_align > kAlignmentOfThreads ||
      std::ranges::any_of(loaded_objects(), is_in_the_way))
    throw InputError(format(
        "there is no room for its {} bytes of thread-local variables. Make it the job's first program, "
        "or move them into a shared library.",
        wanted.size()));
}

void initialize_thread_locals(const LoadedObject& executable) {
  const std::span<std::byte> variables = expected_thread_locals(executable);
  if (variables.empty()) return;
  const ElfW(Phdr)& segment = *executable.segment(PT_TLS);
  std::ranges::fill(variables, std::byte{});
  std::memcpy(variables.data(), address_for_rank(reinterpret_cast<void*>(executable.base + segment.p_vaddr)),
              segment.p_filesz);
}

}  // namespace emu::shim
