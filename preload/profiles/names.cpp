#include "preload/profiles/names.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>

#include "libemu/base/format.h"
#include "libemu/platform/spelling.h"
#include "preload/image/loaded_objects.h"

namespace emu::shim {
namespace {

constexpr std::string_view kModuleMark = "_MOD_";

// Compilers add a suffix after a dot: name.cold, name.part.0, name.isra.0.
std::string_view without_suffix(std::string_view symbol) { return symbol.substr(0, symbol.find('.')); }

// "Grid::smooth(int)" for C++, "grids::smooth" for a Fortran module, and otherwise the symbol.
std::string spell(std::string_view symbol) {
  std::string name(without_suffix(symbol));
  if (const std::size_t mark = name.find(kModuleMark, 2); name.starts_with("__") && mark != std::string::npos)
    return name.replace(mark, kModuleMark.size(), "::").substr(2);
  if (char* demangled =
          name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr) {
    name = demangled;
    std::free(demangled);
  }
  if (const std::size_t tag = name.find("[abi:"); tag != std::string::npos)
    name.erase(tag, name.find(']', tag) + 1 - tag);
  for (std::size_t at = 0; (at = name.find("(anonymous namespace)::")) != std::string::npos;)
    name.erase(at, name.find(')', at) + 3 - at);
  return name;
}

// Also without the return type that a template's name begins with.
std::string_view without_parameters(std::string_view spelling) {
  std::size_t end = spelling.rfind(')');
  if (end == std::string_view::npos) return spelling;
  for (int depth = 1; depth > 0 && end-- > 1;) depth += (spelling[end] == ')') - (spelling[end] == '(');
  spelling = spelling.substr(0, end);
  if (spelling.ends_with('>')) spelling.remove_prefix(spelling.rfind(' ', spelling.find('<')) + 1);
  return spelling;
}

std::string in_lower_case(std::string text) {
  for (char& letter : text)
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  return text;
}

bool is_fortran_name(std::string_view lower, std::string_view symbol, std::string_view spelling) {
  if (symbol.find(kModuleMark) != std::string_view::npos)
    return spelling == lower || spelling.substr(spelling.rfind(':') + 1) == lower;
  return spelling.ends_with('_') && spelling.substr(0, spelling.size() - 1) == lower;
}

}  // namespace

FunctionNames::FunctionNames() {
  std::vector<LoadedObject> scanned = scan_loaded_objects();
  add(*object_at(scanned.front().dynamic), Executable());
  for (const LoadedObject* library : dependencies_of_executable(scanned))
    if (!library->contains(reinterpret_cast<const void*>(&spell)))
      add(*object_at(library->dynamic), Executable(library->path, library->base));
}

void FunctionNames::add(const LoadedObject& loaded, Executable file) {
  Object& object = objects_.emplace_back(Object{&loaded, std::move(file)});
  object.symbols = object.file.function_names();
  for (const std::string_view symbol : object.symbols) object.spellings.push_back(spell(symbol));
}

std::optional<NamedFunction> FunctionNames::find(const Value& name) const {
  const std::string& wanted = name.text();
  const std::string lower = in_lower_case(wanted);
  for (const Object& object : objects_) {
    for (const bool as_fortran : {false, true}) {
      NamedFunction found{&name, object.loaded};
      for (std::size_t i = 0; i < object.symbols.size(); ++i) {
        const std::string_view symbol = object.symbols[i], spelling = object.spellings[i];
        if (as_fortran ? !is_fortran_name(lower, symbol, spelling)
                       : symbol != wanted && spelling != wanted && without_parameters(spelling) != wanted)
          continue;
        for (Function& piece : object.file.pieces(symbol))
          if (std::ranges::count(found.pieces, piece.code, &Function::code) == 0 &&
              !piece.name.ends_with(".localalias"))
            found.pieces.push_back(std::move(piece));
      }
      if (!found.pieces.empty()) return found;
    }
  }
  return std::nullopt;
}

void FunctionNames::report_missing(const Value& name) const {
  const bool has_parameters = name.text().find('(') != std::string::npos;
  std::vector<std::string_view> known;
  for (const Object& object : objects_)
    for (const std::string& spelling : object.spellings)
      known.push_back(has_parameters ? spelling : without_parameters(spelling));
  std::string remedy = suggest(name.text(), known);
  if (!remedy.ends_with('?')) remedy = "No name is near it; `nm -C` lists them.";
  const Executable& program = objects_.front().file;
  name.fail(format(
      "{} and its libraries have no function \"{}\". {}\n{}", program.path(), name.text(), remedy,
      program.stripped() ? "The program is stripped: its own functions need a build without strip or -s."
                         : "A function that was inlined everywhere has no name: then name its caller."));
}

std::vector<NamedFunction> FunctionNames::of_rule(const Value& rule, std::string_view key) const {
  const Value& given = rule.require(key, "function = \"smooth\"");
  const bool optional = is_optional(rule);
  std::vector<NamedFunction> functions;
  for (const Value& name : given.kind == Value::Kind::List ? std::span(given.list()) : std::span(&given, 1)) {
    if (std::optional<NamedFunction> function = find(name))
      functions.push_back(std::move(*function));
    else if (!optional)
      report_missing(name);
  }
  return functions;
}

bool is_optional(const Value& rule) {
  const Value* optional = rule.find("optional");
  return optional && optional->flag();
}

bool holds(const std::vector<Function>& code, const void* address) {
  return std::ranges::any_of(code, [&](const Function& piece) {
    return address >= piece.code && address < piece.code + piece.size;
  });
}

Function sole_entry(const NamedFunction& function) {
  const std::string& name = function.name->text();
  std::vector<Function> entries = function.pieces;
  // These parts are reached only through the function's own entry.
  std::erase_if(entries, [](const Function& piece) {
    return piece.name.find(".cold") != std::string::npos || piece.name.find("._omp_fn.") != std::string::npos;
  });
  if (entries.size() == 1 && (without_suffix(entries[0].name) == entries[0].name || entries[0].name == name))
    return entries[0];

  std::string list;
  bool cloned = false;
  for (const Function& entry : entries) {
    const bool is_clone = without_suffix(entry.name) != entry.name;
    cloned |= is_clone;
    list += format("{}\"{}\"", list.empty() ? "" : ", ", is_clone ? entry.name : spell(entry.name));
  }
  function.name->fail(
      cloned
          ? format(
                "the compiler has cloned or split \"{}\", and may have changed its arguments: it is now {}.\n"
                "Rebuild it with __attribute__((noipa)) or -fno-ipa-cp -fno-ipa-sra -fno-partial-inlining, "
                "or "
                "name a clone.",
                name, list)
          : format("\"{}\" may be any of {}. Name one of them, or rename one if they are alike.", name,
                   list));
}

}  // namespace emu::shim
