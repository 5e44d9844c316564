// A network given switch by switch, as a site lists it. It may be uneven, and have several roots.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "libemu/platform/platform.h"

namespace emu {

// Switches are numbered so that each comes after all those below it.
struct SwitchesSpec {
  using Parents = std::vector<int>;  // switches, with one cable to each

  std::vector<std::string> names;
  std::vector<Parents> above_switch;
  std::vector<Parents> attachments;  // each shared by all the hosts that are wired alike
  std::vector<int> attachment_of_host;
  BytesPerSecond uplink_bandwidth = 0;  // between two switches
  BytesPerSecond switch_limiter = kInfinity;
};

// Throws InputError if the platform has such a network, and two of the hosts have no switch above both.
void check_one_fabric(const Platform& platform, std::span<const HostId> hosts);

}  // namespace emu
