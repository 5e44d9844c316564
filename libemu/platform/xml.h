// The elements of an XML file, SimGrid's or hwloc's, and the numbers in their attributes as SimGrid spells
// them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libemu/platform/document.h"

namespace emu::simgrid {

struct Element {
  std::string name;
  std::string place;
  std::vector<Value> attributes;  // texts
  std::vector<Element> children;

  [[noreturn]] void fail(std::string_view cause_and_remedy) const;
  // Checks that it has no other attributes or children.
  void allow(const std::vector<std::string_view>& known_attributes,
             const std::vector<std::string_view>& known_children = {}) const;
  // To SimGrid, an empty optional attribute is an absent one.
  const Value* find(std::string_view attribute) const;
  const Value& require(std::string_view attribute) const;
  // The first choice is the default.
  std::string_view choice(std::string_view attribute, const std::vector<std::string_view>& choices) const;
};

// Text between tags is a mistake in SimGrid's files. In hwloc's it holds distances and users' data.
enum class InnerText { Refused, Skipped };

// Returns the root.
Element parse_xml(std::string_view text, const std::string& file, InnerText inner_text = InnerText::Refused);

// Trimmed, without the empty ones, and each at the place of the whole.
std::vector<Value> split(const Value& text, char separator);

enum class Dimension { None, Time, Bandwidth, Speed };

// In seconds, bytes a second or flops. A bare number is in these already.
double amount(const Value& text, Dimension dimension);
std::int64_t whole_number(const Value& text, std::int64_t lowest, std::int64_t highest);

// A time or a bandwidth as a TOML platform would write it.
Value respelt(const Value& text, Dimension dimension);

}  // namespace emu::simgrid
