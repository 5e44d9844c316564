#include "libemu/platform/load.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/schema.h"
#include "libemu/platform/shipped.h"
#include "libemu/platform/spelling.h"

namespace emu {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kLargestFile = 16 << 20;
constexpr int kMostBases = 16;

const ShippedPlatform* find_shipped(const std::string& name) {
  const std::span<const ShippedPlatform> all = shipped_platforms();
  const auto found = std::ranges::find(all, name, &ShippedPlatform::name);
  return found == all.end() ? nullptr : &*found;
}

[[noreturn]] void no_such_platform(const std::string& source) {
  std::vector<std::string_view> names;
  for (const ShippedPlatform& shipped : shipped_platforms()) names.push_back(shipped.name);
  throw InputError(
      format("there is no platform file \"{}\", and no shipped platform of that name. {}", source,
             fs::path(source).has_extension() ? "Check the path."
                                              : suggest(fs::path(source).filename().string(), names)));
}

std::string read_text(const std::string& source) {
  if (const ShippedPlatform* shipped = find_shipped(source)) return std::string(shipped->text);

  // Pipes fail here too, as they must: the launcher and the shim each read the file.
  std::error_code error;
  const std::uintmax_t size = fs::file_size(source, error);
  if (error == std::errc::no_such_file_or_directory) no_such_platform(source);
  if (error) {
    throw InputError(
        format("cannot read the platform {}: {}. Name a regular TOML file.", source, error.message()));
  }
  if (size > kLargestFile) {
    throw InputError(
        format("{} exceeds {} MiB, the limit for a platform. Check the path.", source, kLargestFile >> 20));
  }
  std::string text(size, '\0');
  if (!std::ifstream(source, std::ios::binary).read(text.data(), static_cast<std::streamsize>(size))) {
    throw InputError(
        format("cannot read the platform {}: {}. Check its permissions.", source, std::strerror(errno)));
  }
  return text;
}

Value parse_with_bases(const std::string& source, const std::string& text, int depth) {
  Value file = parse_toml(text, is_shipped_platform(source) ? format("shipped platform {}", source) : source);
  check_format_version(file);
  const Value* base = file.find("base");
  if (base == nullptr) return file;
  if (depth == kMostBases) {
    base->fail(format("more than {} bases build on each other. Check that none names itself.", kMostBases));
  }

  const std::string base_source = is_shipped_platform(base->text())
                                      ? base->text()
                                      : (fs::path(source).parent_path() / base->text()).string();
  std::string base_text;
  try {
    base_text = read_text(base_source);
  } catch (const InputError& error) {
    base->fail(error.what());
  }
  file.inherit(parse_with_bases(base_source, base_text, depth + 1));
  return file;
}

HostId hosts_needed(const Platform& platform, int ranks) { return (ranks - 1) / platform.slots_per_host + 1; }

}  // namespace

bool is_shipped_platform(const std::string& source) { return find_shipped(source) != nullptr; }

Platform load_platform(const std::string& source, int ranks) {
  Platform platform = read_platform(parse_with_bases(source, read_text(source), 0));
  if (platform.name.empty()) platform.name = fs::path(source).stem().string();
  if (platform.hosts == 0) platform.hosts = hosts_needed(platform, ranks);
  return platform;
}

std::vector<HostId> place_ranks(const Platform& platform, int ranks) {
  const std::int64_t slots = std::int64_t{platform.hosts} * platform.slots_per_host;
  if (ranks > slots) {
    throw InputError(format(
        "cannot place {} ranks: the platform {} has {} slots ({} hosts of {}). Use -np {} or fewer, or a "
        "platform with at least {} such hosts.",
        ranks, platform.name, slots, platform.hosts, platform.slots_per_host, slots,
        hosts_needed(platform, ranks)));
  }
  std::vector<HostId> hosts(ranks);
  for (int rank = 0; rank < ranks; ++rank) hosts[rank] = rank / platform.slots_per_host;
  return hosts;
}

}  // namespace emu
