// One rank's objects of one kind. Their handles mean nothing to other ranks.
#pragma once

#include <memory>
#include <vector>

#include "preload/bindings/mpi/handles.h"

namespace emu::shim {

template <typename T, HandleKind kind>
class HandleTable {
 public:
  int add(T object) {
    if (vacant_.empty()) {
      vacant_.push_back(objects_.size());
      objects_.emplace_back();
    }
    const std::uint32_t index = vacant_.back();
    vacant_.pop_back();
    objects_[index] = std::make_unique<T>(std::move(object));
    return make_handle(kind, index);
  }

  // An object keeps its address until it is removed.
  T* find(int handle) const {
    const std::uint32_t index = index_in(handle, kind);
    return index < objects_.size() ? objects_[index].get() : nullptr;
  }

  void remove(int handle) {
    objects_[index_in(handle, kind)] = nullptr;
    vacant_.push_back(index_in(handle, kind));
  }

 private:
  std::vector<std::unique_ptr<T>> objects_;
  std::vector<std::uint32_t> vacant_;
};

}  // namespace emu::shim
