// Moves single packets along cables and through switches. docs/explanation/packets.md gives the model.
//
// A port is the sending end of one direction of a cable. It has a channel for each virtual channel in use,
// which counts the room in the buffer at the far end. Packets wait for a channel in lanes, one for each
// channel that they came by, and the lanes take turns. Where buffers drop, all share one lane.
#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "libemu/base/pool.h"
#include "libemu/net/carrier.h"
#include "libemu/net/packets/calendar.h"

namespace emu::packets {

struct Packet;
struct Lane;

// Whoever puts packets in. None of these is called from within send().
class Sender {
 public:
  // A packet has begun to leave its host, so the next may follow.
  virtual void may_send() = 0;
  // Its last byte will be there at that time. A packet that is dropped gets no word.
  virtual void arrives(std::int64_t number, Seconds time) = 0;
  virtual void wakes(std::int64_t note) = 0;

 protected:
  ~Sender() = default;
};

struct Port;

struct Channel {
  Port* port = nullptr;
  Channel* next = nullptr;  // in the ring of its port's
  Lane* first = nullptr;    // of the lanes that hold packets
  Lane* last = nullptr;
  double room = 0;  // a packet may leave while this is above zero
};

struct alignas(64) Port {
  Channel lowest;
  Seconds per_byte = 0;
  Channel* turn = nullptr;  // the one that was served last
  std::int32_t waiting = 0;
  bool is_busy = false;
};

struct Lane {
  Channel* channel = nullptr;
  Channel* came_by = nullptr;  // null if its packets hold no credit
  Packet* first = nullptr;
  Packet* last = nullptr;
  Lane* next = nullptr;
  double bytes = 0;
  std::int32_t ways = 0;
};

struct Leg {
  Lane* lane = nullptr;  // null after the last
  Seconds per_byte = 0;
};

// A route, as packets take it.
struct alignas(64) Way {
  std::int32_t users = 0;
  bool has_limiters = false;
  Sender* sender = nullptr;
  Lane entrance;
  Seconds hop_latency = 0;
  std::vector<Leg> legs;
  Seconds latency = 0;
  Route route;
};

struct alignas(64) Packet {
  Packet* next = nullptr;
  Way* way = nullptr;
  const Leg* leg = nullptr;
  Lane* lane = nullptr;  // of that leg
  Seconds hop_latency = 0;
  double bytes = 0;
  Seconds whole_at = 0;  // when its last byte is where its first is
  std::int64_t number = 0;
};

class Switches : Event {
 public:
  Switches(Fabric& fabric, const PacketSpec& spec);

  // Packets may be ahead of the engine, though never past its next event.
  Seconds now() const { return std::max(now_, fabric_.engine.now()); }

  PacketCounts& counts() { return fabric_.packet_counts; }

  // With its latency multiplied by `factor`. It stays open for the packets on it.
  Way& open(Sender& sender, HostId from, HostId to, double factor);
  void close(Way& way);

  void send(Way& way, double bytes, std::int64_t number);
  void wake_at(Seconds time, Sender& sender, std::int64_t note = 0);

  // Hands the arrival to the engine.
  void deliver(Transfer& transfer, Seconds time);

 private:
  struct Alarm {
    Sender* sender;
    std::int64_t note;
  };

  struct Delivery : Event {
    Switches* switches;
    Transfer* transfer;
  };

  struct Happening {
    enum Kind : char { PacketComes, PortIsFree, AlarmRings };
    Kind kind;
    void* to;

    void prefetch(int depth) const;
  };

  using Turn = std::pair<const Channel*, const Channel*>;
  struct HashOfTurn {
    std::size_t operator()(const Turn& turn) const noexcept;
  };

  Port& add_port(Seconds per_byte, Seconds hop_latency);
  Channel& channel_of(LinkId link, int number, Seconds hop_latency);
  double room_at(const Port& port, Seconds hop_latency) const;
  Lane& lane_between(Channel* from, Channel& to);
  void add(Seconds time, Happening happening);
  void run();
  void enqueue(Packet& packet);
  void serve(Port& port);
  void transmit(Packet& packet, Lane& lane);
  void retire(Packet& packet);

  Fabric& fabric_;
  const PacketSpec spec_;
  Seconds now_ = 0;
  bool is_running_ = false;
  Seconds next_run_ = kInfinity;  // while it runs: when the engine must have its turn
  Calendar<Happening> calendar_;
  Port* open_port_;           // for routes that have no cable to queue for
  std::vector<Port*> ports_;  // by link
  std::vector<Seconds> limiters_free_at_;
  std::deque<Channel> channels_;
  std::unordered_map<Turn, Lane, HashOfTurn> lanes_;
  Pool<Port> port_store_;
  Pool<Way> ways_;
  Pool<Packet> packets_;
  Pool<Alarm> alarms_;
  Pool<Delivery> deliveries_;
};

}  // namespace emu::packets
