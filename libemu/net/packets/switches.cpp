#include "libemu/net/packets/switches.h"
#include "libemu/base/prefetch.h"

#include <algorithm>
#include <utility>

namespace emu::packets {

Switches::Switches(Fabric& fabric, const PacketSpec& spec)
    : Event{[](Event& event) { static_cast<Switches&>(event).run(); }}, fabric_(fabric), spec_(spec) {
  open_port_ = &add_port(0, 0);
  fabric.paths.topology().queue_at = [this](LinkId link) {
    return link < ports_.size() && ports_[link] ? ports_[link]->waiting : 0;
  };
}

std::size_t Switches::HashOfTurn::operator()(const Turn& turn) const noexcept {
  return 0x9e3779b97f4a7c15 * reinterpret_cast<std::uintptr_t>(turn.first) +
         reinterpret_cast<std::uintptr_t>(turn.second);
}

// With thousands of queues, waiting for memory is most of a hop's cost.
[[gnu::always_inline]] inline void Switches::Happening::prefetch(int depth) const {
  if (depth == 0) return emu::prefetch(to);
  if (kind == PacketComes) {
    const Packet& packet = *static_cast<Packet*>(to);
    if (depth == 1) emu::prefetch(packet.lane), emu::prefetch(packet.leg + 1);
    if (depth == 2)
      emu::prefetch(packet.lane->channel), emu::prefetch(packet.lane->last),
          emu::prefetch(packet.lane->came_by);
    if (depth == 3) emu::prefetch(packet.lane->channel->last);
  } else if (const Lane* lane = kind == PortIsFree ? static_cast<Port*>(to)->lowest.first : nullptr) {
    if (depth == 1) emu::prefetch(lane), emu::prefetch(static_cast<Port*>(to)->lowest.last);
    if (depth == 2) emu::prefetch(lane->first), emu::prefetch(lane->came_by);
    if (depth == 3) {
      emu::prefetch(lane->first->leg + 1), emu::prefetch<2>(lane->first->way);
      emu::prefetch(lane->came_by ? static_cast<void*>(lane->came_by->first) : lane->first->way->sender);
    }
  }
}

// What is on the cable has credit too, or a long cable could never be filled.
double Switches::room_at(const Port& port, Seconds hop_latency) const {
  return spec_.drops() || port.per_byte == 0
             ? kInfinity
             : static_cast<double>(spec_.buffer) + hop_latency / port.per_byte;
}

Port& Switches::add_port(Seconds per_byte, Seconds hop_latency) {
  Port& port = port_store_.acquire();
  port.per_byte = per_byte;
  port.turn = &port.lowest;
  port.lowest = {.port = &port, .next = &port.lowest, .room = room_at(port, hop_latency)};
  return port;
}

Channel& Switches::channel_of(LinkId link, int number, Seconds hop_latency) {
  if (link >= ports_.size()) ports_.resize(link + 1);
  if (!ports_[link]) ports_[link] = &add_port(1 / fabric_.paths.capacity(link), hop_latency);
  Port& port = *ports_[link];
  Channel* channel = &port.lowest;
  for (; number > 0; --number, channel = channel->next)
    if (channel->next == &port.lowest)
      channel->next = &channels_.emplace_back(
          Channel{.port = &port, .next = &port.lowest, .room = room_at(port, hop_latency)});
  return *channel;
}

Lane& Switches::lane_between(Channel* from, Channel& to) {
  if (spec_.drops()) from = nullptr;
  Lane& lane = lanes_.try_emplace({from, &to}, Lane{&to, from}).first->second;
  ++lane.ways;
  return lane;
}

Way& Switches::open(Sender& sender, HostId from, HostId to, double factor) {
  Way& way = ways_.acquire();
  way.users = 1;
  way.sender = &sender;
  way.latency = fabric_.paths.find(from, to, way.route).latency;
  const auto is_cable = [&](const Hop& hop) { return fabric_.solver.is_cable(hop.link); };
  const auto cables = std::ranges::count_if(way.route.hops(), is_cable);
  const Seconds hop_latency = way.latency / static_cast<double>(std::max<std::int64_t>(cables, 1));
  way.hop_latency = factor * hop_latency;
  way.has_limiters = cables < std::ssize(way.route.hops());
  way.entrance = {&open_port_->lowest};
  way.legs.assign(1, {&way.entrance});

  Channel* last = nullptr;
  LinkId last_link = 0;
  int number = 0;
  for (const Hop& hop : way.route.hops()) {
    if (!is_cable(hop)) continue;
    if (last && !spec_.drops()) number = fabric_.paths.topology().next_channel(last_link, hop.link, number);
    Channel& channel = channel_of(hop.link, number, hop_latency);
    last ? way.legs.push_back({&lane_between(last, channel)}) : void(way.entrance.channel = &channel);
    way.legs.back().per_byte = channel.port->per_byte;
    last = &channel;
    last_link = hop.link;
  }
  way.legs.emplace_back();
  return way;
}

void Switches::close(Way& way) {
  if (--way.users > 0) return;
  for (const Leg& leg : std::span(way.legs).subspan(1, way.legs.size() - 2))
    if (--leg.lane->ways == 0) lanes_.erase({leg.lane->came_by, leg.lane->channel});
  fabric_.paths.release(way.route);
  ways_.release(way);
}

// A limiter has no place on the route, so it paces packets at their source.
void Switches::send(Way& way, double bytes, std::int64_t number) {
  Packet& packet = packets_.acquire();
  packet = {nullptr, &way, way.legs.data(), &way.entrance, way.hop_latency, bytes, now(), number};
  ++way.users;
  // At a busy port it can only join the queue, which needs no event.
  if (!way.has_limiters)
    return way.entrance.channel->port->is_busy ? enqueue(packet)
                                               : add(now(), {Happening::PacketComes, &packet});
  Seconds start = now();
  for (const Hop& hop : way.route.hops()) {
    const LinkId limiter = hop.link;
    if (fabric_.solver.is_cable(limiter)) continue;
    if (limiter >= limiters_free_at_.size()) limiters_free_at_.resize(limiter + 1);
    const Seconds turn = std::max(limiters_free_at_[limiter], now());
    limiters_free_at_[limiter] = turn + bytes / fabric_.paths.capacity(limiter);
    start = std::max(start, turn);
    packet.whole_at = std::max(packet.whole_at, limiters_free_at_[limiter]);
  }
  add(std::max(start, packet.whole_at - bytes * way.entrance.channel->port->per_byte),
      {Happening::PacketComes, &packet});
}

void Switches::wake_at(Seconds time, Sender& sender, std::int64_t note) {
  add(time, {Happening::AlarmRings, &(alarms_.acquire() = {&sender, note})});
}

void Switches::deliver(Transfer& transfer, Seconds time) {
  Delivery& delivery = deliveries_.acquire();
  delivery.switches = this;
  delivery.transfer = &transfer;
  delivery.fire = [](Event& event) {
    auto& delivery = static_cast<Delivery&>(event);
    Transfer& arrived = *delivery.transfer;
    delivery.switches->deliveries_.release(delivery);
    arrived.on_arrival(arrived);
  };
  fabric_.engine.schedule(delivery, time);
  next_run_ = std::min(next_run_, time);
}

void Switches::add(Seconds time, Happening happening) {
  calendar_.add(time, happening);
  if (!is_running_ && time < next_run_) fabric_.engine.schedule(*this, next_run_ = time);
}

void Switches::run() {
  is_running_ = true;
  next_run_ = fabric_.engine.quiet_until();
  Seconds time = calendar_.earliest();
  for (; time <= next_run_ && time != kInfinity; time = calendar_.earliest()) {
    now_ = time;
    const auto [kind, to] = calendar_.take(time);
    if (kind == Happening::PacketComes) {
      enqueue(*static_cast<Packet*>(to));
    } else if (kind == Happening::PortIsFree) {
      static_cast<Port*>(to)->is_busy = false;
      serve(*static_cast<Port*>(to));
    } else {
      const Alarm alarm = *static_cast<Alarm*>(to);
      alarms_.release(*static_cast<Alarm*>(to));
      alarm.sender->wakes(alarm.note);
    }
  }
  is_running_ = false;
  next_run_ = time;
  if (time != kInfinity) fabric_.engine.schedule(*this, time);
}

void Switches::enqueue(Packet& packet) {
  Lane& lane = *packet.lane;
  Channel& channel = *lane.channel;
  Port& port = *channel.port;
  if (!port.is_busy && !channel.first && channel.room > 0) return transmit(packet, lane);
  // A host never drops what it has yet to send.
  if (spec_.drops() && lane.bytes + packet.bytes > static_cast<double>(spec_.buffer) &&
      &lane != &packet.way->entrance) {
    ++counts().drops;
    return retire(packet);
  }
  ++port.waiting;
  lane.bytes += packet.bytes;
  packet.next = nullptr;
  if (lane.first) return static_cast<void>(lane.last = lane.last->next = &packet);
  lane.first = lane.last = &packet;
  lane.next = nullptr;
  channel.last = (channel.first ? channel.last->next : channel.first) = &lane;
}

void Switches::serve(Port& port) {
  if (port.is_busy || port.waiting == 0) return;
  Channel* channel = port.turn->next;
  for (; !channel->first || channel->room <= 0; channel = channel->next)
    if (channel == port.turn) return;
  port.turn = channel;
  Lane& lane = *channel->first;
  Packet& packet = *std::exchange(lane.first, lane.first->next);
  channel->first = std::exchange(lane.next, nullptr);
  if (lane.first) channel->last = (channel->first ? channel->last->next : channel->first) = &lane;
  lane.bytes = lane.first ? lane.bytes - packet.bytes : 0;
  --port.waiting;
  transmit(packet, lane);
}

void Switches::transmit(Packet& packet, Lane& lane) {
  Port& port = *lane.channel->port;
  Channel* const came_by = lane.came_by;
  const double bytes = packet.bytes;
  const Seconds end = now_ + bytes * port.per_byte;
  port.is_busy = true;
  ++counts().hops;
  // With equal clocks, packets of two hosts would reach a full buffer at once, and rounding would choose
  // which is lost. So hosts are slower, by as much as Ethernet allows.
  constexpr double kClockTolerance = 1e-4;
  const bool lags = spec_.drops() && &lane == &packet.way->entrance;
  calendar_.add(lags ? end + kClockTolerance * (end - now_) : end, {Happening::PortIsFree, &port});
  packet.whole_at = std::max(end, packet.whole_at) + packet.hop_latency;
  const Leg& next = *++packet.leg;
  packet.lane = next.lane;
  if (next.lane) {
    lane.channel->room -= bytes;
    // On a faster cable its first byte must wait, or it would run out of bytes.
    const Seconds head = now_ + packet.hop_latency;
    calendar_.add(
        next.per_byte < port.per_byte ? std::max(head, packet.whole_at - bytes * next.per_byte) : head,
        {Happening::PacketComes, &packet});
  }
  if (&lane == &packet.way->entrance) packet.way->sender->may_send();
  if (!next.lane) {
    packet.way->sender->arrives(packet.number, packet.whole_at);
    retire(packet);
  }
  if (!came_by) return;
  came_by->room += bytes;
  serve(*came_by->port);
}

void Switches::retire(Packet& packet) {
  close(*packet.way);
  packets_.release(packet);
}

}  // namespace emu::packets
