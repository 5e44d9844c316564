#include "preload/image/privatization/copied_images.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/pages.h"
#include "preload/image/privatization/loader_calls.h"
#include "preload/image/privatization/relocations.h"
#include "preload/image/privatization/shared_pages.h"

extern "C" [[gnu::weak, gnu::visibility("default")]] char __libc_single_threaded;  // from glibc 2.32 on

namespace emu::shim {
namespace {

// libc's variables that are constant, or that the interposed functions carry to and from each copy.
constexpr std::string_view kHarmlessVariables[] = {
    "stdin",
    "stdout",
    "stderr",
    "optind",
    "optarg",
    "opterr",
    "optopt",
    "environ",
    "_environ",
    "__environ",
    "__progname",
    "__progname_full",
    "program_invocation_name",
    "program_invocation_short_name",
    "__libc_single_threaded",
};

// Neighbouring segments that nobody writes share one mapping, since mappings are what runs out first.
struct Code {
  std::uintptr_t begin, end;
  off_t in_file;
};

std::vector<Code> code_of(const LoadedObject& object) {
  std::vector<Code> code;
  bool follows_code = false;
  for (const ElfW(Phdr) & segment : object.segments) {
    if (segment.p_type != PT_LOAD) continue;
    const Code next{(object.base + segment.p_vaddr) & -kPageBytes,
                    object.base + segment.p_vaddr + segment.p_memsz,
                    static_cast<off_t>(segment.p_offset & -kPageBytes)};
    const bool is_code = !(segment.p_flags & PF_W);
    if (is_code && follows_code && next.begin - next.in_file == code.back().begin - code.back().in_file)
      code.back().end = next.end;
    else if (is_code)
      code.push_back(next);
    follows_code = is_code;
  }
  return code;
}

const char* file_of(const LoadedObject& object) {
  return object.path.empty() ? "/proc/self/exe" : object.path.c_str();
}

std::string title_of(const LoadedObject& object) { return object.path.empty() ? "the program" : object.path; }

[[noreturn]] void cannot_copy(const LoadedObject& object) {
  throw ResourceError(format("cannot copy {} for each rank: {}.\nUse --privatize mmap.", title_of(object),
                             std::strerror(errno)));
}

bool was_patched(const LoadedObject& object) {
  std::ifstream file(file_of(object), std::ios::binary);
  return std::ranges::any_of(object.segments, [&](const ElfW(Phdr) & segment) {
    if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X)) return false;
    std::string stored(segment.p_filesz, '\0');
    file.seekg(static_cast<std::streamoff>(segment.p_offset)).read(stored.data(), std::ssize(stored));
    return std::memcmp(stored.data(), reinterpret_cast<void*>(object.base + segment.p_vaddr),
                       stored.size()) != 0;
  });
}

std::string obstacle_in(const LoadedObject& object) {
  if (object.base == 0) return "is not position-independent";
  if (access(file_of(object), R_OK) != 0) return "cannot be read again";
  const Relocations relocations = read_relocations(object);
  if (relocations.in_code) return "has addresses in its code";
  if (relocations.in_thread_locals) return "initializes a thread-local variable with an address";
  for (const std::string_view name : relocations.variables_of_shared_objects)
    if (std::ranges::count(kHarmlessVariables, name) == 0)
      return format("shares the variable {} with libc", name);
  if (object.contains(dlsym(RTLD_DEFAULT, "malloc"))) return "has its own malloc, which libc calls too";
  if (object.path.empty() && was_patched(object)) return "has been patched, for a profile or a static BLAS";
  return {};
}

}  // namespace

std::string CopiedImages::obstacle(std::span<const LoadedObject* const> objects,
                                   double share_of_mappings) const {
  for (const LoadedObject* object : objects)
    if (const std::string cause = obstacle_in(*object); !cause.empty())
      return title_of(*object) + " " + cause;
  return shortage(objects, share_of_mappings);
}

std::string CopiedImages::shortage(std::span<const LoadedObject* const> objects,
                                   double share_of_mappings) const {
  std::int64_t mappings = 0;
  for (const Image& image : images_) mappings += 2 * std::ssize(code_of(*image.object)) * ranks_;
  for (const LoadedObject* object : objects) mappings += 2 * std::ssize(code_of(*object)) * ranks_;
  const std::int64_t limit = most_mappings();
  if (static_cast<double>(mappings) > share_of_mappings * static_cast<double>(limit))
    return format("the copies would take {} mappings, and vm.max_map_count is {}", mappings, limit);
  return {};
}

void CopiedImages::add(std::span<const LoadedObject* const> objects) {
  if (later_) later_->add(objects);
  const std::size_t first = images_.size();
  for (const LoadedObject* object : objects) {
    std::uintptr_t begin = UINTPTR_MAX;
    std::uintptr_t end = 0;
    std::uintptr_t alignment = kPageBytes;
    for (const ElfW(Phdr) & segment : object->segments) {
      if (segment.p_type != PT_LOAD) continue;
      begin = std::min(begin, (object->base + segment.p_vaddr) & -kPageBytes);
      end = std::max(end, object->base + segment.p_vaddr + segment.p_memsz);
      alignment = std::max(alignment, segment.p_align);
    }
    const std::size_t size = (end - begin + alignment - 1) & -alignment;
    void* room = mmap(nullptr, size * ranks_ + alignment, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) cannot_copy(*object);
    madvise(room, size * ranks_ + alignment, MADV_NOHUGEPAGE);
    const auto lowest = reinterpret_cast<std::uintptr_t>(room);
    images_.push_back({.object = object,
                       .original = begin,
                       .used = (end - begin + kPageBytes - 1) & -kPageBytes,
                       .size = size,
                       .copies = lowest + (begin - lowest) % alignment,
                       .variables = object->variables(),
                       .is_made = std::vector<bool>(ranks_)});
  }
  for (Image& image : std::span(images_).subspan(first)) {
    map_code(image);
    plan(image);
    share_pages(image);
  }
}

// Each set has room for twice as many as the last, up to a point, so that there are few to search.
void CopiedImages::add_ranks(int ranks) {
  constexpr int kMostSpare = 64;
  if (later_) return later_->add_ranks(ranks);
  const int beyond = ranks - unused_;
  unused_ = std::max(0, -beyond);
  if (beyond <= 0) return;
  later_ = std::make_unique<CopiedImages>(std::max(beyond, std::min(2 * ranks_, kMostSpare)));
  later_->unused_ = later_->ranks_ - beyond;
  std::vector<const LoadedObject*> objects(images_.size());
  std::ranges::transform(images_, objects.begin(), &Image::object);
  later_->add(objects);
}

void CopiedImages::map_code(const Image& image) const {
  const int file = open(file_of(*image.object), O_RDONLY | O_CLOEXEC);
  if (file < 0) cannot_copy(*image.object);
  for (const Code& code : code_of(*image.object))
    for (int rank = 0; rank < ranks_; ++rank)
      if (mmap(reinterpret_cast<void*>(image.in_copy(rank, code.begin)), code.end - code.begin,
               PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, code.in_file) == MAP_FAILED)
        cannot_copy(*image.object);
  close(file);
}

void CopiedImages::plan(Image& image) const {
  for (const ElfW(Phdr) & segment : image.object->segments) {
    if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W)) continue;
    const std::uintptr_t begin = image.object->base + segment.p_vaddr;
    for (std::uintptr_t address = begin & -kPageBytes; address < begin + segment.p_memsz;
         address += kPageBytes)
      if (const auto* page = reinterpret_cast<const std::byte*>(address); !is_blank_page(page))
        image.pages.push_back(page);
  }
  for (const auto& [place, value] : read_relocations(*image.object).pointers) {
    Image* target = image_at(value);
    const std::uintptr_t first = target ? target->in_copy(0, value) : loader_call_for_copies(value);
    if (first != *place) image.moves.push_back({place, first, target ? target->size : 0});
    if (target && !std::ranges::count(image.targets, target)) image.targets.push_back(target);
  }
}

// Pages with pointers differ from rank to rank, but tables of numbers and texts need no copy.
void CopiedImages::share_pages(Image& image) const {
  std::set<std::uintptr_t> with_pointers;
  for (const Move& move : image.moves)
    with_pointers.insert(reinterpret_cast<std::uintptr_t>(move.place) & -kPageBytes);
  if (image.pages.size() < with_pointers.size() + kFewestSharedPages) return;
  const std::byte* first = image.pages.front();
  const std::size_t size = image.pages.back() + kPageBytes - first;
  const auto begin = reinterpret_cast<std::uintptr_t>(first);
  const auto lies_within = [&](const Code& code) { return code.begin < begin + size && code.end > begin; };
  if (std::ranges::any_of(code_of(*image.object), lies_within)) return;
  std::vector<InitialPage> pages;
  for (const std::byte* page : image.pages) pages.push_back({static_cast<std::size_t>(page - first), page});
  std::byte* views = shared_views(pages, size, ranks_);
  if (!views) return;
  for (int rank = 0; rank < ranks_; ++rank)
    move_view(views + rank * size, size, reinterpret_cast<void*>(image.in_copy(rank, begin)));
  image.pages.clear();
}

void CopiedImages::make_copy(Image& image, int rank) {
  if (image.is_made[rank]) return;
  image.is_made[rank] = true;
  const auto copy_of = [&](const void* original) {
    return reinterpret_cast<void*>(image.in_copy(rank, reinterpret_cast<std::uintptr_t>(original)));
  };
  for (const std::byte* page : image.pages) std::memcpy(copy_of(page), page, kPageBytes);
  for (const Move& move : image.moves) {
    const std::uintptr_t value = move.first + rank * move.step;
    std::memcpy(copy_of(move.place), &value, sizeof value);
  }
  // libc would not tell a copy when a thread starts, and C++ would go on counting references without atomics.
  if (&__libc_single_threaded && image.object->contains(&__libc_single_threaded))
    *static_cast<char*>(copy_of(&__libc_single_threaded)) = 0;
  for (Image* target : image.targets) make_copy(*target, rank);
}

void CopiedImages::copy_all(int rank) {
  for (Image& image : images_) make_copy(image, rank);
}

void CopiedImages::list_variables(int rank, std::vector<std::span<std::byte>>& into) const {
  if (rank >= ranks_) return later_->list_variables(rank - ranks_, into);
  for (const Image& image : images_) {
    if (!image.is_made[rank]) continue;
    for (const std::span<std::byte> variables : image.variables)
      into.emplace_back(reinterpret_cast<std::byte*>(
                            image.in_copy(rank, reinterpret_cast<std::uintptr_t>(variables.data()))),
                        variables.size());
  }
}

CopiedImages::Image* CopiedImages::image_at(std::uintptr_t original) const {
  for (const Image& image : images_)
    if (original - image.original < image.used) return const_cast<Image*>(&image);
  return nullptr;
}

std::uintptr_t CopiedImages::in_copy(int rank, std::uintptr_t original) {
  if (rank >= ranks_) return later_->in_copy(rank - ranks_, original);
  Image* image = image_at(original);
  if (!image) return original;
  make_copy(*image, rank);
  return image->in_copy(rank, original);
}

std::ptrdiff_t CopiedImages::distance_to_copy(int rank, std::uintptr_t original) const {
  if (rank >= ranks_) return later_->distance_to_copy(rank - ranks_, original);
  const Image* image = image_at(original);
  return image && image->is_made[rank]
             ? static_cast<std::ptrdiff_t>(image->in_copy(rank, original) - original)
             : 0;
}

std::uintptr_t CopiedImages::in_original(std::uintptr_t copied) const {
  for (const Image& image : images_)
    if (copied - image.copies < image.size * ranks_)
      return image.original + (copied - image.copies) % image.size;
  return later_ ? later_->in_original(copied) : copied;
}

}  // namespace emu::shim
