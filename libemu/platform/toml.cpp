// The only file that compiles toml++.
#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
// toml++ 3.3 asserts on typos such as "[[[a]]]" or "a = [1}", just before the checks that report them.
// Under NDEBUG it would assume those conditions instead, and let the compiler drop the checks.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include <algorithm>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/document.h"
#include "libemu/platform/spelling.h"

namespace emu {
namespace {

constexpr int kMostDots = 256;
constexpr int kMostValues = 1 << 23;

// Where the comment or the string that starts at `at` has its last byte.
std::size_t end_of_text(std::string_view text, std::size_t at) {
  const char opening = text[at];
  if (opening == '#') return std::min(text.find('\n', at), text.size()) - 1;
  const std::string triple(3, opening);
  const std::size_t quotes = text.substr(at).starts_with(triple) ? 3 : 1;
  for (at += quotes; at < text.size(); ++at) {
    if (opening == '"' && text[at] == '\\') {
      ++at;
    } else if (quotes == 1 && text[at] == opening) {
      return at;
    } else if (text.substr(at).starts_with(triple)) {
      return std::min(text.find_first_not_of(opening, at), text.size()) - 1;
    }
  }
  return text.size() - 1;
}

// toml++ 3.3 limits nested brackets but not dotted keys, on which its recursion overflows the stack. And a
// value of two bytes takes hundreds in memory. So both are counted first, by their punctuation.
void check_limits(std::string_view text, const std::string& file) {
  int dots = 0;
  int values = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto refuse = [&](int most, std::string_view what_and_remedy) {
      const auto line = std::ranges::count(text.substr(0, at), '\n') + 1;
      throw InputError(format("{}:{}: more than {} {}", file, line, most, what_and_remedy));
    };
    const char letter = text[at];
    if (letter == '#' || letter == '"' || letter == '\'') at = end_of_text(text, at);
    if (letter == '\n' || letter == ',') dots = 0;
    if (letter == '.' && ++dots > kMostDots) refuse(kMostDots, "dots. Shorten the key or the line.");
    if ((letter == '.' || letter == ',' || letter == '=' || letter == '[') && ++values > kMostValues)
      refuse(kMostValues, "keys and values. Use a topology or groups in place of long lists.");
  }
}

std::string_view line_of(std::string_view text, std::size_t number) {
  for (; number > 1; --number) text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find_first_of("\r\n"));
}

// By the words of toml++'s complaint.
std::string remedy_for(std::string_view complaint, std::string_view line) {
  constexpr std::string_view kEncoding = "Save the file as UTF-8, not as UTF-16 or Latin-1.";
  constexpr std::string_view kTwice = "Give each key, and each [table], only once.";
  constexpr std::string_view kBackslash = "Put a text that has backslashes in single quotes.";
  constexpr std::pair<std::string_view, std::string_view> kRemedies[] = {
      {"utf-8", kEncoding},
      {"u0000", kEncoding},
      {"cannot redefine", kTwice},
      {"cannot insert", kTwice},
      {"escape sequence", kBackslash},
      {"unicode scalar", kBackslash},
      {"after '\\r'", "Save the file with Unix or Windows line endings."},
      {"u00A0", "That is a no-break space: type a plain one."},
      {"nested value depth", "Check the brackets: values may be nested 32 deep."},
      {"whitespace, saw ','", "Write a decimal point and no thousands separator; a list needs [brackets]."}};
  for (const auto& [words, remedy] : kRemedies)
    if (complaint.find(words) != std::string_view::npos) return std::string(remedy);
  for (const std::string_view quote : {"\u201c", "\u201d", "\u201e", "\u2018", "\u2019", "\u00ab"}) {
    if (line.substr(0, line.find('#')).find(quote) != std::string_view::npos)
      return "The line has curly quotes: type straight quotes, as in latency = \"5.2 us\".";
  }
  return "Write key = value or [table] on each line, with words and units in straight quotes, as in latency "
         "= "
         "\"5.2 us\".";
}

void convert(const toml::node& node, const std::string& file, int depth, Value& value) {
  value.place = format("{}:{}", file, node.source().begin.line);
  if (depth > kDeepestNesting) {
    value.fail(format("values are nested more than {} deep. Check the brackets and dots.", kDeepestNesting));
  }
  if (const toml::table* table = node.as_table()) {
    value.children.reserve(table->size());
    for (const auto& [key, child] : *table) {
      Value& entry = value.children.emplace_back();
      entry.key = key.str();
      entry.path = value.path.empty() ? entry.key : value.path + "." + entry.key;
      if (entry.path.size() > kLongestName)
        throw InputError(format("{}:{}: the key {} exceeds {} bytes. Shorten it.", file,
                                child.source().begin.line, shortened(entry.path), kLongestName));
      convert(child, file, depth + 1, entry);
    }
  } else if (const toml::array* array = node.as_array()) {
    value.kind = Value::Kind::List;
    value.children.reserve(array->size());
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
  check_limits(text, file);
  try {
    Value root;
    convert(toml::parse(text), file, 0, root);
    return root;
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    throw InputError(format("{}:{}: invalid TOML ({}). {}", file, line, error.description(),
                            remedy_for(error.description(), line_of(text, line))));
  }
}

}  // namespace emu
