#include "libemu/platform/xml.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <pugixml.hpp>
#include <tuple>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/spelling.h"
#include "libemu/platform/units.h"

namespace emu::simgrid {
namespace {

constexpr std::size_t kMostAttributes = 64;
constexpr int kMostElements = 1 << 22;
constexpr int kMostAttributesInAll = 1 << 23;

// Each takes hundreds of bytes in memory, so they are counted first, by their punctuation.
void check_limits(std::string_view text, const std::string& file) {
  int elements = 0;
  int attributes = 0;
  char previous = 0;
  for (const char letter : text) {
    if (letter == '\0') continue;  // of UTF-16
    elements += previous == '<' && letter != '/';
    attributes += previous == '=';
    previous = letter;
  }
  if (elements > kMostElements || attributes > kMostAttributesInAll)
    throw InputError(
        format("{} has more than {} elements or {} attributes. Use <cluster> for equal hosts, or "
               "routing=\"Floyd\" in place of a route for each pair.",
               file, kMostElements, kMostAttributesInAll));
}

// pugixml counts offsets in the text's UTF-8 form, whatever it was saved in.
std::vector<std::uint32_t> line_starts(std::string_view text, pugi::xml_encoding encoding) {
  const bool big_endian = encoding == pugi::encoding_utf16_be || encoding == pugi::encoding_utf32_be;
  std::size_t width = 1;
  if (encoding == pugi::encoding_utf16_le || encoding == pugi::encoding_utf16_be) width = 2;
  if (encoding == pugi::encoding_utf32_le || encoding == pugi::encoding_utf32_be) width = 4;
  std::vector<std::uint32_t> starts = {0};
  std::uint32_t offset = 0;
  std::uint32_t previous = 0;
  for (std::size_t at = 0; at + width <= text.size(); at += width) {
    std::uint32_t unit = 0;
    for (std::size_t byte = 0; byte < width; ++byte)
      unit = unit << 8 | static_cast<unsigned char>(text[at + (big_endian ? byte : width - 1 - byte)]);
    const bool surrogate = unit >= 0xd800 && unit < 0xe000;
    offset += encoding == pugi::encoding_utf8 ? 1
              : surrogate                     ? 2
                                              : 1 + (unit >= 0x80) + (unit >= 0x800) + (unit >= 0x10000);
    if (unit == '\r' || (unit == '\n' && previous != '\r')) starts.push_back(offset);
    previous = unit;
  }
  return starts;
}

struct Converter {
  std::string file;
  std::vector<std::uint32_t> starts;
  InnerText inner_text;

  std::string place(std::ptrdiff_t offset) const {
    return format("{}:{}", file, std::ranges::upper_bound(starts, offset) - starts.begin());
  }

  std::string checked_name(std::string_view name, pugi::xml_node node) const {
    if (name.size() > kLongestName)
      throw InputError(format("{}: the name {} exceeds {} bytes. Check the element.",
                              place(node.offset_debug()), shortened(name), kLongestName));
    return std::string(name);
  }

  Element convert(pugi::xml_node node, int depth) const {
    Element element{checked_name(node.name(), node), place(node.offset_debug())};
    if (depth > kDeepestNesting)
      element.fail(format("elements are nested more than {} deep. Merge some zones.", kDeepestNesting));
    for (const pugi::xml_attribute attribute : node.attributes()) {
      // Names point into one buffer, so their distance is that in the text.
      Value value{.kind = Value::Kind::Text,
                  .key = checked_name(attribute.name(), node),
                  .path = format("<{}> {}", element.name, attribute.name()),
                  .place = place(node.offset_debug() + (attribute.name() - node.name())),
                  .written = attribute.value()};
      if (std::ranges::count(element.attributes, value.key, &Value::key) != 0)
        value.fail("the attribute is given twice. Remove one.");
      if (element.attributes.size() == kMostAttributes) value.fail("too many attributes. Check the element.");
      element.attributes.push_back(std::move(value));
    }
    for (const pugi::xml_node child : node.children()) {
      if (child.type() == pugi::node_element)
        element.children.push_back(convert(child, depth + 1));
      else if (inner_text == InnerText::Refused && element.name != "trace")
        throw InputError(format("{}: stray text inside <{}>. Remove it, or put it in a comment.",
                                place(child.offset_debug()), element.name));
    }
    return element;
  }
};

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::optional<double> prefix_scale(std::string_view prefix) {
  constexpr std::string_view kLetters = "KMGTPEZY";
  if (prefix.empty()) return 1;
  const std::size_t index = prefix == "k" ? 0 : kLetters.find(prefix.front());
  if (index == std::string_view::npos || (prefix.size() > 1 && prefix.substr(1) != "i")) return std::nullopt;
  return std::pow(prefix.size() > 1 ? 1024 : 1000, index + 1);
}

std::optional<double> unit_scale(std::string_view unit, Dimension dimension) {
  using Unit = std::pair<std::string_view, double>;
  constexpr Unit kTimes[] = {{"w", 604800}, {"d", 86400}, {"h", 3600},  {"m", 60},    {"s", 1},
                             {"ms", 1e-3},  {"us", 1e-6}, {"ns", 1e-9}, {"ps", 1e-12}};
  constexpr Unit kSpeeds[] = {{"flops", 1},       {"kiloflops", 1e3},  {"megaflops", 1e6},
                              {"gigaflops", 1e9}, {"teraflops", 1e12}, {"petaflops", 1e15},
                              {"exaflops", 1e18}, {"zetaflops", 1e21}, {"yottaflops", 1e24}};
  if (unit.empty()) return 1;
  if (dimension == Dimension::Time || dimension == Dimension::Speed) {
    for (const auto& [name, scale] : dimension == Dimension::Time ? kTimes : kSpeeds)
      if (name == unit) return scale;
  }
  if (dimension == Dimension::Speed && unit.ends_with('f'))
    return prefix_scale(unit.substr(0, unit.size() - 1));
  if (dimension == Dimension::Bandwidth && (unit.ends_with("Bps") || unit.ends_with("bps"))) {
    if (const std::optional<double> scale = prefix_scale(unit.substr(0, unit.size() - 3)))
      return unit.ends_with("bps") ? *scale / 8 : *scale;
  }
  return std::nullopt;
}

}  // namespace

void Element::fail(std::string_view cause_and_remedy) const {
  throw InputError(format("{}: <{}>: {}", place, name, shortened(cause_and_remedy, kLongestMessage)));
}

void Element::allow(const std::vector<std::string_view>& known_attributes,
                    const std::vector<std::string_view>& known_children) const {
  for (const Value& attribute : attributes) {
    if (std::ranges::count(known_attributes, attribute.key) == 0)
      attribute.fail("unknown attribute. " + suggest(attribute.key, known_attributes));
  }
  for (const Element& child : children) {
    if (std::ranges::count(known_children, child.name) == 0)
      child.fail(format("this element has no place in <{}>. {}", name,
                        known_children.empty() ? "Move it out." : suggest(child.name, known_children)));
  }
}

const Value* Element::find(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &Value::key);
  return found == attributes.end() || found->written.empty() ? nullptr : &*found;
}

const Value& Element::require(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &Value::key);
  if (found == attributes.end()) fail(format("the attribute \"{}\" is missing. Add it.", attribute));
  return *found;
}

std::string_view Element::choice(std::string_view attribute,
                                 const std::vector<std::string_view>& choices) const {
  const Value* value = find(attribute);
  return value != nullptr ? std::string_view(value->one_of(choices)) : choices.front();
}

Element parse_xml(std::string_view text, const std::string& file, InnerText inner_text) {
  check_limits(text, file);
  pugi::xml_document document;
  const pugi::xml_parse_result result =
      document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata);
  const Converter converter{file, line_starts(text, result.encoding), inner_text};
  if (!result)
    throw InputError(
        format("{}: invalid XML ({}). Close each element, and put each value in straight quotes.",
               converter.place(result.offset), result.description()));
  const pugi::xml_node root = document.document_element();
  if (const pugi::xml_node extra = root.next_sibling())
    throw InputError(format("{}: something follows the end of <{}>. Move it inside.",
                            converter.place(extra.offset_debug()), shortened(root.name())));
  return converter.convert(root, 0);
}

std::vector<Value> split(const Value& text, char separator) {
  constexpr std::size_t kMostParts = 1 << 18;
  std::vector<Value> parts;
  const std::string_view whole = text.written;
  for (std::size_t begin = 0, end = 0; begin < whole.size(); begin = end + 1) {
    end = std::min(whole.find(separator, begin), whole.size());
    const std::string_view part = trimmed(whole.substr(begin, end - begin));
    if (part.empty()) continue;
    if (parts.size() == kMostParts) text.fail(format("more than {} items. Shorten the list.", kMostParts));
    parts.push_back(
        {.kind = text.kind, .path = text.path, .place = text.place, .written = std::string(part)});
  }
  return parts;
}

double amount(const Value& text, Dimension dimension) {
  std::string_view written = trimmed(text.written);
  if (written.starts_with('+')) written.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(written.data(), written.data() + written.size(), number);
  const std::optional<double> scale = unit_scale(trimmed(written.substr(end - written.data())), dimension);
  if (error == std::errc() && scale && std::isfinite(number * *scale)) return number * *scale;
  // Spellings that SimGrid lacks mean what they do in TOML.
  try {
    if (dimension == Dimension::Time) return parse_time(text.written);
    if (dimension == Dimension::Bandwidth) return parse_bandwidth(text.written);
  } catch (const InputError& refusal) {
    text.fail(refusal.what());
  }
  text.fail(format("cannot read \"{}\". Write {}.", text.written,
                   dimension == Dimension::Speed ? "a speed such as 2.5Gf" : "a number such as 0.5"));
}

std::int64_t whole_number(const Value& text, std::int64_t lowest, std::int64_t highest) {
  const std::string_view written = trimmed(text.written);
  double number = 0;
  const auto [end, error] = std::from_chars(written.data(), written.data() + written.size(), number);
  if (error != std::errc() || end != written.data() + written.size() || number != std::floor(number) ||
      number < static_cast<double>(lowest) || number > static_cast<double>(highest))
    text.fail(format("found \"{}\". Write a whole number from {} to {}.", text.written, lowest, highest));
  return std::llround(number);
}

Value respelt(const Value& text, Dimension dimension) {
  const double number = amount(text, dimension);
  const bool is_time = dimension == Dimension::Time;
  if (number < 0 || (number == 0 && !is_time))
    text.fail(
        format("found \"{}\". Write {}.", text.written, is_time ? "zero or more" : "a value above zero"));
  Value result = text;
  try {
    // The units that both formats know mean the same in both, and the user's spelling reads best.
    std::ignore = is_time ? parse_time(text.written) : parse_bandwidth(text.written);
  } catch (const InputError&) {
    result.written = format("{} {}", number, is_time ? "s" : "B/s");
  }
  return result;
}

}  // namespace emu::simgrid
