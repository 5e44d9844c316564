#include "preload/image/patching/executable.h"

#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/core/interposing.h"

namespace emu::shim {
namespace {

constexpr const char* kOwnFile = "/proc/self/exe";

std::string own_path() {
  char path[PATH_MAX];
  const ssize_t length = readlink(kOwnFile, path, sizeof path);
  return length > 0 ? std::string(path, length) : kOwnFile;
}

// The loader lists the main program first.
dl_phdr_info loaded_program() {
  dl_phdr_info program{};
  EMU_REAL(dl_iterate_phdr)
  (
      [](dl_phdr_info* object, std::size_t, void* first) {
        *static_cast<dl_phdr_info*>(first) = *object;
        return 1;
      },
      &program);
  return program;
}

}  // namespace

void Executable::CloseElf::operator()(Elf* elf) const { elf_end(elf); }

Executable::Executable() : path_(own_path()) {
  open_file(kOwnFile);
  read_segments();
  read_symbols();
}

Executable::Executable(const std::string& library, std::size_t load_bias)
    : path_(library), load_bias_(load_bias) {
  open_file(library.c_str());
  read_symbols();
}

void Executable::open_file(const char* name) {
  const int file = open(name, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    throw InputError(format("cannot read {}: {}.\nMake the program readable.", path_, std::strerror(errno)));
  elf_version(EV_CURRENT);
  elf_.reset(elf_begin(file, ELF_C_READ_MMAP, nullptr));
  const bool read = elf_ && elf_cntl(elf_.get(), ELF_C_FDREAD) == 0;
  close(file);
  if (!read) throw InputError(format("cannot read {}: {}.\nRebuild the program.", path_, elf_errmsg(-1)));
}

void Executable::read_segments() {
  const dl_phdr_info loaded = loaded_program();
  load_bias_ = loaded.dlpi_addr;
  for (int i = 0; i < loaded.dlpi_phnum; ++i) {
    GElf_Phdr segment;
    if (!gelf_getphdr(elf_.get(), i, &segment) ||
        std::memcmp(&segment, &loaded.dlpi_phdr[i], sizeof segment) != 0)
      throw InputError(
          format("the running program is not the file {}.\n"
                 "Give emurun the program itself, without a loader or a packer in between.",
                 path_));
    if (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W))
      read_only_segments_.emplace_back(elf_rawfile(elf_.get(), nullptr) + segment.p_offset, segment.p_filesz);
  }
}

void Executable::read_symbols() {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_.get(), section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
      continue;
    if (header.sh_type == SHT_SYMTAB) stripped_ = false;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(table, i, &symbol); ++i) {
      const char* name = elf_strptr(elf_.get(), header.sh_link, symbol.st_name);
      if (!name) continue;
      if (symbol.st_shndx == SHN_UNDEF) {
        if (header.sh_type == SHT_DYNSYM) imports_.emplace_back(name);
      } else if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
        functions_.push_back({name, reinterpret_cast<std::byte*>(load_bias_ + symbol.st_value),
                              symbol.st_size, GELF_ST_BIND(symbol.st_info) != STB_LOCAL});
      }
    }
  }
}

Function Executable::describe(const Symbol& symbol) const {
  const std::byte* next = nullptr;
  for (const Symbol& other : functions_)
    if (other.code > symbol.code && (!next || other.code < next)) next = other.code;
  const std::size_t room = next ? next - symbol.code : symbol.size;
  return {std::string(symbol.name), symbol.code, symbol.size, room, symbol.global};
}

std::optional<Function> Executable::function(std::string_view name) const {
  const Symbol* found = nullptr;
  for (const Symbol& symbol : functions_)
    if (symbol.name == name && (!found || symbol.global)) found = &symbol;
  return found ? std::optional(describe(*found)) : std::nullopt;
}

std::vector<Function> Executable::pieces(std::string_view name) const {
  std::vector<Function> found;
  for (const Symbol& symbol : functions_)
    if (symbol.name.starts_with(name) &&
        (symbol.name.size() == name.size() || symbol.name[name.size()] == '.'))
      found.push_back(describe(symbol));
  return found;
}

std::vector<std::string_view> Executable::function_names() const {
  std::vector<std::string_view> names;
  names.reserve(functions_.size());
  for (const Symbol& symbol : functions_) names.push_back(symbol.name);
  return names;
}

bool Executable::imports(std::string_view name) const {
  return std::find(imports_.begin(), imports_.end(), name) != imports_.end();
}

bool Executable::contains_text(std::string_view text) const {
  return std::any_of(read_only_segments_.begin(), read_only_segments_.end(), [&](std::string_view segment) {
    return memmem(segment.data(), segment.size(), text.data(), text.size()) != nullptr;
  });
}

}  // namespace emu::shim
