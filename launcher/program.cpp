#include "launcher/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "launcher/mpi_libraries.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu {
namespace {

using ElfFile = std::unique_ptr<Elf, decltype(&elf_end)>;

// Null for a script, and for whatever else exec() is left to judge.
ElfFile open_elf(const std::string& path) {
  elf_version(EV_CURRENT);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  ElfFile elf(file < 0 ? nullptr : elf_begin(file, ELF_C_READ_MMAP, nullptr), elf_end);
  if (elf && (elf_kind(elf.get()) != ELF_K_ELF || elf_cntl(elf.get(), ELF_C_FDREAD) != 0)) elf.reset();
  if (file >= 0) close(file);
  return elf;
}

bool has_loader(Elf* elf) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment); ++i)
    if (segment.p_type == PT_INTERP) return true;
  return false;
}

struct Linkage {
  std::vector<std::string_view> libraries;
  std::vector<std::string_view> symbols;
};

Linkage read_linkage(Elf* elf) {
  Linkage linkage;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header)) continue;
    const auto add = [&](std::vector<std::string_view>& names, std::size_t offset) {
      if (const char* name = elf_strptr(elf, header.sh_link, offset)) names.emplace_back(name);
    };
    if (header.sh_type == SHT_DYNAMIC) {
      GElf_Dyn entry;
      for (int i = 0; gelf_getdyn(elf_getdata(section, nullptr), i, &entry); ++i)
        if (entry.d_tag == DT_NEEDED) add(linkage.libraries, entry.d_un.d_val);
    } else if (header.sh_type == SHT_DYNSYM) {
      GElf_Sym symbol;
      for (int i = 1; gelf_getsym(elf_getdata(section, nullptr), i, &symbol); ++i)
        add(linkage.symbols, symbol.st_name);
    }
  }
  return linkage;
}

// A library's error messages name its internal functions, so stripping does not hide it. The names are put
// together here, or this program would contain them.
bool contains_mpi(Elf* elf) {
  std::size_t size = 0;
  const char* bytes = elf_rawfile(elf, &size);
  const std::array names = {format("MPI{}_Init_thread", 'I'), format("MPI{}_Init_thread", 'R'),
                            format("mpi_{}:startup:internal-failure", "init")};
  return std::ranges::any_of(names, [&](const std::string& name) {
    return memmem(bytes, size, name.c_str(), name.size() + 1) != nullptr;
  });
}

// A sanitizer's runtime holds the names of its options, which are put together here for the same reason.
bool contains_option(Elf* elf, std::string_view first_word, std::string_view rest) {
  std::size_t size = 0;
  const char* bytes = elf_rawfile(elf, &size);
  const std::string name = format("{}_{}", first_word, rest);
  return memmem(bytes, size, name.c_str(), name.size() + 1) != nullptr;
}

// Empty unless it has a sanitizer that cannot serve many ranks in one process.
std::string objection_to_sanitizer(Elf* elf, const Linkage& linkage) {
  const auto needs = [&](std::string_view prefix) {
    return std::ranges::any_of(linkage.libraries,
                               [&](std::string_view name) { return name.starts_with(prefix); });
  };
  const auto instead = [](std::string_view name) {
    return format(
        "it is built with {}, which cannot follow many ranks in one process. Build it without, or with "
        "-fsanitize=address.",
        name);
  };
  if (needs("libtsan.so") || needs("libclang_rt.tsan")) return instead("ThreadSanitizer");
  if (needs("liblsan.so")) return instead("LeakSanitizer");
  // A runtime that is linked in exports what it intercepts, so other programs need not be searched.
  if (std::ranges::count(linkage.symbols, "sigaltstack") == 0) return "";
  if (contains_option(elf, "report", "thread_leaks")) return instead("ThreadSanitizer");
  if (contains_option(elf, "poison", "in_malloc")) return instead("MemorySanitizer");
  if (!contains_option(elf, "verify", "asan_link_order")) return "";
  return "AddressSanitizer's runtime is statically linked into it, so ranks cannot share it. "
         "Link it with -shared-libasan (Clang), or without -static-libasan (GCC).";
}

bool gains_privileges(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return false;
  constexpr mode_t kSetGid = S_ISGID | S_IXGRP;
  return (status.st_mode & S_ISUID) || (status.st_mode & kSetGid) == kSetGid ||
         getxattr(path.c_str(), "security.capability", nullptr, 0) > 0;
}

[[noreturn]] void refuse(const std::string& path, std::string_view cause_and_remedy) {
  throw InputError(format("cannot run {}: {}", path, cause_and_remedy));
}

}  // namespace

std::string inspect_program(const std::string& path) {
  const ElfFile elf = open_elf(path);
  GElf_Ehdr header;
  if (!elf || !gelf_getehdr(elf.get(), &header)) return "";
  if (header.e_machine != EM_X86_64 || gelf_getclass(elf.get()) != ELFCLASS64)
    refuse(path, "it is not built for x86-64. Rebuild it on this machine.");
  if (gains_privileges(path))
    refuse(path,
           "it is set-uid, set-gid or has capabilities, so the loader would leave emurun out. "
           "Run a plain copy, as made by cp and chmod ug-s.");
  if (!has_loader(elf.get()))
    refuse(path,
           "it is statically linked, or not a program, so emurun cannot replace its MPI. "
           "Link it with MPI's shared library, without -static.");

  const Linkage linkage = read_linkage(elf.get());
  // Open MPI 1.10 was called libmpi.so.12 too.
  const auto needs = [&](std::string_view library) {
    return std::ranges::count(linkage.libraries, library) != 0;
  };
  if (needs("libmpi.so.20") || needs("libmpi.so.1") ||
      (needs("libmpi.so.12") && std::ranges::count(linkage.symbols, "ompi_mpi_comm_world") != 0))
    refuse(path,
           "it is built with a version of Open MPI before 3.0. Rebuild it with a newer one, or with MPICH.");
  if (contains_mpi(elf.get()))
    refuse(path,
           "MPI is statically linked into it, so emurun cannot replace it. "
           "Link it with MPI's shared library, without libmpich.a, libmpi.a or -static-mpi.");
  if (const std::string objection = objection_to_sanitizer(elf.get(), linkage); !objection.empty())
    refuse(path, objection);
  if (needs(kOpenMpiFortranLibrary)) return std::string(kOpenMpiLibrary);
  const auto library = std::ranges::find_if(linkage.libraries, is_mpi_library);
  return library == linkage.libraries.end() ? "" : std::string(mpi_library_like(*library));
}

}  // namespace emu
