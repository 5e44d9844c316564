// Keeps sharing exact for as long as that is cheap, and leaves the flows to batches while it is not.
//
// It counts the solver's steps and not the host's time, so a run stays repeatable.
#pragma once

#include <memory>

#include "libemu/net/carrier.h"

namespace emu {

class SharingChoice {
 public:
  SharingChoice(Fabric& fabric, const Platform& platform, bool has_bundles);

  void carry(const Shipment& shipment) {
    ++carried_;
    fabric_.queues.note(shipment.bytes);
    fabric_.in_charge->carry(shipment);
  }

 private:
  void review();
  void review_exact();
  void put_in_charge(Carrier& carrier);

  Fabric& fabric_;
  std::unique_ptr<Carrier> exact_;
  std::unique_ptr<Carrier> batched_;
  std::int64_t carried_ = 0;  // since the last review of exact sharing
  std::int64_t settled_ = 0;  // the solver's count at that time
  std::int64_t credit_;       // in settled flows
};

}  // namespace emu
