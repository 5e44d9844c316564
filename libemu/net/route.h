// The links that one flow crosses. Short routes stay inside the flow's record, to save a cache miss.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace emu {

using LinkId = std::uint32_t;

struct Hop {
  LinkId link = 0;
  std::uint32_t slot = 0;  // the solver's: where the link lists this flow
};

class Route {
 public:
  void clear() { size_ = 0; }

  void append(LinkId link) {
    if (size_ < kShort) [[likely]]
      short_[size_++] = {link};
    else
      append_long(link);
  }

  void assign(const Route& other) {
    clear();
    for (const Hop& hop : other.hops()) append(hop.link);
  }

  std::span<Hop> hops() { return {size_ <= kShort ? short_.data() : long_->data(), size_}; }
  std::span<const Hop> hops() const { return {size_ <= kShort ? short_.data() : long_->data(), size_}; }

 private:
  static constexpr std::uint32_t kShort = 6;

  void append_long(LinkId link);

  std::unique_ptr<std::vector<Hop>> long_;  // survives clear(), so a recycled route does not allocate
  std::array<Hop, kShort> short_;
  std::uint32_t size_ = 0;
};

}  // namespace emu
