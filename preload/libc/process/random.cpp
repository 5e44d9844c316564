// libc's generators are its reentrant ones applied to a static state. Here the state is the rank's.
#include <array>
#include <cstdlib>
#include <mutex>

#include "preload/libc/process/state.h"

using namespace emu::shim;

namespace {

struct Additive {
  // The standard defines the initial state as this call's.
  Additive() { initstate_r(1, reinterpret_cast<char*>(table.data()), sizeof table, &data); }

  // A table starts with a word that records its type and position.
  char* table_in_use() const { return reinterpret_cast<char*>(data.state - 1); }

  std::array<std::int32_t, 32> table{};
  random_data data{};
  std::mutex mutex;
};

PerRank<Additive> additive;
PerRank<drand48_data> congruential;

std::int32_t draw() {
  const std::lock_guard lock(additive->mutex);
  std::int32_t value = 0;
  random_r(&additive->data, &value);
  return value;
}

template <typename Value>
Value draw48(auto generator, auto... state) {
  Value value{};
  generator(state..., &*congruential, &value);
  return value;
}

}  // namespace

EMU_EXPORT int rand() noexcept { return has_rank_state() ? draw() : EMU_REAL(rand)(); }
EMU_EXPORT long random() noexcept { return has_rank_state() ? draw() : EMU_REAL(random)(); }

EMU_EXPORT void srandom(unsigned seed) noexcept {
  if (!has_rank_state()) return EMU_REAL(srandom)(seed);
  const std::lock_guard lock(additive->mutex);
  srandom_r(seed, &additive->data);
}

EMU_EXPORT void srand(unsigned seed) noexcept __attribute__((alias("srandom")));

EMU_EXPORT char* initstate(unsigned seed, char* table, std::size_t size) noexcept {
  if (!has_rank_state()) return EMU_REAL(initstate)(seed, table, size);
  const std::lock_guard lock(additive->mutex);
  char* previous = additive->table_in_use();
  return initstate_r(seed, table, size, &additive->data) == 0 ? previous : nullptr;
}

EMU_EXPORT char* setstate(char* table) noexcept {
  if (!has_rank_state()) return EMU_REAL(setstate)(table);
  const std::lock_guard lock(additive->mutex);
  char* previous = additive->table_in_use();
  return setstate_r(table, &additive->data) == 0 ? previous : nullptr;
}

EMU_EXPORT double drand48() noexcept {
  return has_rank_state() ? draw48<double>(drand48_r) : EMU_REAL(drand48)();
}
EMU_EXPORT long lrand48() noexcept {
  return has_rank_state() ? draw48<long>(lrand48_r) : EMU_REAL(lrand48)();
}
EMU_EXPORT long mrand48() noexcept {
  return has_rank_state() ? draw48<long>(mrand48_r) : EMU_REAL(mrand48)();
}

// These three bring their own state, but use the multiplier that lcong48() sets.
EMU_EXPORT double erand48(unsigned short state[3]) noexcept {
  return has_rank_state() ? draw48<double>(erand48_r, state) : EMU_REAL(erand48)(state);
}

EMU_EXPORT long nrand48(unsigned short state[3]) noexcept {
  return has_rank_state() ? draw48<long>(nrand48_r, state) : EMU_REAL(nrand48)(state);
}

EMU_EXPORT long jrand48(unsigned short state[3]) noexcept {
  return has_rank_state() ? draw48<long>(jrand48_r, state) : EMU_REAL(jrand48)(state);
}

EMU_EXPORT void srand48(long seed) noexcept {
  if (!has_rank_state()) return EMU_REAL(srand48)(seed);
  srand48_r(seed, &*congruential);
}

EMU_EXPORT unsigned short* seed48(unsigned short seed[3]) noexcept {
  if (!has_rank_state()) return EMU_REAL(seed48)(seed);
  seed48_r(seed, &*congruential);
  return congruential->__old_x;
}

EMU_EXPORT void lcong48(unsigned short parameters[7]) noexcept {
  if (!has_rank_state()) return EMU_REAL(lcong48)(parameters);
  lcong48_r(parameters, &*congruential);
}
