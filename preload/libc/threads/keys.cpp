// A process has 1,024 keys, and each copy of libgfortran or libgomp takes some; and the main threads of all
// ranks are one thread to libc. So a rank's keys are ours. They are numbered above libc's, which shared
// libraries go on using: the low bits are an index, and the rest tells apart the keys that have had it.
#include "preload/libc/threads/keys.h"

#include <pthread.h>
#include <threads.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <mutex>
#include <utility>
#include <vector>

#include "preload/core/interposing.h"
#include "preload/core/per_rank.h"
#include "preload/libc/threads/callers.h"

namespace emu::shim {
namespace {

using KeyDestructor = void (*)(void*);

constexpr pthread_key_t kKeys = 1024;

bool is_ours(pthread_key_t key) { return key >= kKeys && emulating(); }

class Keys {
 public:
  int create(pthread_key_t& key, KeyDestructor destructor) {
    const std::lock_guard lock(mutex_);
    const pthread_key_t index = std::ranges::find(slots_, false, &Slot::taken) - slots_.begin();
    if (index == kKeys) return EAGAIN;
    if (index == slots_.size()) slots_.push_back({index});
    const pthread_key_t previous = slots_[index].key;
    key = kKeys + (previous < INT_MAX - kKeys ? previous : index);  // programs keep keys in an int
    slots_[index] = {key, true, destructor};
    return 0;
  }

  int remove(pthread_key_t key) {
    const std::lock_guard lock(mutex_);
    if (!exists(key)) return EINVAL;
    slots_[key % kKeys].taken = false;
    return 0;
  }

  KeyDestructor destructor_of(pthread_key_t key) {
    const std::lock_guard lock(mutex_);
    return exists(key) ? slots_[key % kKeys].destructor : nullptr;
  }

 private:
  struct Slot {
    pthread_key_t key;
    bool taken = false;
    KeyDestructor destructor = nullptr;
  };

  bool exists(pthread_key_t key) const {
    return key % kKeys < slots_.size() && slots_[key % kKeys].taken && slots_[key % kKeys].key == key;
  }

  std::mutex mutex_;
  std::vector<Slot> slots_;
};

struct Value {
  pthread_key_t key = 0;
  void* data = nullptr;
};
using Values = std::vector<Value>;

PerRank<Keys> keys;
PerRank<Values> main_thread_values;
__thread Values* thread_values __attribute__((tls_model("initial-exec"))) = nullptr;

Values& values() {
  if (on_simulator_thread() && !on_adopted_thread()) return *main_thread_values;
  if (!thread_values) thread_values = new Values;
  return *thread_values;
}

int create_key(pthread_key_t* key, KeyDestructor destructor, const void* caller) {
  return called_by_rank(caller) ? keys->create(*key, destructor)
                                : EMU_REAL(pthread_key_create)(key, destructor);
}

}  // namespace

void run_key_destructors() {
  Values& own = values();
  // A destructor may set values, and so move the vector.
  for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; ++round)
    for (std::size_t i = 0; i < own.size(); ++i)  // NOLINT(modernize-loop-convert)
      if (const Value value = std::exchange(own[i], {}); value.data)
        if (const KeyDestructor destructor = keys->destructor_of(value.key)) destructor(value.data);
  delete std::exchange(thread_values, nullptr);
}

}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT int pthread_key_create(pthread_key_t* key, KeyDestructor destructor) noexcept {
  return create_key(key, destructor, __builtin_return_address(0));
}

// Libraries built against glibc before 2.34 use this name.
EMU_EXPORT int __pthread_key_create(pthread_key_t* key, KeyDestructor destructor) noexcept {
  return create_key(key, destructor, __builtin_return_address(0));
}

EMU_EXPORT int pthread_key_delete(pthread_key_t key) noexcept {
  return is_ours(key) ? keys->remove(key) : EMU_REAL(pthread_key_delete)(key);
}

EMU_EXPORT void* pthread_getspecific(pthread_key_t key) noexcept {
  if (!is_ours(key)) return EMU_REAL(pthread_getspecific)(key);
  const Values& own = values();
  const std::size_t index = key % kKeys;
  return index < own.size() && own[index].key == key ? own[index].data : nullptr;
}

EMU_EXPORT int pthread_setspecific(pthread_key_t key, const void* data) noexcept {
  void* value = const_cast<void*>(data);
  if (!is_ours(key)) {
    // Without the header's attributes, which make the compiler think that `data` is uninitialised.
    static const auto real =
        reinterpret_cast<int (*)(pthread_key_t, void*)>(dlsym(RTLD_NEXT, "pthread_setspecific"));
    return real(key, value);
  }
  Values& own = values();
  const std::size_t index = key % kKeys;
  if (index >= own.size()) own.resize(index + 1);
  own[index] = {key, value};
  return 0;
}

EMU_EXPORT int tss_create(tss_t* key, tss_dtor_t destructor) {
  return create_key(key, destructor, __builtin_return_address(0)) == 0 ? thrd_success : thrd_error;
}

EMU_EXPORT void tss_delete(tss_t key) { pthread_key_delete(key); }

EMU_EXPORT void* tss_get(tss_t key) { return pthread_getspecific(key); }

EMU_EXPORT int tss_set(tss_t key, void* data) {
  return pthread_setspecific(key, data) == 0 ? thrd_success : thrd_error;
}
