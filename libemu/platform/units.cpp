#include "libemu/platform/units.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>

#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu {
namespace {

// Powers of ten are kept apart and applied to the digits, because 5.2 * 1e-6 is not the double 5.2e-6.
struct Scale {
  int power_of_ten = 0;
  double factor = 1;
};

struct Unit {
  std::string_view name;
  Scale scale;
};

// The two micro signs are U+00B5 and U+03BC.
constexpr Unit kFractions[] = {{"", {}},         {"m", {-3}},      {"milli", {-3}}, {"u", {-6}},
                               {"\u00b5", {-6}}, {"\u03bc", {-6}}, {"micro", {-6}}, {"n", {-9}},
                               {"nano", {-9}},   {"p", {-12}},     {"pico", {-12}}};

constexpr Unit kLongTimes[] = {{"min", {0, 60}}, {"minute", {0, 60}}, {"minutes", {0, 60}},
                               {"h", {0, 3600}}, {"hour", {0, 3600}}, {"hours", {0, 3600}}};

constexpr Unit kPrefixes[] = {
    {"", {}},           {"k", {3}},          {"K", {3}},          {"M", {6}},          {"G", {9}},
    {"T", {12}},        {"Ki", {0, 0x1p10}}, {"ki", {0, 0x1p10}}, {"Mi", {0, 0x1p20}}, {"Gi", {0, 0x1p30}},
    {"Ti", {0, 0x1p40}}};

constexpr Unit kLonePrefixes[] = {{"", {}},           {"k", {0, 0x1p10}}, {"K", {0, 0x1p10}},
                                  {"M", {0, 0x1p20}}, {"G", {0, 0x1p30}}, {"T", {0, 0x1p40}}};

std::optional<Scale> look_up(std::span<const Unit> units, std::string_view name) {
  const auto unit = std::ranges::find(units, name, &Unit::name);
  return unit == units.end() ? std::nullopt : std::optional(unit->scale);
}

bool remove_suffix(std::string_view& text, std::initializer_list<std::string_view> suffixes) {
  const auto* suffix =
      std::ranges::find_if(suffixes, [&](std::string_view end) { return text.ends_with(end); });
  if (suffix == suffixes.end()) return false;
  text.remove_suffix(suffix->size());
  return true;
}

std::optional<Scale> time_scale(std::string_view unit) {
  if (const std::optional<Scale> scale = look_up(kLongTimes, unit)) return scale;
  if (!remove_suffix(unit, {"seconds", "second", "secs", "sec", "s"})) return std::nullopt;
  return look_up(kFractions, unit);
}

std::optional<Scale> bytes_scale(std::string_view unit) {
  if (!remove_suffix(unit, {"B", "byte", "bytes", "Byte", "Bytes"})) return std::nullopt;
  return look_up(kPrefixes, unit);
}

// People write KB for 1000 bytes and for 1024, and a threshold is sensitive to the difference.
std::optional<Scale> size_scale(std::string_view unit) {
  return unit == "KB" ? std::nullopt : bytes_scale(unit);
}

std::optional<Scale> bandwidth_scale(std::string_view unit) {
  if (!remove_suffix(unit, {"ps", "/s", "/sec"})) return std::nullopt;
  if (!remove_suffix(unit, {"b", "bit", "bits", "Bit"})) return bytes_scale(unit);
  std::optional<Scale> scale = look_up(kPrefixes, unit);
  if (scale) scale->factor /= 8;
  return scale;
}

std::optional<Scale> time_per_byte_scale(std::string_view unit) {
  const std::size_t slash = unit.find('/');
  const std::optional<Scale> time = time_scale(unit.substr(0, slash));
  if (slash == std::string_view::npos) return time;
  const std::optional<Scale> size = size_scale(unit.substr(slash + 1));
  if (!time || !size) return std::nullopt;
  return Scale{time->power_of_ten - size->power_of_ten, time->factor / size->factor};
}

// A number and the unit that follows it.
class Quantity {
 public:
  Quantity(std::string_view text, std::string_view examples) : text_(text), examples_(examples) {
    constexpr std::size_t kLongest = 100;
    if (text.size() > kLongest) throw InputError(format("the value is too long. Write {}.", examples));
    const std::string plain = with_plain_spaces(text);
    text = plain;
    text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
    if (text.starts_with("\u201c") || text.starts_with("\u2018")) fail("has curly quotes");
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number_);
    if (error == std::errc::invalid_argument) fail("does not start with a number");
    if (std::isnan(number_)) fail("is not a number");
    if (error != std::errc() || !std::isfinite(number_)) fail("is out of range");
    digits_.assign(text.data(), end);
    unit_ = text.substr(digits_.size());
    std::erase(unit_, ' ');
    if (unit_.find_first_of(",.'_0123456789") == 0) {
      fail("has a decimal comma or grouped digits, which can be read in two ways");
    }
  }

  const std::string& unit() const { return unit_; }

  double scaled(const std::optional<Scale>& scale) const {
    if (number_ == 0 && (scale || unit_.empty())) return 0;
    if (!scale)
      fail(unit_.empty() ? "has no unit" : format("has the unknown or ambiguous unit \"{}\"", unit_));

    const std::size_t e = digits_.find_first_of("eE");
    const long exponent = e == std::string_view::npos ? 0 : std::stol(digits_.substr(e + 1));
    const std::string shifted = format("{}e{}", digits_.substr(0, e), exponent + scale->power_of_ten);
    double value = kInfinity;  // stays if the result is out of range
    std::from_chars(shifted.data(), shifted.data() + shifted.size(), value);
    value *= scale->factor;
    if (!std::isfinite(value)) fail("is out of range");
    return value;
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(format("\"{}\" {}. Write {}.", text_, cause, examples_));
  }

 private:
  std::string_view text_;
  std::string_view examples_;
  std::string digits_;
  double number_ = 0;
  std::string unit_;
};

}  // namespace

std::string with_plain_spaces(std::string_view text) {
  std::string result(text);
  for (const std::string_view space : {"\t", "\u00a0", "\u2009", "\u202f"}) {
    for (std::size_t at = 0; (at = result.find(space, at)) != std::string::npos;)
      result.replace(at, space.size(), " ");
  }
  return result;
}

std::optional<Seconds> time_unit(std::string_view name) {
  return time_scale(name) ? std::optional(parse_time(format("1{}", name))) : std::nullopt;
}

Seconds parse_time(std::string_view text, BareNumber bare) {
  const Quantity time(text, R"(a time such as "5.2 us", in ps, ns, us, ms, s, min or h)");
  return time.scaled(time.unit().empty() && bare == BareNumber::InSeconds ? Scale{}
                                                                          : time_scale(time.unit()));
}

Seconds parse_time_per_byte(std::string_view text) {
  const Quantity cost(text, R"(a time per byte such as "0.12 ns/B" or "1.5 us/KiB")");
  return cost.scaled(time_per_byte_scale(cost.unit()));
}

Bytes parse_size(std::string_view text) {
  const Quantity size(text,
                      R"x(a size such as 4096, "64 KiB" (1024 bytes each), "64 kB" (1000 each) or "8 MiB")x");
  const std::optional<Scale> lone = look_up(kLonePrefixes, size.unit());
  const double bytes = size.scaled(lone ? lone : size_scale(size.unit()));
  if (std::abs(bytes) > 0x1p62) size.fail("is out of range");
  const bool in_bytes = size.unit().empty() || size.unit().find_first_of("Bb") == 0;
  if (in_bytes && bytes != std::round(bytes)) size.fail("is not a whole number of bytes");
  return std::llround(bytes);
}

BytesPerSecond parse_bandwidth(std::string_view text) {
  const Quantity rate(text, R"(a bandwidth such as "56 Gbit/s" or "7 GB/s", where b is a bit and B a byte)");
  return rate.scaled(bandwidth_scale(rate.unit()));
}

double parse_power(std::string_view text) {
  constexpr Unit kPowerPrefixes[] = {{"", {}}, {"m", {-3}}, {"k", {3}}};
  const Quantity power(text, R"(a power such as "350 W" or "1.2 kW")");
  std::string_view unit = power.unit();
  const bool is_in_watts = remove_suffix(unit, {"W", "watts", "watt", "Watts", "Watt"});
  return power.scaled(is_in_watts ? look_up(kPowerPrefixes, unit) : std::nullopt);
}

}  // namespace emu
