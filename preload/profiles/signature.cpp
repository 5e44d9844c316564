#include "preload/profiles/signature.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "libemu/base/format.h"
#include "libemu/platform/spelling.h"

namespace emu::shim {
namespace {

using Kind = ScalarType::Kind;

constexpr std::size_t kIntegerRegisters = 6, kFloatingRegisters = 8;

constexpr ScalarType kTypes[] = {
    {"char", Kind::Signed, 1},     {"bool", Kind::Unsigned, 1},          {"short", Kind::Signed, 2},
    {"int", Kind::Signed, 4},      {"unsigned", Kind::Unsigned, 4},      {"unsigned int", Kind::Unsigned, 4},
    {"long", Kind::Signed, 8},     {"unsigned long", Kind::Unsigned, 8}, {"long long", Kind::Signed, 8},
    {"size_t", Kind::Unsigned, 8}, {"int32_t", Kind::Signed, 4},         {"int64_t", Kind::Signed, 8},
    {"float", Kind::Floating, 4},  {"double", Kind::Floating, 8},
};

Argument parse_declaration(const Value& source) {
  const std::string& text = source.text();
  constexpr const char* kSeparators = " \t*&";
  std::vector<std::string> words;
  for (std::size_t begin = 0, end = 0;
       (begin = text.find_first_not_of(kSeparators, end)) != std::string::npos;) {
    end = text.find_first_of(kSeparators, begin);
    if (std::string word = text.substr(begin, end - begin); word != "const") words.push_back(std::move(word));
  }
  if (words.size() < 2 || text.find_first_of(",([") != std::string::npos)
    source.fail(
        format("\"{}\" is not one type and one name. Write, for example, [\"int n\", \"double* x\"].", text));

  Argument argument{&source, words.back()};
  words.pop_back();
  for (const std::string& word : words) argument.type += (argument.type.empty() ? "" : " ") + word;
  const auto pointers =
      std::ranges::count_if(text, [](char letter) { return letter == '*' || letter == '&'; });
  argument.by_reference = pointers > 0;
  if (pointers > 1) argument.type.append(pointers - 1, '*');
  return argument;
}

}  // namespace

double ScalarType::read(const void* place) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, place, size);
  if (kind == Kind::Floating)
    return size == sizeof(float) ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                 : std::bit_cast<double>(bits);
  if (kind == Kind::Unsigned) return static_cast<double>(bits);
  const std::size_t unused = 64 - 8 * size;
  return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
}

std::uint64_t ScalarType::bits_of(double value) const {
  if (kind != Kind::Floating) return std::llrint(std::trunc(value));
  if (size == sizeof(float)) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::bit_cast<std::uint64_t>(value);
}

const ScalarType& scalar_type(std::string_view name, const Value& source) {
  std::vector<std::string_view> known;
  for (const ScalarType& type : kTypes) {
    if (type.name == name) return type;
    known.push_back(type.name);
  }
  source.fail(format("the type \"{}\" is unknown. {}", name, suggest(name, known)));
}

void* Argument::locate(const InterceptedCall& call) const {
  const std::uint64_t* word = home == Home::IntegerRegister    ? &call.registers.arguments[position]
                              : home == Home::FloatingRegister ? call.registers.xmm[position]
                                                               : &call.stack[position];
  return by_reference ? reinterpret_cast<void*>(*word) : const_cast<std::uint64_t*>(word);
}

std::vector<Argument> parse_arguments(const Value& list) {
  if (list.kind == Value::Kind::List && list.children.empty()) return {};
  std::vector<Argument> arguments;
  std::size_t integers = 0, floats = 0, stacked = 0;
  for (const Value& source : list.list()) {
    Argument argument = parse_declaration(source);
    if (std::ranges::count(arguments, argument.name, &Argument::name) != 0)
      source.fail(format("two arguments are named \"{}\". Rename one.", argument.name));
    const bool floating = !argument.by_reference && scalar_type(argument.type, source).kind == Kind::Floating;
    if (floating && floats < kFloatingRegisters) {
      argument.home = Argument::Home::FloatingRegister;
      argument.position = floats++;
    } else if (!floating && integers < kIntegerRegisters) {
      argument.home = Argument::Home::IntegerRegister;
      argument.position = integers++;
    } else {
      argument.position = stacked++;
    }
    arguments.push_back(std::move(argument));
  }
  return arguments;
}

}  // namespace emu::shim
