// Follows the program's arrays of request handles from call to call, so that only what has changed is looked
// up again.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "libemu/mpi/p2p/request_set.h"
#include "preload/bindings/mpi/p2p/requests.h"
#include "preload/core/per_rank.h"

namespace emu::shim {

// Has the array's record to itself for one call, since other threads and callbacks may come meanwhile.
class RequestArray {
 public:
  template <typename Conversion, typename Stored>
  RequestArray(int count, ConvertedArray<Conversion, Stored> handles)
      : record_(take_record(handles.elements)) {
    if (checked_count(count) > 0) required(handles);
    note_changes(std::as_bytes(std::span(handles.elements, count)), sizeof(Stored));
    std::erase_if(record_->unsettled, [&](int place) {
      if (place >= count) return true;
      const RequestHandle handle = handles[place];
      mpi::Request* request = request_of(handle);
      record_->set.put(place, request);
      // MPI_Start gives a persistent handle a request without changing it.
      return request || handle == kRequestNull;
    });
  }
  ~RequestArray() { records->push_back(std::move(record_)); }
  RequestArray(const RequestArray&) = delete;
  RequestArray& operator=(const RequestArray&) = delete;

  mpi::RequestSet& operator*() const { return record_->set; }
  mpi::RequestSet* operator->() const { return &record_->set; }

 private:
  struct Record {
    const void* address = nullptr;
    std::vector<std::byte> handles;  // as last seen
    std::vector<int> unsettled;      // places to look up again
    mpi::RequestSet set;
  };

  static std::unique_ptr<Record> take_record(const void* address) {
    constexpr std::size_t kMostArrays = 4;
    auto& kept = *records;
    auto found = std::ranges::find(kept, address, [](const auto& record) { return record->address; });
    if (found == kept.end() && kept.size() < kMostArrays)
      found = kept.insert(found, std::make_unique<Record>());
    if (found == kept.end()) found = kept.begin();
    std::unique_ptr<Record> record = std::move(*found);
    kept.erase(found);
    record->address = address;
    return record;
  }

  void note_changes(std::span<const std::byte> handles, std::size_t each) {
    auto& [address, seen, unsettled, set] = *record_;
    const std::size_t common = std::min(seen.size(), handles.size());
    seen.resize(handles.size());
    set.resize(static_cast<int>(handles.size() / each));
    const std::size_t old = unsettled.size();
    unsettled.insert(unsettled.end(), set.vacated.begin(), set.vacated.end());
    set.vacated.clear();
    find_differences(handles.first(common), 0, each);
    for (std::size_t at = common; at < handles.size(); at += each)
      unsettled.push_back(static_cast<int>(at / each));
    std::ranges::copy(handles.subspan(common), seen.begin() + static_cast<std::ptrdiff_t>(common));
    if (unsettled.size() == old) return;
    std::ranges::sort(unsettled);
    unsettled.erase(std::unique(unsettled.begin(), unsettled.end()), unsettled.end());
  }

  // Nearly all of it is unchanged, and memcmp() passes over long pieces fastest.
  void find_differences(std::span<const std::byte> handles, std::size_t start, std::size_t each) {
    constexpr std::size_t kPieces = 8;
    std::byte* seen = record_->handles.data() + start;
    const std::size_t piece = std::max<std::size_t>(handles.size() / each / kPieces, 1) * each;
    for (std::size_t at = 0; at < handles.size(); at += piece) {
      const auto part = handles.subspan(at, std::min(piece, handles.size() - at));
      if (std::memcmp(part.data(), seen + at, part.size()) == 0) continue;
      if (part.size() > each) {
        find_differences(part, start + at, each);
        continue;
      }
      std::memcpy(seen + at, part.data(), each);
      record_->unsettled.push_back(static_cast<int>((start + at) / each));
    }
  }

  static inline PerRank<std::vector<std::unique_ptr<Record>>> records;  // the least recently used first
  std::unique_ptr<Record> record_;
};

}  // namespace emu::shim
