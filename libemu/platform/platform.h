// A simulated machine, as plain data in base units. docs/platforms.md describes the file that it comes from.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "libemu/base/quantities.h"
#include "libemu/compute/kernel_costs.h"

namespace emu {

// A cable: one link in each direction.
struct LinkSpec {
  BytesPerSecond bandwidth = 0;
  Seconds latency = 0;
};

// Every host has one cable to a switch that never limits.
struct FlatSpec {};

// Levels are listed from the hosts upwards. Routing is D-mod-k.
struct FatTreeSpec {
  std::vector<int> children;  // of a switch at this level
  std::vector<int> parents;   // of a host or switch one level below
  std::vector<int> cables;    // in parallel between such a pair
};

struct LinearCost {
  Seconds fixed = 0;
  Seconds per_byte = 0;

  Seconds of(Bytes size) const { return fixed + per_byte * static_cast<double>(size); }
};

// The costs of the messages whose payload is at least `from` and less than the next segment's.
struct MessageSegment {
  Bytes from = 0;
  LinearCost send;
  LinearCost isend;
  LinearCost receive;
  double latency_factor = 1;
  double bandwidth_factor = 1;
};

struct MessageSpec {
  Bytes asynchronous_below = 0;
  Bytes detached_below = 0;
  Bytes header = 0;                      // added to each payload on the wire
  std::vector<MessageSegment> segments;  // ascending, and the first starts at 0
};

// How flows that meet on a link divide it.
enum class Sharing { Equal, InverseLatency };

enum class NetworkModel { Hybrid, Fluid, LogGps };

struct NetworkSpec {
  std::variant<FlatSpec, FatTreeSpec> topology;
  LinkSpec link;
  BytesPerSecond host_limiter = kInfinity;  // caps what a host sends plus what it receives
  LinkSpec loopback;                        // between ranks of one host
  bool loopback_shared = false;             // otherwise each flow gets the whole bandwidth
  Sharing sharing = Sharing::Equal;
  bool contention = true;  // otherwise every flow has its links to itself
  MessageSpec remote;
  MessageSpec local;  // over the loopback
};

// What one call costs its caller. All are positive, or a loop around the call would freeze the clock.
struct CallCosts {
  Seconds probe = 1e-7;
  Seconds test = 1e-7;
  Seconds clock = 1e-8;
};

// The file system behind MPI-IO. The defaults are round figures, and describe no real one.
struct StorageSpec {
  Seconds latency = 1e-4;           // of each operation
  BytesPerSecond bandwidth = 1e10;  // for all the ranks together
  bool assumed = true;              // the file leaves one of them out
};

struct Platform {
  std::string name;
  std::string description;
  bool calibrated = false;

  HostId hosts = 0;
  int slots_per_host = 1;
  std::string host_prefix = "node-";
  // The speed of a simulated core over that of the core which runs emurun. Measured time is divided by it.
  double relative_speed = 1;

  NetworkSpec network;
  CallCosts calls;
  StorageSpec storage;
  KernelCosts kernels;

  std::string host_name(HostId host) const { return host_prefix + std::to_string(host); }
};

}  // namespace emu
