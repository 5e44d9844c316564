#include <algorithm>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/simgrid/simgrid.h"

namespace emu {
namespace {

using Kind = Value::Kind;

std::string quoted(const std::string& text) {
  std::string result = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') result += '\\';
    result += code < 0x20 || code == 0x7f ? format("\\u{:04x}", code) : std::string(1, letter);
  }
  return result + '"';
}

// pugixml passes on any bytes, and TOML has no way to write those that are not UTF-8.
std::string checked_text(const Value& value) {
  std::string text = quoted(value.written);
  try {
    if (std::ranges::any_of(text, [](unsigned char code) { return code > 0x7f; }))
      parse_toml("a = " + text, "");
  } catch (const InputError&) {
    value.fail("the text is not UTF-8. Save the file as such, or declare its encoding.");
  }
  return text;
}

std::string on_one_line(const Value& value) {
  if (value.kind == Kind::Text) return checked_text(value);
  if (value.kind != Kind::Table && value.kind != Kind::List) return value.written;
  std::string items;
  for (const Value& child : value.children)
    items += format("{}{}{}", items.empty() ? "" : ", ", child.key.empty() ? "" : child.key + " = ",
                    on_one_line(child));
  return value.kind == Kind::Table ? format("{{ {} }}", items) : format("[{}]", items);
}

bool holds_tables(const Value& value) {
  return std::ranges::any_of(
      value.children, [](const Value& child) { return child.kind == Kind::Table || holds_tables(child); });
}

// Within an item of a list, everything is written inline.
bool needs_heading(const Value& value, bool in_list) {
  return !in_list && (value.kind == Kind::Table || std::ranges::any_of(value.children, holds_tables));
}

void write(const Value& table, bool in_list, std::string& text) {
  constexpr std::size_t kLongestLine = 100;
  for (const Value& child : table.children) {
    if (needs_heading(child, in_list)) continue;
    std::string line = on_one_line(child);
    if (child.kind == Kind::List && line.size() > kLongestLine) {
      line = "[\n";
      for (const Value& item : child.children) line += format("  {},\n", on_one_line(item));
      line += ']';
    }
    text += format("{} = {}\n", child.key, line);
  }
  for (const Value& child : table.children) {
    if (!needs_heading(child, in_list)) continue;
    const bool is_list = child.kind == Kind::List;
    for (const Value* item : child.tables()) {
      text += is_list ? format("\n[[{}]]\n", child.path) : format("\n[{}]\n", child.path);
      write(*item, is_list, text);
    }
  }
}

}  // namespace

// The keys are all ours, so none needs quotes.
std::string as_toml(const Value& table) {
  std::string text;
  write(table, false, text);
  return text;
}

}  // namespace emu
