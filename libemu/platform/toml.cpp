// The only file that compiles toml++.
#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
// toml++ 3.3 asserts on typos such as "[[[a]]]" or "a = [1}", just before the checks that report them.
// Under NDEBUG it would assume those conditions instead, and let the compiler drop the checks.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/document.h"

namespace emu {
namespace {

constexpr int kDeepestNesting = 32;

// toml++ 3.3 limits nested brackets but not dotted keys, on which its recursion overflows the stack.
void check_dotted_keys(std::string_view text, const std::string& file) {
  constexpr int kMostDots = 256;
  int line = 1;
  int dots = 0;
  for (const char letter : text) {
    if (letter == '\n') ++line;
    if (letter == '\n' || letter == ',') dots = 0;
    if (letter == '.' && ++dots > kMostDots) {
      throw InputError(
          format("{}:{}: more than {} dots. Shorten the key or the line.", file, line, kMostDots));
    }
  }
}

void convert(const toml::node& node, const std::string& file, int depth, Value& value) {
  value.place = format("{}:{}", file, node.source().begin.line);
  if (depth > kDeepestNesting) {
    value.fail(format("values are nested more than {} deep. Check the brackets and dots.", kDeepestNesting));
  }
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, child] : *table) {
      Value& entry = value.children.emplace_back();
      entry.key = key.str();
      entry.path = value.path.empty() ? entry.key : value.path + "." + entry.key;
      convert(child, file, depth + 1, entry);
    }
  } else if (const toml::array* array = node.as_array()) {
    value.kind = Value::Kind::List;
    for (const toml::node& child : *array) {
      convert(child, file, depth + 1, value.children.emplace_back(Value{.path = value.path}));
    }
  } else if (const auto* text = node.as_string()) {
    value.kind = Value::Kind::Text;
    value.written = text->get();
  } else if (const auto* integer = node.as_integer()) {
    value.kind = Value::Kind::Number;
    value.written = format("{}", integer->get());
  } else if (const auto* real = node.as_floating_point()) {
    value.kind = Value::Kind::Number;
    value.written = format("{}", real->get());  // fmt's digits read back exactly
  } else if (const auto* flag = node.as_boolean()) {
    value.kind = Value::Kind::Flag;
    value.written = flag->get() ? "true" : "false";
  } else {
    value.kind = Value::Kind::Date;
  }
}

}  // namespace

Value parse_toml(std::string_view text, const std::string& file) {
  check_dotted_keys(text, file);
  try {
    Value root;
    convert(toml::parse(text), file, 0, root);
    return root;
  } catch (const toml::parse_error& error) {
    throw InputError(format(
        "{}:{}: invalid TOML ({}). Save the file as UTF-8, give each key once, and put words and values "
        "with units in straight quotes, as in latency = \"5.2 us\".",
        file, error.source().begin.line, error.description()));
  }
}

}  // namespace emu
