// Open MPI's predefined handles are addresses of variables, which the linker may have moved into the
// executable. A rank that runs a copy of that sees them at addresses of its own.
#include "preload/bindings/translated/look_ups.h"

#include <algorithm>

#include "preload/bindings/mpi/handles.h"
#include "preload/image/privatization/privatization.h"
#include "preload/image/programs/programs.h"

namespace emu::shim::translated {
namespace {

// Open MPI's C++ library writes into an error handler that it has made. So those have addresses in here,
// which nothing reads.
constexpr std::uint32_t kErrorHandlersWithAddress = 1 << 12;
std::array<char, kErrorHandlersWithAddress + 1024> scratch;

HandleIndex::Slot& slot_for(std::intptr_t native) {
  auto& slots = handle_index.slots;
  std::size_t slot = HandleIndex::slot_of(native);
  while (slots[slot].native != 0 && slots[slot].native != native) slot = (slot + 1) % slots.size();
  return slots[slot];
}

// What it is in any rank of any program.
std::intptr_t common_address(std::intptr_t native) {
  return reinterpret_cast<std::intptr_t>(variable_behind(original_address(reinterpret_cast<void*>(native))));
}

template <typename Member>
const Constant* with(Constants constants, Member Constant::*member, std::intptr_t value) {
  const auto found = std::ranges::find(constants, value, member);
  return found == constants.end() ? nullptr : &*found;
}

template <auto from, auto to>
std::intptr_t across(Constants constants, std::intptr_t value) {
  if (const Constant* constant = with(constants, from, value)) return constant->*to;
  // A value that is taken on the other side gets one that its taker has left free.
  while (const Constant* taker = with(constants, to, value)) value = taker->*from;
  return value;
}

template <typename Convert>
int bit_by_bit(int bits, Convert convert) {
  unsigned converted = 0;
  for (auto left = static_cast<unsigned>(bits); left != 0; left &= left - 1)
    converted |= convert(left & -left);
  return static_cast<int>(converted);
}

}  // namespace

void use_translation(const Translation& constants) {
  translation = constants;
  handle_index = {};
  for (const Constants kind : {constants.Comm, constants.Datatype, constants.Errhandler, constants.File,
                               constants.Group, constants.Info, constants.Message, constants.Op,
                               constants.Request, constants.Session, constants.Window})
    for (const Constant& constant : kind) {
      const std::intptr_t native = common_address(constant.native);
      slot_for(native) = {native, constant.neutral};
    }
}

Handle search_for_handle(std::intptr_t native) {
  if (const std::uintptr_t index = native - reinterpret_cast<std::uintptr_t>(scratch.data());
      index < kErrorHandlersWithAddress)
    return make_handle(HandleKind::ErrorHandler, index);
  return slot_for(common_address(native)).neutral;
}

std::intptr_t native_handle(Constants predefined, Handle neutral) {
  if (const std::uint32_t index = index_in(neutral, HandleKind::ErrorHandler);
      index < kErrorHandlersWithAddress)
    return reinterpret_cast<std::intptr_t>(&scratch[index]);
  const Constant* constant = with(predefined, &Constant::neutral, neutral);
  if (!constant) return made_handle(neutral);
  return reinterpret_cast<std::intptr_t>(address_for_rank(reinterpret_cast<void*>(constant->native)));
}

std::intptr_t neutral_value(Constants constants, std::intptr_t native) {
  return across<&Constant::native, &Constant::neutral>(constants, native);
}

std::intptr_t native_value(Constants constants, std::intptr_t neutral) {
  return across<&Constant::neutral, &Constant::native>(constants, neutral);
}

int neutral_bits(Constants constants, int native) {
  return bit_by_bit(native, [&](unsigned bit) { return neutral_value(constants, bit); });
}

int native_bits(Constants constants, int neutral) {
  return bit_by_bit(neutral, [&](unsigned bit) { return native_value(constants, bit); });
}

// The handles that are made are negative, and the integers of the predefined ones are not.
int integer_of_handle(Constants predefined, Handle neutral) {
  const Constant* constant = with(predefined, &Constant::neutral, neutral);
  return constant && constant->integer >= 0 ? constant->integer : neutral;
}

Handle handle_of_integer(Constants predefined, int integer) {
  if (integer < 0) return integer;
  const Constant* constant = with(predefined, &Constant::integer, integer);
  return constant ? constant->neutral : integer;
}

}  // namespace emu::shim::translated
