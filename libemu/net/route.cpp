#include "libemu/net/route.h"

namespace emu {

void Route::append_long(LinkId link) {
  if (!long_) long_ = std::make_unique<std::vector<Hop>>();
  if (size_ == kShort) long_->assign(short_.begin(), short_.end());
  long_->push_back({link});
  ++size_;
}

}  // namespace emu
