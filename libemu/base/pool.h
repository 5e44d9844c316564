// Recycles short-lived records. The one released last is handed out first, while it is still in cache.
//
// Objects are built once and live as long as the pool: acquire() returns one as its last user left it, so
// its vectors keep their capacity, and a cancelled event inside it stays readable by the queue.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace emu {

template <typename T>
class Pool {
 public:
  T& acquire() {
    if (free_.empty()) [[unlikely]]
      grow();
    T* object = free_.back();
    free_.pop_back();
    return *object;
  }

  void release(T& object) { free_.push_back(&object); }

  // If T has a member `pool_index`, it holds the object's number, which suits a handle.
  T* find(std::uint32_t index) const {
    return index / kBatch < batches_.size() ? &batches_[index / kBatch][index % kBatch] : nullptr;
  }

  std::int64_t in_use() const { return std::ssize(batches_) * kBatch - std::ssize(free_); }

  // Those that are not in use too.
  void for_each(auto visit) const {
    for (std::uint32_t index = 0; T* object = find(index); ++index) visit(*object);
  }

 private:
  static constexpr std::uint32_t kBatch = 256;

  [[gnu::noinline]] void grow() {
    T* batch = batches_.emplace_back(std::make_unique<T[]>(kBatch)).get();
    for (std::uint32_t i = kBatch; i-- > 0;) {
      if constexpr (requires { batch->pool_index; }) batch[i].pool_index = (batches_.size() - 1) * kBatch + i;
      free_.push_back(&batch[i]);
    }
  }

  std::vector<T*> free_;
  std::vector<std::unique_ptr<T[]>> batches_;
};

}  // namespace emu
