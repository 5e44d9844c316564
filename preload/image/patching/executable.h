// The program that this process runs, as its file describes it. Addresses are those of the loaded code.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct Elf;

namespace emu::shim {

struct Function {
  std::string name;
  std::byte* code = nullptr;
  std::size_t size = 0;
  std::size_t room = 0;  // up to the next function, so padding included
  // A function that other files cannot name may have lost the standard calling convention.
  bool global = false;
};

class Executable {
 public:
  // Throws InputError if the file cannot be read.
  Executable();
  // The same view of a loaded library.
  Executable(const std::string& library, std::size_t load_bias);

  const std::string& path() const { return path_; }
  bool stripped() const { return stripped_; }

  // Prefers a global function to a local one of the same name.
  std::optional<Function> function(std::string_view name) const;

  // The function and whatever the compiler split off or cloned from it: name.cold, name.part.0, name.isra.0.
  std::vector<Function> pieces(std::string_view name) const;

  std::vector<std::string_view> function_names() const;

  // Whether a shared library must supply this symbol.
  bool imports(std::string_view name) const;

  // Searches the constants and the code, which stripping leaves in place.
  bool contains_text(std::string_view text) const;

 private:
  struct Symbol {
    std::string_view name;
    std::byte* code;
    std::size_t size;
    bool global;
  };
  struct CloseElf {
    void operator()(Elf* elf) const;
  };

  void open_file(const char* name);
  void read_segments();
  void read_symbols();
  Function describe(const Symbol& symbol) const;

  std::string path_;
  std::unique_ptr<Elf, CloseElf> elf_;
  std::size_t load_bias_ = 0;
  bool stripped_ = true;
  std::vector<std::string_view> read_only_segments_;
  std::vector<Symbol> functions_;
  std::vector<std::string_view> imports_;
};

}  // namespace emu::shim
