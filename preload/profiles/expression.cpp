// Recursive descent, into nested closures.
#include "preload/profiles/expression.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <optional>

#include "libemu/base/format.h"
#include "libemu/base/random.h"
#include "libemu/platform/spelling.h"
#include "libemu/platform/units.h"

namespace emu::shim {
namespace {

// Evaluation recurses on a rank's stack.
constexpr std::size_t kLongestText = 1000;

struct Term {
  Expression value;
  std::optional<int> seconds = 0;  // the exponent of its unit; a written zero fits any
};

struct Operation {
  std::string_view name;
  double (*apply)(double, double);
};

constexpr Operation kComparisons[] = {
    {"<=", [](double a, double b) -> double { return a <= b; }},
    {">=", [](double a, double b) -> double { return a >= b; }},
    {"==", [](double a, double b) -> double { return a == b; }},
    {"!=", [](double a, double b) -> double { return a != b; }},
    {"<", [](double a, double b) -> double { return a < b; }},
    {">", [](double a, double b) -> double { return a > b; }},
};

constexpr std::pair<std::string_view, double (*)(double)> kFunctions[] = {
    {"abs", std::fabs}, {"sqrt", std::sqrt}, {"log2", std::log2}, {"floor", std::floor}, {"ceil", std::ceil}};

Expression constant(double value) {
  return [value](const Variables&) { return value; };
}

Expression combine(double (*apply)(double, double), const Term& left, const Term& right) {
  return [apply, a = left.value, b = right.value](const Variables& in) { return apply(a(in), b(in)); };
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

class Parser {
 public:
  Parser(const Value& source, const Vocabulary& vocabulary)
      : source_(source), vocabulary_(vocabulary), text_(with_plain_spaces(source.written)), rest_(text_) {}

  Term whole() {
    Term term = comparison();
    if (skip_spaces(); !rest_.empty()) expected("an operator, such as *,");
    return term;
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void expected(std::string_view what) const {
    source_.fail(format("expected {} {}. Correct the expression.", what,
                        rest_.empty() ? "at the end" : format("before \"{}\"", rest_)));
  }

  std::string_view word() {
    const auto is_letter = [](unsigned char c) {
      return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c > 127;
    };
    skip_spaces();
    std::size_t length = 0;
    while (length < rest_.size() && (is_letter(rest_[length]) || (length > 0 && is_digit(rest_[length]))))
      ++length;
    const std::string_view found = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return found;
  }

  std::optional<int> common_unit(const Term& left, const Term& right) const {
    if (left.seconds && right.seconds && left.seconds != right.seconds)
      source_.fail(
          "it mixes a time with a plain number. Give each term its unit, as in \"2 us + 3 ns * n\".");
    return left.seconds ? left.seconds : right.seconds;
  }

  const Term& plain(const Term& term) const {
    if (term.seconds.value_or(0) != 0)
      source_.fail(
          "a time stands where a plain number must. Put the unit outside, as in \"3 ns * sqrt(n)\".");
    return term;
  }

  Term comparison() {
    Term left = sum();
    for (const Operation& operation : kComparisons) {
      if (!take(operation.name)) continue;
      const Term right = sum();
      common_unit(left, right);
      return {combine(operation.apply, left, right)};
    }
    return left;
  }

  Term sum() {
    for (Term left = product();;) {
      const bool adds = take("+");
      if (!adds && !take("-")) return left;
      const Term right = product();
      left = {
          combine(
              adds ? +[](double a, double b) { return a + b; } : +[](double a, double b) { return a - b; },
              left, right),
          common_unit(left, right)};
    }
  }

  Term product() {
    for (Term left = power();;) {
      const bool times = take("*");
      if (!times && !take("/")) return left;
      const Term right = power();
      left = {
          combine(
              times ? +[](double a, double b) { return a * b; } : +[](double a, double b) { return a / b; },
              left, right),
          left.seconds.value_or(0) + (times ? 1 : -1) * right.seconds.value_or(0)};
    }
  }

  Term power() {
    if (take("-")) {
      const Term term = power();
      return {[value = term.value](const Variables& in) { return -value(in); }, term.seconds};
    }
    Term base = operand();
    if (!take("^") && !take("**")) return base;
    return {combine(std::pow, plain(base), plain(power()))};
  }

  Term operand() {
    if (take("(")) {
      Term inner = comparison();
      if (!take(")")) expected("\")\"");
      return inner;
    }
    if (rest_.size() >= 3 && rest_[0] == '\'' && rest_[2] == '\'') {
      const char letter = rest_[1];
      rest_.remove_prefix(3);
      return {constant(letter)};
    }
    if (!rest_.empty() && (is_digit(rest_[0]) || rest_[0] == '.')) return number();
    const std::string_view name = word();
    if (name.empty()) expected("a number or a name");
    return take("(") ? call(name) : variable(name);
  }

  Term number() {
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) expected("a number");
    rest_.remove_prefix(end - rest_.data());
    const std::string_view after = rest_, name = word();
    if (name.empty()) return {constant(value), value == 0 ? std::nullopt : std::optional(0)};
    if (const std::optional<Seconds> unit = time_unit(name)) return {constant(value * *unit), 1};
    rest_ = after;
    skip_spaces();
    expected("an operator, or one of the units ps, ns, us, ms and s,");
  }

  Term variable(std::string_view name) const {
    const std::vector<std::string_view> known(vocabulary_.variables.begin(), vocabulary_.variables.end());
    const std::size_t position = std::ranges::find(known, name) - known.begin();
    if (position == known.size())
      source_.fail(format("\"{}\" is unknown. {}", name,
                          known.empty() ? "List the function's \"arguments\"." : suggest(name, known)));
    if (vocabulary_.check_use) vocabulary_.check_use(position);
    return {[position](const Variables& in) { return in(position); }};
  }

  std::vector<Term> arguments(std::string_view function, std::size_t count) {
    std::vector<Term> terms;
    do terms.push_back(comparison());
    while (take(","));
    if (!take(")")) expected("\")\"");
    if (terms.size() != count)
      source_.fail(format("{} is given {} arguments. Give it {}.", function, terms.size(), count));
    return terms;
  }

  Term call(std::string_view name) {
    std::vector<std::string_view> known = {"min", "max", "if", "draw"};
    for (const auto& [function, apply] : kFunctions) {
      known.push_back(function);
      if (name == function)
        return {
            [f = apply, x = plain(arguments(name, 1)[0]).value](const Variables& in) { return f(x(in)); }};
    }
    if (name == "min" || name == "max") {
      const std::vector<Term> of = arguments(name, 2);
      return {name == "min" ? combine(std::fmin, of[0], of[1]) : combine(std::fmax, of[0], of[1]),
              common_unit(of[0], of[1])};
    }
    if (name == "draw")
      return {[key = plain(arguments(name, 1)[0]).value, seed = vocabulary_.seed](const Variables& in) {
        return Random(seed, std::bit_cast<std::uint64_t>(key(in))).uniform();
      }};
    if (name == "if") {
      const std::vector<Term> of = arguments(name, 3);
      return {[of](const Variables& in) { return of[of[0].value(in) != 0 ? 1 : 2].value(in); },
              common_unit(of[1], of[2])};
    }
    const auto kernel = std::ranges::find(vocabulary_.kernels, name);
    if (kernel == vocabulary_.kernels.end()) {
      known.insert(known.end(), vocabulary_.kernels.begin(), vocabulary_.kernels.end());
      source_.fail(format("\"{}\" is neither a function nor a kernel that the platform gives a cost for. {}",
                          name, suggest(name, known)));
    }
    const std::vector<Term> shape = arguments(name, 3);
    for (const Term& dimension : shape) plain(dimension);
    return {[shape, kernel = *kernel, cost = vocabulary_.kernel_cost](const Variables& in) {
              const auto size = [&](int i) { return std::llround(shape[i].value(in)); };
              return cost(kernel, {size(0), size(1), size(2)});
            },
            1};
  }

  const Value& source_;
  const Vocabulary& vocabulary_;
  std::string text_;
  std::string_view rest_;
};

}  // namespace

Expression parse_expression(const Value& source, Unit unit, const Vocabulary& vocabulary) {
  if (source.kind != Value::Kind::Number && source.text().size() > kLongestText)
    source.fail(format("the expression has over {} letters. Shorten it.", kLongestText));
  const Term term = Parser(source, vocabulary).whole();
  if (unit == Unit::Time && term.seconds.value_or(1) != 1)
    source.fail(format("\"{}\" is not a time. Give it one unit, as in \"3 ns * n\".", source.written));
  if (unit == Unit::None && term.seconds.value_or(0) != 0)
    source.fail(format("\"{}\" is not a plain number. Remove its unit.", source.written));
  return term.value;
}

}  // namespace emu::shim
