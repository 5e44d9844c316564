#include "preload/bindings/mpi/fingerprint.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"
#include "preload/image/loaded_objects.h"
#include "preload/image/privatization/privatization.h"

namespace emu::shim {
namespace {

using Word = std::uint64_t;
using Memory = std::span<const std::byte>;

constexpr std::size_t kNearBytes = 1024;
constexpr std::size_t kBytesPerHeapObject = 256;

// Of the poll in progress, from the saved registers up.
Memory live_stack;
bool loops_are_trusted = false;

Word word_at(Memory memory, std::size_t offset) {
  Word word = 0;
  std::memcpy(&word, &memory[offset], sizeof word);
  return word;
}

Word add_to_hash(Word hash, Memory memory) {
  // Four chains, which the processor follows side by side.
  std::array<Word, 4> lanes{};
  std::size_t offset = 0;
  for (; offset + sizeof lanes <= memory.size(); offset += sizeof lanes)
#pragma GCC unroll 4
    for (std::size_t i = 0; i < lanes.size(); ++i)
      lanes[i] = std::rotl(lanes[i], 7) + word_at(memory, offset + i * sizeof(Word));
  for (const Word lane : lanes) hash = hash * 0x9e3779b97f4a7c15 + lane;
  for (; offset + sizeof(Word) <= memory.size(); offset += sizeof(Word))
    hash = std::rotl(hash, 7) + word_at(memory, offset);
  for (; offset < memory.size(); ++offset) hash = std::rotl(hash, 7) + static_cast<Word>(memory[offset]);
  return hash;
}

Memory near_stack() { return live_stack.first(std::min(kNearBytes, live_stack.size())); }

// The loader allocates before any code of ours runs, so only the kernel knows where the break started.
const std::byte* find_heap_start() {
  constexpr int kStartBrkField = 47;
  std::array<char, 2048> text{};
  const int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
  EMU_ASSERT(read(file, text.data(), text.size() - 1) > 0);
  close(file);
  const char* field = std::strrchr(text.data(), ')');  // ends the second, which may hold spaces
  for (int number = 2; number < kStartBrkField; ++number) field = std::strchr(field, ' ') + 1;
  return std::bit_cast<const std::byte*>(std::strtoul(field, nullptr, 10));
}

// The heap is everybody's, so we only look at the start of what these words point to.
Word add_heap_objects(Word hash, Memory pointers) {
  static const std::byte* const heap_start = find_heap_start();
  const auto* heap_end = static_cast<const std::byte*>(sbrk(0));
  for (std::size_t offset = 0; offset + sizeof(Word) <= pointers.size(); offset += sizeof(Word)) {
    const auto* object = std::bit_cast<const std::byte*>(word_at(pointers, offset));
    if (object < heap_start || object >= heap_end) continue;
    const std::byte* end = std::min(object + kBytesPerHeapObject, heap_end);
    if (!job().holds(object) && !job().holds(end - 1)) hash = add_to_hash(hash, {object, end});
  }
  return hash;
}

template <typename Visit>
void visit_variables(Visit visit) {
  const auto visit_own = [&](std::span<std::byte> memory) {
    visit(Memory(static_cast<const std::byte*>(address_for_rank(memory.data())), memory.size()));
  };
  for (const LoadedObject& object : loaded_objects()) {
    if (!object.is_private) continue;
    for (const std::span<std::byte> variables : object.variables()) visit_own(variables);
    visit_own(object.thread_locals());
  }
}

std::optional<Word> hash_far_state(std::size_t budget) {
  std::size_t size = live_stack.size();
  visit_variables([&](Memory memory) { size += memory.size(); });
  if (size > budget) return std::nullopt;
  Word hash = add_heap_objects(add_to_hash(0, live_stack), near_stack());
  visit_variables([&](Memory memory) { hash = add_heap_objects(add_to_hash(hash, memory), memory); });
  return hash;
}

// Its caller's frame, where the registers were just saved, is the first of those that it reads.
[[gnu::noinline]] void poll_with_stack_above() {
  const auto* frame = static_cast<const std::byte*>(__builtin_frame_address(0));
  const Memory stack = current_stack();
  const std::byte* top = stack.data() + stack.size();
  // The program may run on a stack of its own making.
  live_stack = {frame, frame >= stack.data() && frame < top ? top : frame + kNearBytes / 4};
  job().after_fruitless_poll({add_to_hash(0, near_stack()), hash_far_state, loops_are_trusted});
  asm volatile("");  // a tail call would reuse this frame
}

}  // namespace

[[gnu::noinline]] void after_fruitless_poll() {
  // Pushes every register that a call preserves; a loop's counter may live in one of them.
  __builtin_unwind_init();
  poll_with_stack_above();
  asm volatile("");  // a tail call would pop them first
}

void trust_polling_loops() { loops_are_trusted = true; }

void report_wrongly_skipped_polls() {
  constexpr double kNegligibleShare = 0.01;
  static bool reported = false;
  mpi::IdleLoop& idle = current_actor().idle;
  idle.leave();
  if (idle.wrongly_skipped() <= kNegligibleShare * job().clock() || std::exchange(reported, true)) return;
  notice(format(
      "the prediction may be too long by {:.3g} s. Rank {} polled in vain for so long that time was skipped, "
      "and then stopped with no message to explain it.\nBound such a loop with MPI_Wtime, not with a count.",
      idle.wrongly_skipped(), current_rank()));
}

}  // namespace emu::shim
