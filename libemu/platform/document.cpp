#include "libemu/platform/document.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/spelling.h"
#include "libemu/platform/units.h"

namespace emu {
namespace {

using Kind = Value::Kind;

// Sizes are multiplied by times and divided by rates and factors, and the clock must stay finite.
constexpr double kLeast = 1e-30, kMost = 1e30;

double checked(const Value& value, double amount, double least, double most) {
  if (std::abs(amount) < least || std::abs(amount) > most)
    value.fail(format("\"{}\" is out of range. Check its exponent and its unit.", value.written));
  return amount;
}

[[noreturn]] void wrong_kind(const Value& value, std::string_view wanted) {
  std::string found = value.written;
  if (value.kind == Kind::Table) found = "a table";
  if (value.kind == Kind::List) found = "a list";
  if (value.kind == Kind::Date) found = "a date or a time of day";
  if (value.kind == Kind::Text) found = format("the text \"{}\"", value.written);
  value.fail(format("found {}. Write {}.", found, wanted));
}

void expect(const Value& value, Kind kind, std::string_view wanted) {
  if (value.kind != kind) wrong_kind(value, wanted);
}

double number(const Value& value, std::string_view wanted) {
  expect(value, Kind::Number, wanted);
  double result = kInfinity;
  std::from_chars(value.written.data(), value.written.data() + value.written.size(), result);
  if (!std::isfinite(result)) wrong_kind(value, wanted);
  return result;
}

template <typename Parser>
auto quantity(const Value& value, Range range, Parser parse) {
  if (value.kind != Kind::Number) expect(value, Kind::Text, "a number and its unit, in quotes");
  decltype(parse(value.written)) result = 0;
  try {
    result = parse(value.written);
  } catch (const InputError& error) {
    value.fail(error.what());
  }
  if (range == Range::NotNegative && result < 0) {
    value.fail(format("\"{}\" is negative. Write zero or more.", value.written));
  }
  if (range == Range::Positive && result <= 0) {
    value.fail(format("\"{}\" is not positive. Write a value above zero.", value.written));
  }
  return result;
}

}  // namespace

void Value::fail(std::string_view cause_and_remedy) const {
  throw InputError(format("{}: {}{}{}", place, path, path.empty() ? "" : ": ",
                          shortened(cause_and_remedy, kLongestMessage)));
}

void Value::allow_keys(const std::vector<std::string_view>& known) const {
  for (const Value& child : entries()) {
    if (std::ranges::find(known, child.key) == known.end())
      child.fail("unknown key. " + suggest(child.key, known));
  }
}

const Value* Value::find(std::string_view name) const {
  const auto child = std::ranges::find(entries(), name, &Value::key);
  return child == children.end() ? nullptr : &*child;
}

const Value& Value::require(std::string_view name, std::string_view example) const {
  const Value* child = find(name);
  if (child == nullptr) fail(format("\"{}\" is missing. Add, for example, {}", name, example));
  return *child;
}

void Value::require_format(int newest) const {
  if (find("format") == nullptr) {
    for (const Value& child : children)
      if (is_close(child.key, "format")) child.fail("unknown key. Did you mean \"format\"?");
  }
  const Value& version = require("format", format("format = {} as the first line.", newest));
  if (version.integer(1, INT32_MAX) > newest) {
    version.fail(
        format("the file is in format {}, and this emurun reads up to format {}. Use a newer emurun.",
               version.written, newest));
  }
}

void Value::inherit(Value base) {
  for (Value& theirs : base.children) {
    const auto ours = std::ranges::find(children, theirs.key, &Value::key);
    if (ours == children.end()) {
      theirs.inherited = true;
      children.push_back(std::move(theirs));
    } else if (ours->kind == Kind::Table && theirs.kind == Kind::Table) {
      ours->inherit(std::move(theirs));
    }
  }
}

const std::vector<Value>& Value::entries() const {
  if (kind != Kind::Table) wrong_kind(*this, format("a table, with its keys under a line [{}]", path));
  return children;
}

const std::vector<Value>& Value::list() const {
  expect(*this, Kind::List, "a list in square brackets");
  if (children.empty()) fail("the list is empty. Fill it, or remove the key.");
  return children;
}

std::vector<const Value*> Value::tables() const {
  if (kind == Kind::Table) return {this};
  expect(*this, Kind::List, format("tables, each under a line [[{}]]", path));
  std::vector<const Value*> result;
  for (const Value& child : list()) result.push_back(&child);
  return result;
}

const std::string& Value::text() const {
  expect(*this, Kind::Text, "a text in quotes");
  return written;
}

const std::string& Value::one_of(const std::vector<std::string_view>& choices) const {
  if (std::ranges::find(choices, text()) == choices.end()) {
    fail(format("\"{}\" is unknown. {}", written, suggest(written, choices)));
  }
  return written;
}

std::string Value::file_path() const {
  if (text().starts_with('/') || place.starts_with("--set ")) return text();
  return place.substr(0, place.rfind('/') + 1) + text();
}

bool Value::flag() const {
  expect(*this, Kind::Flag, "true or false, without quotes");
  return written == "true";
}

std::int64_t Value::integer(std::int64_t lowest, std::int64_t highest) const {
  const std::string wanted = format("a whole number from {} to {}, without quotes", lowest, highest);
  const double result = number(*this, wanted);
  if (result != std::floor(result) || result < lowest || result > highest) wrong_kind(*this, wanted);
  return std::llround(result);
}

double Value::factor() const {
  constexpr std::string_view kWanted = "a number above zero, without quotes";
  const double result = number(*this, kWanted);
  if (result <= 0) wrong_kind(*this, kWanted);
  return checked(*this, result, kLeast, kMost);
}

Seconds Value::time(Range range) const {
  const Seconds time = quantity(*this, range, [](std::string_view text) { return parse_time(text); });
  return checked(*this, time, range == Range::Positive ? kLeast : 0, kMost);
}

Seconds Value::time_per_byte() const {
  return checked(*this, quantity(*this, Range::NotNegative, parse_time_per_byte), 0, kMost);
}

Bytes Value::size() const { return quantity(*this, Range::NotNegative, parse_size); }

BytesPerSecond Value::bandwidth() const {
  return checked(*this, quantity(*this, Range::Positive, parse_bandwidth), kLeast, kInfinity);
}

}  // namespace emu
