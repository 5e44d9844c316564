#include "preload/image/programs/thread_locals.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/pages.h"
#include "preload/image/privatization/privatization.h"
#include "preload/image/programs/rebinding.h"

// The linker puts this section after all other thread-local variables.
asm(R"(
  .pushsection .tcommon, "awT", @nobits
  .balign 16
  .globl emu_spare_thread_locals
  .hidden emu_spare_thread_locals
  .type emu_spare_thread_locals, @tls_object
emu_spare_thread_locals:
  .zero 2048
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] __thread std::byte emu_spare_thread_locals[2048]
    __attribute__((tls_model("initial-exec")));

namespace emu::shim {
namespace {

constexpr std::size_t kAlignmentOfThreads = 64;

alignas(16) __thread std::byte lodging[64] __attribute__((tls_model("initial-exec")));
std::size_t lodging_used = 0;
auto& lodgers = *new std::set<const LoadedObject*>;

// The loader fills the gaps that alignment leaves with the variables of small libraries, such as our libelf.
// One that asks the loader for their address can be given another: it passes a module and an offset.
bool move_to_lodging(const LoadedObject& library) {
  const ElfW(Phdr)& segment = *library.segment(PT_TLS);
  const std::size_t size = round_up(segment.p_memsz, 16);
  if (library.is_private || segment.p_filesz != 0 || segment.p_align > 16 ||
      lodging_used + size > sizeof lodging)
    return false;
  std::vector<std::span<std::size_t>> requests;
  for (const ElfW(Rela) & relocation : relocations_of(library)) {
    const auto type = ELF64_R_TYPE(relocation.r_info);
    if (type == R_X86_64_TPOFF64 || type == R_X86_64_TLSDESC) return false;
    auto* request = reinterpret_cast<std::size_t*>(library.base + relocation.r_offset);
    if (type != R_X86_64_DTPMOD64 || *request != library.tls_module) continue;
    if (ELF64_R_SYM(relocation.r_info) != 0) return false;  // others may use it too
    requests.emplace_back(request, 2);
  }
  const LoadedObject& shim = *object_at(&lodging_used);
  std::ranges::copy(library.thread_locals(), &lodging[lodging_used]);
  for (const std::span<std::size_t> request : requests) {
    make_writable(std::as_writable_bytes(request));
    request[0] = shim.tls_module;
    request[1] += &lodging[lodging_used] - shim.thread_locals().data();
  }
  lodging_used += size;
  lodgers.insert(&library);
  return true;
}

}  // namespace

std::span<std::byte> expected_thread_locals(const LoadedObject& executable) {
  const ElfW(Phdr)* segment = executable.segment(PT_TLS);
  if (!segment) return {};
  const std::size_t distance = round_up(segment->p_memsz, std::max<std::size_t>(segment->p_align, 1));
  return {static_cast<std::byte*>(__builtin_thread_pointer()) - distance, segment->p_memsz};
}

void make_room_for_thread_locals(const LoadedObject& executable, const LoadedObject& other) {
  const std::span<std::byte> wanted = expected_thread_locals(executable);
  if (wanted.empty() || other.opened_later || other.path.empty() || lodgers.contains(&other)) return;
  std::span<std::byte> used = other.thread_locals();
  if (used.data() + used.size() == std::end(emu_spare_thread_locals))
    used = used.first(used.size() - sizeof emu_spare_thread_locals);
  const bool overlaps =
      used.data() < wanted.data() + wanted.size() && wanted.data() < used.data() + used.size();
  if (executable.segment(PT_TLS)->p_align > kAlignmentOfThreads || (overlaps && !move_to_lodging(other)))
    throw InputError(
        format("there is no room for the {} bytes of thread-local variables in {}. Make it the job's first "
               "program, or move them into a shared library.",
               wanted.size(), executable.path));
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
