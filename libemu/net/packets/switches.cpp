#include "libemu/net/packets/switches.h"

#include <algorithm>
#include <utility>

namespace emu::packets {

Switches::Switches(Fabric& fabric, const PacketSpec& spec)
    : Event{[](Event& event) { static_cast<Switches&>(event).run(); }}, fabric_(fabric), spec_(spec) {
  fabric.paths.topology().queue_at = [this](LinkId link) {
    return link < ports_.size() && ports_[link] ? ports_[link]->waiting : 0;
  };
}

std::size_t Switches::HashOfTurn::operator()(const Turn& turn) const noexcept {
  return 0x9e3779b97f4a7c15 * reinterpret_cast<std::uintptr_t>(turn.first) +
         reinterpret_cast<std::uintptr_t>(turn.second);
}

Port& Switches::port_of(LinkId link) {
  if (link >= ports_.size()) ports_.resize(link + 1);
  if (!ports_[link]) ports_[link] = &port_store_.emplace_back(Port{1 / fabric_.paths.capacity(link)});
  return *ports_[link];
}

Channel& Switches::channel_of(Port& port, int number, Seconds hop_latency) {
  for (Channel* each = port.turn; each;) {
    if (each->number == number) return *each;
    if ((each = each->next) == port.turn) break;
  }
  Channel& channel = channels_.emplace_back(Channel{.port = &port, .number = number});
  // What is on the cable has credit too, or a long cable could never be filled.
  channel.room = spec_.drops() || port.per_byte == 0
                     ? kInfinity
                     : static_cast<double>(spec_.buffer) + hop_latency / port.per_byte;
  if (!port.turn) port.turn = &channel;
  channel.next = &channel;
  std::swap(channel.next, port.turn->next);
  return channel;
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
  way.limiters.clear();
  for (const Hop& hop : way.route.hops())
    if (!fabric_.solver.is_cable(hop.link)) way.limiters.push_back(hop.link);
  const auto cables =
      static_cast<double>(std::max<std::size_t>(way.route.hops().size() - way.limiters.size(), 1));
  way.hop_latency = factor * way.latency / cables;

  way.lanes.assign(1, &way.entrance);
  Channel* last = nullptr;
  LinkId last_link = 0;
  for (const Hop& hop : way.route.hops()) {
    if (!fabric_.solver.is_cable(hop.link)) continue;
    const int number =
        last && !spec_.drops() ? fabric_.paths.topology().next_channel(last_link, hop.link, last->number) : 0;
    Channel& channel = channel_of(port_of(hop.link), number, way.latency / cables);
    last ? way.lanes.push_back(&lane_between(last, channel)) : void(way.entrance = {&channel});
    last = &channel;
    last_link = hop.link;
  }
  if (!last) way.entrance = {&channel_of(open_port_, 0, 0)};
  way.lanes.push_back(nullptr);
  return way;
}

void Switches::close(Way& way) {
  if (--way.users > 0) return;
  for (Lane* lane : std::span(way.lanes).subspan(1, way.lanes.size() - 2))
    if (--lane->ways == 0) lanes_.erase({lane->came_by, lane->channel});
  fabric_.paths.release(way.route);
  ways_.release(way);
}

// A limiter has no place on the route, so it paces packets at their source.
void Switches::send(Way& way, double bytes, std::int64_t number) {
  Packet& packet = packets_.acquire();
  packet = {.way = &way, .lane = way.lanes.data(), .bytes = bytes, .whole_at = now(), .number = number};
  ++way.users;
  Seconds start = now();
  for (const LinkId limiter : way.limiters) {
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
  Lane& lane = **packet.lane;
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
  Way& way = *packet.way;
  Sender& sender = *way.sender;
  Channel* const came_by = lane.came_by;
  const bool leaves_host = &lane == &way.entrance;
  const double bytes = packet.bytes;
  const Seconds end = now_ + bytes * port.per_byte;
  port.is_busy = true;
  ++counts().hops;
  calendar_.add(end, {Happening::PortIsFree, &port});
  packet.whole_at = std::max(end, packet.whole_at) + way.hop_latency;
  const Lane* next = *++packet.lane;
  if (next) {
    lane.channel->room -= bytes;
    // On a faster cable its first byte must wait, or it would run out of bytes.
    const Seconds head = now_ + way.hop_latency, per_byte = next->channel->port->per_byte;
    calendar_.add(per_byte < port.per_byte ? std::max(head, packet.whole_at - bytes * per_byte) : head,
                  {Happening::PacketComes, &packet});
  }
  if (leaves_host) sender.may_send();
  if (!next) {
    sender.arrives(packet.number, packet.whole_at);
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
