// Who an allocation is for cannot be read off the caller of malloc. operator new lies in libstdc++ and serves
// both the program's vectors and the library's stream buffers. libgfortran allocates the result of RESHAPE
// and the buffer of a unit alike, from functions that stripping has left nameless; there, only the function
// that the program called tells them apart.
#include "preload/image/stacks/call_sites.h"

#include <cxxabi.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <unordered_map>

#include "launcher/mpi_libraries.h"
#include "libemu/base/format.h"
#include "preload/image/privatization/privatization.h"

namespace emu::shim {
namespace {

// Private to each rank, and yet not the application.
constexpr std::array kRuntimeLibraries = {"libstdc++.", "libc++.", "libc++abi.", "libgfortran",
                                          "libgomp",    "libomp.", "libiomp5"};
// The same, linked statically.
constexpr std::array kRuntimeSymbols = {"_gfortran", "_ZNSt13basic_filebuf", "_ZNSt7__cxx1112basic_string",
                                        "_ZNSt7__cxx1115basic_stringbuf", "_GLOBAL__sub_I_eh_alloc"};
constexpr std::array kOperatorsNew = {"_Znw", "_Zna"};
// Parts of the names of the Fortran runtime's functions that allocate an array for the program.
constexpr std::array kArrayMakers = {"pack",    "reshape", "spread", "shift",     "transpose",   "matmul",
                                     "sum",     "product", "maxloc", "minloc",    "maxval",      "minval",
                                     "findloc", "all_l",   "any_l",  "iall",      "iany",        "parity",
                                     "norm2",   "_count_", "bessel", "alloc_mem", "win_allocate"};

struct Symbol {
  std::uintptr_t begin, end;
  bool global;
  std::string name;
};

auto& symbols_by_object = *new std::unordered_map<const LoadedObject*, std::vector<Symbol>>;
auto& locations = *new std::unordered_map<const void*, CodeLocation>;
auto& sites = *new std::unordered_map<const CallStack*, CallSite>;

bool starts_with_any(std::string_view text, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return text.starts_with(prefix); });
}

// Ascending; of several names for one function, a global one comes last.
std::vector<Symbol> read_functions(const LoadedObject& object) {
  std::vector<Symbol> functions;
  const auto add = [&](const GElf_Sym& symbol, const char* name) {
    if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
      functions.push_back({symbol.st_value,
                           symbol.st_value + symbol.st_size,
                           GELF_ST_BIND(symbol.st_info) == STB_GLOBAL,
                           {name, std::strcspn(name, ".@")}});
  };
  for (const ElfW(Sym) & symbol : object.symbols()) add(symbol, object.name_of(symbol));

  const int file = open(object.path.empty() ? "/proc/self/exe" : object.path.c_str(), O_RDONLY | O_CLOEXEC);
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(file, ELF_C_READ, nullptr);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB) continue;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(table, i, &symbol); ++i)
      add(symbol, elf_strptr(elf, header.sh_link, symbol.st_name));
  }
  elf_end(elf);
  if (file >= 0) close(file);
  std::ranges::stable_sort(functions, {}, [](const Symbol& s) { return std::pair(s.begin, s.global); });
  return functions;
}

const Symbol* function_at(const LoadedObject& object, std::uintptr_t offset) {
  const auto [entry, is_new] = symbols_by_object.try_emplace(&object);
  if (is_new) entry->second = read_functions(object);
  const auto later = std::ranges::upper_bound(entry->second, offset, {}, &Symbol::begin);
  return later != entry->second.begin() && offset < later[-1].end ? &later[-1] : nullptr;
}

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

CodeLocation look_up(const void* address) {
  CodeLocation location{.object = object_at(address), .offset = reinterpret_cast<std::uintptr_t>(address)};
  if (!location.object) return location;
  const LoadedObject& object = *location.object;
  const std::string& path = object.path.empty() ? program_invocation_name : object.path;
  location.file = path.substr(path.rfind('/') + 1);
  location.offset -= object.base;
  if (const Symbol* function = function_at(object, location.offset)) {
    location.symbol = function->name;
    location.function = demangled(function->name);
    location.entry = static_cast<const std::byte*>(address) - (location.offset - function->begin);
  }
  location.in_runtime = !object.is_private || is_language_binding(object.soname) ||
                        starts_with_any(object.soname, kRuntimeLibraries) ||
                        starts_with_any(location.symbol, kRuntimeSymbols);
  return location;
}

// Where an instruction that ends at `end` with a 32-bit displacement points.
const char* displaced(const char* end) {
  std::int32_t displacement = 0;
  std::memcpy(&displacement, end - sizeof displacement, sizeof displacement);
  return end + displacement;
}

// The name of the function that this call reaches through the linker's table, or nothing. The callee's frame
// would not do: it may have jumped on to another function.
std::string_view import_called_at(const CodeLocation& call) {
  constexpr std::string_view kCall = "\xe8", kCallThroughTable = "\xff\x15", kJumpThroughTable = "\xff\x25";
  constexpr std::size_t kDisplacement = 4, kStubStart = 7;  // after endbr64 and a prefix, at most
  if (!call.object) return {};
  const auto in_caller = [&](const char* address) {
    return call.object->contains(original_address(address));
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* next = reinterpret_cast<void*>(call.object->base + call.offset + 1);
  const char* end = static_cast<const char*>(address_for_rank(next));
  const std::string_view opcode(end - kDisplacement - 2, 2);
  if (opcode.ends_with(kCall) && in_caller(displaced(end))) {
    const std::string_view stub(displaced(end), kStubStart);
    const std::size_t jump = stub.find(kJumpThroughTable);
    if (jump == std::string_view::npos) return {};
    end = &stub[jump] + kJumpThroughTable.size() + kDisplacement;
  } else if (opcode != kCallThroughTable) {
    return {};
  }
  if (!in_caller(displaced(end))) return {};
  return locate(*reinterpret_cast<const void* const*>(displaced(end))).symbol;
}

bool makes_array(std::string_view symbol) {
  return std::ranges::any_of(kArrayMakers,
                             [&](const char* part) { return symbol.find(part) != std::string_view::npos; });
}

CallSite name(const CallStack& stack) {
  CallSite site{.index = sites.size()};
  for (const void* call : stack) site.frames.push_back(&locate(call));
  const auto caller = std::ranges::find_if_not(
      site.frames, [](const CodeLocation* frame) { return starts_with_any(frame->symbol, kOperatorsNew); });
  const auto own =
      std::find_if(caller, site.frames.end(), [](const CodeLocation* frame) { return !frame->in_runtime; });
  if (own == site.frames.end()) {
    site.for_runtime = caller != own;
  } else {
    site.for_runtime = own != caller && !makes_array(import_called_at(**own)) &&
                       (*caller)->symbol != "_gfortrani_xmallocarray";
    site.frames.erase(site.frames.begin(), own);
  }
  if (site.frames.empty()) site.frames.push_back(&locate(nullptr));
  return site;
}

}  // namespace

std::string CodeLocation::describe() const {
  if (!object) return "unknown code";
  const std::string place = format("{}+{:#x}", file, offset);
  return function.empty() ? place : format("{} ({})", function, place);
}

std::string CallSite::describe() const {
  std::string text = frames.front()->describe();
  for (std::size_t i = 1; i < std::min(kFramesShown, frames.size()); ++i)
    text += " < " + frames[i]->describe();
  return text;
}

const CodeLocation& locate(const void* address) {
  address = original_address(address);
  if (const auto known = locations.find(address); known != locations.end()) return known->second;
  return locations.emplace(address, look_up(address)).first->second;
}

const CallSite& site_of(const CallStack& stack) {
  if (const auto known = sites.find(&stack); known != sites.end()) return known->second;
  return sites.emplace(&stack, name(stack)).first->second;
}

const CallSite& current_call_site() { return site_of(current_call_stack()); }

}  // namespace emu::shim
