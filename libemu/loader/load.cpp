#include "libemu/loader/load.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/overrides.h"
#include "libemu/platform/schema.h"
#include "libemu/platform/shipped.h"
#include "libemu/platform/simgrid/simgrid.h"
#include "libemu/platform/spelling.h"
#include "libemu/platform/text_file.h"

namespace emu {
namespace {

namespace fs = std::filesystem;

constexpr int kMostBases = 16;

const ShippedPlatform* find_shipped(const std::string& name) {
  const std::span<const ShippedPlatform> all = shipped_platforms();
  // Papers write "torus-M". Such a spelling gives way to a file of that name.
  std::string lower = name;
  for (char& letter : lower) letter = std::tolower(static_cast<unsigned char>(letter));
  std::error_code error;
  if (lower != name && fs::exists(name, error)) return nullptr;
  const auto found = std::ranges::find(all, lower, &ShippedPlatform::name);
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

std::string read_source(const std::string& source) {
  if (const ShippedPlatform* shipped = find_shipped(source)) return std::string(shipped->text);
  std::error_code error;
  if (!fs::exists(source, error) && !error) no_such_platform(source);
  return read_text_file(source, "platform");
}

// No TOML file starts with "<", after spaces and the bytes of a byte order mark.
bool is_xml(const std::string& source, std::string_view text) {
  using namespace std::string_view_literals;
  const std::size_t first = text.find_first_not_of(" \t\r\n\0\xef\xbb\xbf\xfe\xff"sv);
  return source.ends_with(".xml") || (first != std::string_view::npos && text[first] == '<');
}

Value parse_with_bases(const std::string& source, const std::string& text, int depth) {
  if (is_xml(source, text)) return parse_simgrid(text, source);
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
    base_text = read_source(base_source);
  } catch (const InputError& error) {
    base->fail(error.what());
  }
  file.inherit(parse_with_bases(base_source, base_text, depth + 1));
  return file;
}

}  // namespace

bool is_shipped_platform(const std::string& source) { return find_shipped(source) != nullptr; }

std::string platform_text(const std::string& source) {
  std::string text = read_source(source);
  if (!is_xml(source, text)) return text;
  const Value file = parse_simgrid(text, source);
  read_platform(file);  // a mistake is better reported at its line in the XML
  return as_toml(file);
}

std::optional<double> flop_rate_of_unit_speed(const std::string& source) {
  const std::string text = read_source(source);
  return is_xml(source, text) ? std::optional(simgrid_host_speed(text, source)) : std::nullopt;
}

Platform load_platform(const std::string& source, std::span<const std::string> assignments,
                       NetworkModel model) {
  Value file = parse_with_bases(source, read_source(source), 0);
  // The measurements were not made on a machine that has been changed.
  if (!assignments.empty()) apply_assignment(file, "calibrated=false");
  for (const std::string& assignment : assignments) apply_assignment(file, assignment);
  Platform platform = read_platform(file);
  if (platform.name.empty()) platform.name = fs::path(source).stem().string();
  apply_model(platform.network, model);
  return platform;
}

}  // namespace emu
