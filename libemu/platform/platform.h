// A simulated machine, as plain data in base units. docs/reference/platforms.md describes its file.
#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libemu/base/quantities.h"
#include "libemu/compute/kernel_costs.h"
#include "libemu/compute/node_spec.h"
#include "libemu/platform/known_errors.h"
#include "libemu/platform/topologies.h"

namespace emu {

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
  Seconds delay = 0;  // of the protocol, whatever the route; it takes no core and no link
  double bandwidth_factor = 1;
  BytesPerSecond flow_bandwidth = kInfinity;  // the most that one message gets, however idle its route
  BytesPerSecond busy_flow_bandwidth =
      0;                 // the same, while all other cores compute; 0 if that changes nothing
  double deviation = 0;  // of a transfer's time, as a fraction of it
  BytesPerSecond host_bandwidth = kInfinity;  // of all the copies within a host together
};

// A rendezvous between hosts from a buffer that is not among the last few costs its sender this much.
struct RegistrationSpec {
  Seconds time = 0;
  int buffers = 0;
};

// A library picks its transport by the size of the job. With some, each message first makes a connection.
struct ConnectionSpec {
  HostId least_hosts = 0;
  HostId most_hosts = 0;
  // Both are added to those of every segment.
  Seconds send = 0;
  Seconds delay = 0;
};

struct MessageSpec {
  Bytes asynchronous_below = 0;
  Bytes detached_below = 0;
  Bytes header = 0;                      // added to each payload on the wire
  std::vector<MessageSegment> segments;  // ascending, and the first starts at 0
};

// How flows that meet on a link divide it.
enum class Sharing { Equal, InverseLatency };

enum class NetworkModel { Hybrid, Fluid, LogGps, Packet };

struct PacketSpec {
  Bytes size = 4096;
  Bytes buffer = 65536;                // of each port of a switch; 0 if flows are to meet no queue
  Seconds retransmission_timeout = 0;  // 0 if a full buffer holds packets back
  bool are_simulated = false;

  bool drops() const { return retransmission_timeout > 0; }
};

// Factors for all messages between hosts, whatever the topology; the last is for those within hosts too.
// Once the platform is loaded, its other figures include them.
struct NetworkScale {
  double latency = 1;
  double bandwidth = 1;
  double overheads = 1;
};

struct NetworkSpec {
  TopologySpec topology;
  LinkSpec link;
  BytesPerSecond host_limiter = kInfinity;  // caps what a host sends plus what it receives
  double message_rate = kInfinity;          // of each rail of a host's card, in each direction
  int rails = 1;                            // copies of the whole network, of which a rank uses one
  LinkSpec loopback;                        // between ranks of one host
  bool loopback_shared = false;             // otherwise each receiving rank gets the whole bandwidth
  bool has_loopback = true;                 // otherwise local messages take the topology's route too
  Sharing sharing = Sharing::Equal;
  Bytes sharing_bytes =
      0;                   // inverse-latency sharing counts the time of so many bytes on each link as latency
  Bytes window = 0;        // a flow moves at most so much in a round trip; 0 for no limit
  bool contention = true;  // otherwise every flow has its links to itself
  // The fraction of a transfer's time by which resharing may lag. 0 is exact; none is exact unless that is
  // slow.
  std::optional<double> batching;
  bool local_copies_take_turns = true;  // on the receiver's core
  double local_copies = 1;              // the memory traffic of a message within a host, in copies of it
  RegistrationSpec registration;
  ConnectionSpec connection;
  MessageSpec remote;
  MessageSpec local;  // over the loopback
  NetworkScale scale;
  PacketSpec packets;
};

// When non-blocking collectives and rendezvous advance.
enum class Progress : char {
  InCalls,            // while the rank waits or polls in MPI; a rendezvous needs only its receiver
  InCallsAtBothEnds,  // a rendezvous then needs its sender too
  InBackground,       // always, and at no cost to the rank
};

// What one call costs its caller. All are positive, or a loop around the call would freeze the clock.
struct CallCosts {
  Seconds probe = 1e-7;
  Seconds test = 1e-7;
  Seconds clock = 1e-8;
  Seconds context_switch = 1.2e-6;           // between two ranks that share a core; may be zero
  Seconds spawn = 0;                         // until the ranks of MPI_Comm_spawn start; may be zero
  Seconds block = 0;                         // for each block that a collective handles singly; may be zero
  std::optional<bool> sends_each_partition;  // if not given, as the program's library does
  bool sendrecv_is_isend = false;            // which overhead the sending half of an exchange pays
  Progress progress = Progress::InCalls;
};

// The file system behind MPI-IO. The defaults are round figures, and describe no real one.
struct StorageSpec {
  Seconds latency = 1e-4;           // of each operation
  BytesPerSecond bandwidth = 1e10;  // for all the ranks together
  bool assumed = true;              // the file leaves one of them out
};

// What a core achieves on the two loops of calib/core_speed.h.
struct CoreSpeed {
  double gigahertz = 0;
  double flops_per_cycle = 0;

  // The geometric mean of its two rates: a program is partly bound by each.
  double overall() const { return gigahertz * std::sqrt(flops_per_cycle); }
};

// Consecutive hosts that differ from the others. What is 0 is the platform's.
struct HostGroup {
  HostId first = 0;
  HostId count = 0;
  int slots = 0;
  int cores = 0;
  double relative_speed = 0;
  double kernel_speed = 1;                    // divides the costs of modelled kernels
  BytesPerSecond card_bandwidth = kInfinity;  // caps each direction of its network card
  bool can_compute = true;                    // otherwise its speed is 0, and it takes no rank
};

struct SlotPlace {
  int socket = 0;
  int memory_domain = 0;
};

// Which algorithms collectives use: the machine's MPI library decides that.
struct CollectiveSpec {
  std::string rules;                // a shipped set or a path; if empty, those of the program's library
  std::vector<std::string> forced;  // as in "alltoallv=ring:4"
};

struct PowerSpec;

struct Platform {
  std::string name;
  std::string description;
  bool calibrated = false;
  std::vector<std::string> notices;  // what its file asks for and the model cannot honour
  std::vector<KnownError> errors;
  std::uint64_t seed = 0;  // of whatever in it is random

  HostId hosts = 0;
  int slots_per_host = 1;
  int ranks_per_core = 1;  // placement sets it, and multiplies the slots by it
  int host_spacing = 1;    // of the hosts that a job gets, unless it names them
  std::string host_prefix = "node-";
  std::optional<CoreSpeed> core;              // otherwise the usual core is like the one that runs emurun
  double relative_speed = 1;                  // over that of the usual core
  std::vector<std::string> host_names;        // if they are not the prefix and a number
  std::map<HostId, std::string> given_names;  // that the job's hostfile has for some of them
  std::vector<SlotPlace> slot_places;  // of a host's first ranks, and then over again; empty for one socket
  std::vector<HostGroup> host_groups;  // ascending, and none overlaps another

  NodeSpec node;
  NetworkSpec network;
  CallCosts calls;
  StorageSpec storage;
  KernelCosts kernels;
  CollectiveSpec collectives;
  std::shared_ptr<const PowerSpec> power;  // null if the file gives none

  std::string host_name(HostId host) const;
  SlotPlace place_of(int slot) const {
    return slot_places.empty() ? SlotPlace{} : slot_places[slot / ranks_per_core % slot_places.size()];
  }
  // That so many ranks of the host run on.
  int cores_for(HostId host, int ranks) const;
  // With the platform's values in place of zeros. Every host has one.
  HostGroup group_of(HostId host) const;
};

}  // namespace emu
