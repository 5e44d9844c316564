#include "preload/image/programs/library_form.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/pages.h"
#include "libemu/base/whole_file.h"
#include "preload/image/loaded_objects.h"

namespace emu::shim {
namespace {

// The part of a file that the loader maps.
class MappedPart {
 public:
  explicit MappedPart(const std::string& path) : file_(path, std::ios::binary) {
    if (!file_) throw InputError(format("{}. Make it readable.", std::strerror(errno)));
    if (file_.peek() != ELFMAG0)
      throw InputError("it is not a program. Name one, or a script whose #! line does.");
    read_to(sizeof(ElfW(Ehdr)));
    read_to(header().e_phoff + header().e_phnum * sizeof(ElfW(Phdr)));
    std::size_t end = 0;
    for (const ElfW(Phdr) & segment : segments()) end = std::max(end, segment.p_offset + segment.p_filesz);
    read_to(end);
  }

  // What these return holds until `bytes` grows.
  ElfW(Ehdr) & header() { return *reinterpret_cast<ElfW(Ehdr)*>(bytes.data()); }
  std::span<ElfW(Phdr)> segments() {
    return {reinterpret_cast<ElfW(Phdr)*>(&bytes[header().e_phoff]), header().e_phnum};
  }

  ElfW(Dyn) * entry(ElfW(Sxword) tag) {
    for (const ElfW(Phdr) & segment : segments()) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (ElfW(Dyn) & entry : std::span(reinterpret_cast<ElfW(Dyn)*>(&bytes[segment.p_offset]),
                                         segment.p_filesz / sizeof(ElfW(Dyn))))
        if (entry.d_tag == tag) return &entry;
    }
    return nullptr;
  }

  std::string text_at(ElfW(Addr) address) {
    for (const ElfW(Phdr) & segment : segments())
      if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
        return &bytes[address - segment.p_vaddr + segment.p_offset];
    throw InputError("it is damaged. Build it again.");
  }

  std::string bytes;

 private:
  void read_to(std::size_t end) {
    for (std::array<char, 1024> piece{}; bytes.size() < end; bytes.append(piece.data(), file_.gcount()))
      if (file_.read(piece.data(), piece.size()).gcount() == 0)
        throw InputError("it is cut short. Build or copy it again.");
  }

  std::ifstream file_;
};

// The loader would take the folder of the copy for $ORIGIN.
std::string with_origin(std::string path, const std::string& file) {
  const std::string folder = std::filesystem::path(file).parent_path();
  for (const std::string_view name : {"${ORIGIN}", "$ORIGIN"})
    for (std::size_t at = 0; (at = path.find(name, at)) != std::string::npos; at += folder.size())
      path.replace(at, name.size(), folder);
  return path;
}

// The text needs a segment, and gets the header that named the loader. Segments must ascend.
ElfW(Addr) append_segment(MappedPart& part, const std::string& text) {
  const std::span<ElfW(Phdr)> segments = part.segments();
  const auto spare = std::ranges::find(segments, ElfW(Word){PT_INTERP}, &ElfW(Phdr)::p_type);
  if (spare == segments.end()) throw InputError("it is no dynamically linked program. Name one.");
  ElfW(Addr) end = 0;
  for (const ElfW(Phdr) & segment : segments)
    if (segment.p_type == PT_LOAD) end = round_up(segment.p_vaddr + segment.p_memsz, kPageBytes);
  const std::size_t offset = round_up(part.bytes.size(), kPageBytes);
  *spare = {PT_LOAD, PF_R, offset, end, end, text.size() + 1, text.size() + 1, kPageBytes};
  std::rotate(spare, spare + 1, segments.end());
  part.bytes.resize(offset);
  part.bytes.append(text.c_str(), text.size() + 1);
  return end;
}

// A DT_RPATH is searched before this process's LD_LIBRARY_PATH, which is the first program's.
void set_search_path(MappedPart& part, const std::string& file, const std::string& library_path) {
  const ElfW(Sxword) tag = part.entry(DT_RUNPATH) ? DT_RUNPATH : part.entry(DT_RPATH) ? DT_RPATH : DT_DEBUG;
  if (!part.entry(tag) || !part.entry(DT_STRTAB)) return;
  const ElfW(Addr) strings = part.entry(DT_STRTAB)->d_un.d_ptr;
  const std::string own =
      tag == DT_DEBUG ? "" : with_origin(part.text_at(strings + part.entry(tag)->d_un.d_val), file);
  const char* colon = own.empty() || library_path.empty() ? "" : ":";
  const ElfW(Addr) text =
      append_segment(part, tag == DT_RPATH ? own + colon + library_path : library_path + colon + own);
  if (ElfW(Dyn)* ignored = tag == DT_RUNPATH ? part.entry(DT_RPATH) : nullptr) ignored->d_tag = DT_DEBUG;
  *part.entry(tag) = {DT_RPATH, {text - strings}};
}

// Its standard output and error, and whether it succeeded.
std::pair<std::string, bool> output_of(std::array<const char*, 4> command,
                                       std::array<const char*, 2> variables) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {std::strerror(errno), false};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  pid_t child = 0;
  const int error = posix_spawn(&child, command[0], &actions, nullptr, const_cast<char**>(command.data()),
                                const_cast<char**>(variables.data()));
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output = error == 0 ? "" : std::strerror(error);
  std::array<char, 1024> piece{};
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(ends[0], piece.data(), piece.size()))) > 0;)
    output.append(piece.data(), count);
  close(ends[0]);
  int status = 0;
  if (error == 0) TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return {output, error == 0 && status == 0};
}

}  // namespace

int copy_as_library(const std::string& file, const std::string& library_path) {
  MappedPart part(file);
  // Constructors are held back when a library's DT_INIT calls us; see loader_calls.cpp.
  if (part.entry(DT_PREINIT_ARRAY) || !part.entry(DT_INIT))
    throw InputError(
        "it has constructors that cannot be run for each rank, as those of a sanitizer. Build it without, or "
        "make it the job's first program.");
  // One that is not position-independent then gets its own addresses if they are free.
  part.header().e_type = ET_DYN;
  if (ElfW(Dyn)* flags = part.entry(DT_FLAGS_1)) flags->d_un.d_val &= ~DF_1_PIE;
  set_search_path(part, file, library_path);

  const int copy =
      memfd_create(std::filesystem::path(file).filename().string().substr(0, 200).c_str(), MFD_CLOEXEC);
  if (copy < 0 || !write_all(copy, part.bytes.data(), part.bytes.size()))
    throw InputError(format("no copy of it can be kept in memory: {}. Lift `ulimit -f` and `ulimit -n`.",
                            std::strerror(errno)));
  return copy;
}

std::map<std::string, std::string> libraries_of(const std::string& file, const std::string& library_path) {
  const std::string& loader = object_at(reinterpret_cast<void*>(getauxval(AT_BASE)))->path;
  const std::string search = "LD_LIBRARY_PATH=" + library_path;
  const auto [output, succeeded] =
      output_of({loader.c_str(), "--list", file.c_str(), nullptr}, {search.c_str(), nullptr});
  if (!succeeded)
    throw InputError(format("{}. Check it with ldd.", output.substr(0, output.find_last_not_of('\n') + 1)));

  std::map<std::string, std::string> libraries;
  std::istringstream lines(output);
  // "\tNAME => FILE (ADDRESS)"
  for (std::string line; std::getline(lines, line);)
    if (const std::size_t arrow = line.find(" => "); arrow != std::string::npos)
      libraries[line.substr(1, arrow - 1)] = line.substr(arrow + 4, line.rfind(" (") - arrow - 4);
  return libraries;
}

}  // namespace emu::shim
