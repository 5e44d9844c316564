#include "libemu/platform/schema.h"

#include "libemu/base/format.h"
#include "libemu/base/noise.h"
#include "libemu/platform/graph.h"
#include "libemu/platform/hosts_schema.h"
#include "libemu/platform/kernels_schema.h"
#include "libemu/platform/power_schema.h"
#include "libemu/platform/topology_schema.h"

namespace emu {
namespace {

constexpr int kFormatVersion = 1;
constexpr LinkSpec kDefaultLoopback{.bandwidth = 10e9, .latency = 200e-9};
constexpr Bytes kDefaultDetachedBelow = 65536;

Seconds read_latency(const Value& value, const NetworkSpec& network) {
  const Seconds latency = value.time(Range::NotNegative);
  if (latency == 0 && network.sharing == Sharing::InverseLatency && network.sharing_bytes == 0) {
    value.fail(
        "inverse-latency sharing divides by the latency. Write one above zero, or sharing = \"equal\".");
  }
  return latency;
}

void read_loopback(const Value& table, NetworkSpec& network) {
  table.allow_keys({"enabled", "bandwidth", "latency", "shared"});
  if (const Value* enabled = table.find("enabled")) network.has_loopback = enabled->flag();
  if (const Value* bandwidth = table.find("bandwidth")) network.loopback.bandwidth = bandwidth->bandwidth();
  if (const Value* latency = table.find("latency"))
    network.loopback.latency = latency->time(Range::NotNegative);
  if (const Value* shared = table.find("shared")) network.loopback_shared = shared->flag();
}

bool is_graph(const Value& table) {
  const Value* topology = table.find("topology");
  return topology != nullptr && topology->text() == "graph";
}

void read_cable(const Value& table, NetworkSpec& network) {
  if (is_graph(table)) {
    for (const std::string_view key : {"bandwidth", "latency", "duplex"}) {
      if (const Value* value = table.find(key); value != nullptr && !value->inherited)
        value->fail("each link of a graph has its own. Set it under network.graph.");
    }
    return;
  }
  network.link.bandwidth = table.require("bandwidth", "bandwidth = \"56 Gbit/s\"").bandwidth();
  network.link.latency = read_latency(table.require("latency", "latency = \"1 us\""), network);
  if (const Value* duplex = table.find("duplex")) network.link.duplex = read_duplex(*duplex);
}

double read_message_rate(const Value& value) {
  // Data sheets give it in millions.
  constexpr double kLeastPlausible = 1000;
  if (value.factor() < kLeastPlausible)
    value.fail("no card is that slow. Give messages a second, as in message_rate = 150e6.");
  return value.factor();
}

NetworkScale read_scale(const Value& table) {
  table.allow_keys({"latency", "bandwidth", "overheads"});
  NetworkScale scale;
  if (const Value* latency = table.find("latency")) scale.latency = latency->factor();
  if (const Value* bandwidth = table.find("bandwidth")) scale.bandwidth = bandwidth->factor();
  if (const Value* overheads = table.find("overheads")) scale.overheads = overheads->factor();
  return scale;
}

PacketSpec read_packets(const Value& table) {
  constexpr Bytes kSmallest = 32;
  table.allow_keys({"size", "buffer", "retransmission_timeout"});
  PacketSpec packets;
  const Value* size = table.find("size");
  const Value* buffer = table.find("buffer");
  if (size != nullptr) packets.size = size->size();
  if (buffer != nullptr) packets.buffer = buffer->size();
  if (const Value* timeout = table.find("retransmission_timeout"))
    packets.retransmission_timeout = timeout->time(Range::NotNegative);
  if (size != nullptr && packets.size < kSmallest)
    size->fail(
        format("no packet is that small. Write at least {} bytes, as in size = \"4 KiB\".", kSmallest));
  if (packets.buffer < packets.size && (packets.buffer != 0 || packets.drops()))
    (buffer != nullptr ? *buffer : table)
        .fail(format("a buffer of {} bytes cannot hold a packet of {}. Write a larger buffer.",
                     packets.buffer, packets.size));
  return packets;
}

// All but the topology.
NetworkSpec read_network(const Value& table) {
  table.allow_keys({"topology",       "bandwidth",    "latency",       "duplex",         "host_limiter",
                    "switch_limiter", "sharing",      "sharing_bytes", "window",         "loopback",
                    "backbone",       "fat_tree",     "torus",         "dragonfly",      "cabinets",
                    "graph",          "message_rate", "rails",         "slurm_topology", "uplink_bandwidth",
                    "scale",          "packets",      "power"});
  NetworkSpec network;
  const Value* sharing = table.find("sharing");
  if (sharing != nullptr && sharing->one_of({"equal", "inverse-latency"}) == "inverse-latency") {
    network.sharing = Sharing::InverseLatency;
  }
  if (const Value* bytes = table.find("sharing_bytes")) network.sharing_bytes = bytes->size();
  if (const Value* window = table.find("window")) network.window = window->size();
  read_cable(table, network);
  if (const Value* limiter = table.find("host_limiter")) network.host_limiter = limiter->bandwidth();
  if (const Value* rate = table.find("message_rate")) network.message_rate = read_message_rate(*rate);
  if (const Value* rails = table.find("rails")) {
    constexpr int kMostRails = 64;
    network.rails = static_cast<int>(rails->integer(1, kMostRails));
    if (is_graph(table) && network.rails > 1)
      rails->fail("a graph has no rails. Give its links the bandwidth of all of them, and remove this.");
  }
  if (const Value* scale = table.find("scale")) network.scale = read_scale(*scale);
  if (const Value* packets = table.find("packets")) network.packets = read_packets(*packets);
  network.loopback = kDefaultLoopback;
  if (const Value* loopback = table.find("loopback")) read_loopback(*loopback, network);
  return network;
}

// An empty list is allowed here, as it cancels that of a base.
std::vector<std::string> read_texts(const Value& list) {
  std::vector<std::string> texts;
  if (list.kind == Value::Kind::List && list.children.empty()) return texts;
  for (const Value& text : list.list()) texts.push_back(text.text());
  return texts;
}

// The name of a shipped set has no dot or slash.
std::string read_rules(const Value& value) {
  return value.text().find_first_of("./") == std::string::npos ? value.text() : value.file_path();
}

CollectiveSpec read_collectives(const Value& table) {
  table.allow_keys({"rules", "forced"});
  CollectiveSpec collectives;
  if (const Value* rules = table.find("rules")) collectives.rules = read_rules(*rules);
  if (const Value* forced = table.find("forced")) collectives.forced = read_texts(*forced);
  return collectives;
}

LinearCost read_overhead(const Value& segment, const std::string& call) {
  LinearCost cost;
  if (const Value* fixed = segment.find(call)) cost.fixed = fixed->time(Range::NotNegative);
  if (const Value* slope = segment.find(call + "_per_byte")) cost.per_byte = slope->time_per_byte();
  return cost;
}

enum class Reach { Remote, Local };

MessageSegment read_segment(const Value& table, Reach reach) {
  std::vector<std::string_view> keys{"from",
                                     "send",
                                     "send_per_byte",
                                     "isend",
                                     "isend_per_byte",
                                     "receive",
                                     "receive_per_byte",
                                     "latency_factor",
                                     "bandwidth_factor",
                                     "flow_bandwidth",
                                     "busy_flow_bandwidth",
                                     "deviation",
                                     "delay"};
  if (reach == Reach::Local) keys.emplace_back("host_bandwidth");
  table.allow_keys(keys);
  MessageSegment segment;
  segment.from = table.require("from", "from = 0").size();
  segment.send = read_overhead(table, "send");
  segment.isend = read_overhead(table, "isend");
  segment.receive = read_overhead(table, "receive");
  if (const Value* factor = table.find("latency_factor")) segment.latency_factor = factor->factor();
  if (const Value* delay = table.find("delay")) segment.delay = delay->time(Range::NotNegative);
  if (const Value* factor = table.find("bandwidth_factor")) segment.bandwidth_factor = factor->factor();
  if (const Value* most = table.find("flow_bandwidth")) segment.flow_bandwidth = most->bandwidth();
  if (const Value* busy = table.find("busy_flow_bandwidth")) segment.busy_flow_bandwidth = busy->bandwidth();
  if (const Value* most = table.find("host_bandwidth")) segment.host_bandwidth = most->bandwidth();
  if (const Value* deviation = table.find("deviation")) {
    segment.deviation = deviation->factor();
    if (segment.deviation * -kLeastNoise > 1)
      deviation->fail("some transfers would take less than no time. Write at most 0.75.");
  }
  return segment;
}

std::vector<MessageSegment> read_segments(const Value& list, Reach reach) {
  std::vector<MessageSegment> segments;
  for (const Value* table : list.tables()) {
    const MessageSegment segment = read_segment(*table, reach);
    if (segments.empty() && segment.from != 0) {
      table->find("from")->fail(
          format("no segment covers messages below {} bytes. Start the first one at 0.", segment.from));
    }
    if (!segments.empty() && segment.from <= segments.back().from) {
      table->find("from")->fail(
          format("a segment from {} bytes follows one from {}. List them by increasing size.", segment.from,
                 segments.back().from));
    }
    segments.push_back(segment);
  }
  return segments;
}

void read_message_spec(const Value& table, Reach reach, MessageSpec& spec) {
  const Value* asynchronous = table.find("asynchronous_below");
  if (asynchronous != nullptr) spec.asynchronous_below = asynchronous->size();
  if (const Value* detached = table.find("detached_below")) spec.detached_below = detached->size();
  if (spec.asynchronous_below > spec.detached_below) {
    (asynchronous != nullptr ? *asynchronous : table)
        .fail(format(
            "asynchronous_below ({} bytes) exceeds detached_below ({}). Set detached_below at least as high.",
            spec.asynchronous_below, spec.detached_below));
  }
  if (const Value* header = table.find("header")) spec.header = header->size();
  if (const Value* segments = table.find("segments")) spec.segments = read_segments(*segments, reach);
}

RegistrationSpec read_registration(const Value& table) {
  constexpr int kMostBuffers = 4096;
  table.allow_keys({"time", "buffers"});
  return {table.require("time", "time = \"30 us\"").time(Range::NotNegative),
          static_cast<int>(table.require("buffers", "buffers = 100").integer(1, kMostBuffers))};
}

ConnectionSpec read_connection(const Value& table) {
  table.allow_keys({"least_hosts", "most_hosts", "send", "delay"});
  ConnectionSpec connection{.most_hosts = kMostHosts};
  connection.least_hosts = table.require("least_hosts", "least_hosts = 65").integer(1, kMostHosts);
  if (const Value* most = table.find("most_hosts"))
    connection.most_hosts = most->integer(connection.least_hosts, kMostHosts);
  connection.delay = table.require("delay", "delay = \"2 us\"").time(Range::NotNegative);
  if (const Value* send = table.find("send")) connection.send = send->time(Range::NotNegative);
  return connection;
}

void read_remote_messages(const Value& table, NetworkSpec& network) {
  table.allow_keys(
      {"asynchronous_below", "detached_below", "header", "segments", "registration", "connection"});
  read_message_spec(table, Reach::Remote, network.remote);
  if (const Value* registration = table.find("registration"))
    network.registration = read_registration(*registration);
  if (const Value* connection = table.find("connection")) network.connection = read_connection(*connection);
}

void read_local_messages(const Value& table, NetworkSpec& network) {
  table.allow_keys({"asynchronous_below", "detached_below", "header", "segments", "copies"});
  read_message_spec(table, Reach::Local, network.local);
  if (const Value* copies = table.find("copies")) network.local_copies = copies->factor();
}

void read_messages(const Value& table, NetworkSpec& network) {
  table.allow_keys({"remote", "local", "copied_by_cores"});
  if (const Value* copied = table.find("copied_by_cores")) network.local_copies_take_turns = copied->flag();
  network.remote = {.detached_below = kDefaultDetachedBelow, .segments = {MessageSegment{}}};
  if (const Value* remote = table.find("remote")) read_remote_messages(*remote, network);
  // The protocol carries over to the loopback, but not the segments: they were fitted to another link.
  network.local = network.remote;
  network.local.segments.assign(1, MessageSegment{});
  if (const Value* local = table.find("local")) read_local_messages(*local, network);
}

CallCosts read_calls(const Value& table) {
  table.allow_keys(
      {"probe", "test", "clock", "context_switch", "spawn", "block", "sendrecv", "partitions", "progress"});
  CallCosts calls;
  if (const Value* probe = table.find("probe")) calls.probe = probe->time(Range::Positive);
  if (const Value* test = table.find("test")) calls.test = test->time(Range::Positive);
  if (const Value* clock = table.find("clock")) calls.clock = clock->time(Range::Positive);
  if (const Value* cost = table.find("context_switch")) calls.context_switch = cost->time(Range::NotNegative);
  if (const Value* cost = table.find("spawn")) calls.spawn = cost->time(Range::NotNegative);
  if (const Value* cost = table.find("block")) calls.block = cost->time(Range::NotNegative);
  if (const Value* sendrecv = table.find("sendrecv"))
    calls.sendrecv_is_isend = sendrecv->one_of({"send", "isend"}) == "isend";
  if (const Value* partitions = table.find("partitions"))
    calls.sends_each_partition = partitions->one_of({"whole", "each"}) == "each";
  if (const Value* progress = table.find("progress")) {
    const std::string& when = progress->one_of({"calls", "both-ends", "background"});
    if (when != "calls")
      calls.progress = when == "background" ? Progress::InBackground : Progress::InCallsAtBothEnds;
  }
  return calls;
}

StorageSpec read_storage(const Value& table) {
  table.allow_keys({"latency", "bandwidth"});
  const Value* latency = table.find("latency");
  const Value* bandwidth = table.find("bandwidth");
  StorageSpec storage;
  if (latency != nullptr) storage.latency = latency->time(Range::Positive);
  if (bandwidth != nullptr) storage.bandwidth = bandwidth->bandwidth();
  storage.assumed = latency == nullptr || bandwidth == nullptr;
  return storage;
}

}  // namespace

void check_format_version(const Value& file) { file.require_format(kFormatVersion); }

Platform read_platform(const Value& file) {
  file.allow_keys({"format", "base", "name", "description", "calibrated", "hosts", "network", "messages",
                   "calls", "storage", "kernels", "collectives", "notices", "errors"});
  // What a base says of itself is not true of a platform that changes it.
  const auto own = [&](std::string_view name) {
    const Value* value = file.find(name);
    return value != nullptr && !value->inherited ? value : nullptr;
  };
  const Value empty;
  const auto table_or_empty = [&](std::string_view name) -> const Value& {
    const Value* table = file.find(name);
    return table != nullptr ? *table : empty;
  };
  Platform platform;
  if (const Value* name = own("name")) platform.name = name->text();
  if (const Value* description = own("description")) platform.description = description->text();
  if (const Value* calibrated = own("calibrated")) platform.calibrated = calibrated->flag();
  if (const Value* errors = own("errors")) platform.errors = read_known_errors(*errors);
  if (const Value* notices = file.find("notices")) platform.notices = read_texts(*notices);

  const Value& network =
      file.require("network", R"([network] with bandwidth = "56 Gbit/s" and latency = "1 us")");
  platform.network = read_network(network);
  read_hosts(table_or_empty("hosts"), read_topology(network, platform), platform);
  if (is_graph(network))
    platform.network.topology = read_graph(network.require("graph", "[[network.graph.zones]]"), platform);
  read_messages(table_or_empty("messages"), platform.network);
  if (const Value* calls = file.find("calls")) platform.calls = read_calls(*calls);
  if (const Value* storage = file.find("storage")) platform.storage = read_storage(*storage);
  if (const Value* collectives = file.find("collectives"))
    platform.collectives = read_collectives(*collectives);
  platform.kernels = read_kernels(table_or_empty("kernels"), platform);
  platform.power = read_power(file, platform);
  return platform;
}

}  // namespace emu
