#include "libemu/platform/overrides.h"

#include <algorithm>
#include <charconv>
#include <sstream>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/spelling.h"

namespace emu {
namespace {

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

// The shell has already eaten the quotes of bandwidth="56 Gbit/s".
Value parse_value(const std::string& written) {
  try {
    Value file = parse_toml("value = " + written, "--set");
    if (file.children.size() == 1) return std::move(file.children.front());
  } catch (const InputError&) {
    if (written.starts_with('[') || written.starts_with('{')) throw;
  }
  return {.kind = Value::Kind::Text, .written = written};
}

void relabel(Value& value, const std::string& path, const std::string& place) {
  value.path = path;
  value.place = place;
  for (Value& child : value.children)
    relabel(child, child.key.empty() ? path : path + "." + child.key, place);
}

Value& child_to_change(Value& parent, const std::string& key, const std::string& place) {
  if (parent.kind == Value::Kind::List) {
    std::size_t index = parent.children.size();
    const char* end = std::from_chars(key.data(), key.data() + key.size(), index).ptr;
    if (end == key.data() + key.size() && index < parent.children.size()) return parent.children[index];
    throw InputError(
        format("{}: {} is a list of {}. Follow it with the number of an item, from 0, or set all of it.",
               place, parent.path, parent.children.size()));
  }
  if (parent.kind != Value::Kind::Table)
    throw InputError(
        format("{}: {} is a single value, with no key \"{}\". End the key there.", place, parent.path, key));
  const auto child = std::ranges::find(parent.children, key, &Value::key);
  if (child != parent.children.end()) return *child;
  return parent.children.emplace_back(
      Value{.key = key, .path = parent.path.empty() ? key : parent.path + "." + key, .place = place});
}

}  // namespace

void apply_assignment(Value& file, const std::string& assignment) {
  const std::string place = "--set " + shortened(assignment);
  const std::size_t equals = assignment.find('=');
  const std::string keys = trimmed(assignment.substr(0, equals));
  const std::string written = equals == std::string::npos ? "" : trimmed(assignment.substr(equals + 1));
  if (keys.empty() || written.empty())
    throw InputError(format("{}: write KEY=VALUE, as in network.latency=2us.", place));
  if (keys.size() > kLongestName)
    throw InputError(format("{}: the key exceeds {} bytes. Shorten it.", place, kLongestName));
  if (keys == "base" || keys == "format")
    throw InputError(format("{}: only a file can say that. Use --platform.", place));

  Value* target = &file;
  std::istringstream parts(keys);
  for (std::string key; std::getline(parts, key, '.');) {
    target = &child_to_change(*target, key, place);
    target->inherited = false;
  }
  Value value = parse_value(written);
  value.key = target->key;
  relabel(value, target->path, place);
  *target = std::move(value);
}

void apply_model(NetworkSpec& network, NetworkModel model) {
  network.contention = model != NetworkModel::LogGps;
  network.packets.are_simulated = model == NetworkModel::Packet;
  if (network.packets.are_simulated && network.packets.buffer == 0)
    network.packets.buffer = std::max(PacketSpec().buffer, network.packets.size);
  if (model != NetworkModel::Fluid) return;
  network.remote.segments = network.local.segments = {MessageSegment{}};
  network.registration = {};
  network.connection = {};
}

}  // namespace emu
