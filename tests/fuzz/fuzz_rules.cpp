// The rules of profiles, their expressions and signatures; the rules for collectives, and --coll.
//
// It is linked without the shim and the algorithms of collectives, which reading never calls.
#include <algorithm>
#include <cmath>

#include "launcher/settings.h"
#include "libemu/mpi/coll/rules.h"
#include "libemu/platform/platform.h"
#include "preload/core/driver_hooks.h"
#include "preload/core/run.h"
#include "preload/profiles/expression.h"
#include "preload/profiles/rules.h"
#include "preload/profiles/signature.h"
#include "tests/fuzz/harness.h"

// A program with no functions, on a platform with one kernel.
namespace emu::shim {

const DriverHooks driver{};

FunctionNames::FunctionNames() = default;

std::vector<NamedFunction> FunctionNames::of_rule(const Value&, std::string_view) const { return {}; }

Run& detail::run = *new Run{.platform = {.kernels = {{{"dgemm", KernelModel{}}}}}};

}  // namespace emu::shim

namespace emu::fuzz {
namespace {

using namespace shim;

Value text_value(std::string_view text) {
  return {.kind = Value::Kind::Text, .place = "a.toml:1", .written = std::string(text)};
}

void expression(std::string_view text) {
  const Vocabulary vocabulary{
      {"m", "n", "k", "side"}, {}, {"dgemm"}, [](std::string_view, KernelShape shape) {
        return 1e-9 * static_cast<double>(shape.m);
      }};
  const Value source = text_value(text);
  const Unit unit = text.size() % 2 ? Unit::Time : Unit::None;
  const auto parsed = unless_refused("a.toml", [&] { return parse_expression(source, unit, vocabulary); });
  if (!parsed) return;
  const double value = (*parsed)([](std::size_t variable) {
    return std::array{0., 7., -1e300, 76.}.at(variable);
  });
  for (const char* type : {"char", "unsigned long", "float"}) scalar_type(type, source).bits_of(value);
}

// One argument on each line.
void signature(std::string_view text) {
  Value list{.kind = Value::Kind::List, .place = "a.toml:1"};
  for (std::size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find('\n'), text.size());
    list.children.push_back(text_value(text.substr(0, end)));
  }
  const auto arguments = unless_refused("a.toml", [&] { return parse_arguments(list); });
  if (!arguments) return;
  const std::size_t room[] = {6, 8, arguments->size()};
  for (const Argument& argument : *arguments)
    EMU_ASSERT(argument.position < room[static_cast<int>(argument.home)]);
}

void profile(std::string_view text) {
  static const FunctionNames& names = *new FunctionNames;
  unless_refused("a.toml", [&] {
    const Value file = parse_toml(text, "a.toml");
    Settings settings;
    for (const Value& list : file.entries()) {
      if (list.key != "fold" && list.key != "replace" && list.key != "sample" && list.key != "amend")
        continue;
      const Handling handling = list.key == "replace"  ? Handling::Replace
                                : list.key == "sample" ? Handling::Sample
                                                       : Handling::Amend;
      for (const Value* rule : list.tables())
        list.key == "fold" ? add_fold_rule(*rule, names) : add_call_rule(*rule, handling, names, settings);
    }
    return true;
  });
}

void check_choice(mpi::CollectiveKind kind, const mpi::Choice& choice) {
  EMU_ASSERT(choice.tuning.k >= choice.algorithm->lowest_k && choice.tuning.segment >= 0);
  EMU_ASSERT(mpi::parse_choice(kind, choice.name()).name() == choice.name());
}

void collective_rules(std::string_view text) {
  auto rules = unless_refused("rules.toml", [&] { return mpi::load_rules({saved("rules.toml", text), {}}); });
  if (!rules) return;
  for (const std::string_view name : mpi::kCollectiveNames) {
    const mpi::CollectiveKind kind = mpi::collective_named(name);
    const std::vector<mpi::Rule>& listed = rules->listed.of(kind);
    check_choice(kind, listed.at(0).choice);
    EMU_ASSERT(std::ranges::any_of(listed, [](const mpi::Rule& rule) {
      return rule.fits({0, 3, 300, 100});
    }));
  }
}

void coll_option(std::string_view text) {
  CollectiveSpec spec;
  unless_refused("", [&] { return mpi::apply_choice(spec, std::string(text)), true; });
  const std::size_t equals = text.find('=');
  if (spec.forced.empty() || text.substr(equals + 1) == "auto") return;
  const mpi::CollectiveKind kind = mpi::collective_named(text.substr(0, equals));
  check_choice(kind, mpi::parse_choice(kind, text.substr(equals + 1)));
}

}  // namespace
}  // namespace emu::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace emu::fuzz;
  if (size == 0) return 0;
  const std::string_view text(data + 1, size - 1);
  if (*data == 'e') expression(text);
  if (*data == 'a') signature(text);
  if (*data == 'p') profile(text);
  if (*data == 'r') collective_rules(text);
  if (*data == 'c') coll_option(text);
  return 0;
}
