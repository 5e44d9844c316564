// The `dlopen` privatization: each rank runs a copy of the private objects at addresses of its own, so a
// switch has nothing to move but thread-local variables.
//
// The result is what dlopen() would give for a renamed copy of each file, but we make the copies ourselves
// from the originals, which the loader has relocated and nobody has run. glibc would refuse an executable,
// run out of static thread-local storage after a dozen ranks, and search its whole list at every load. The
// price is that the loader knows nothing of the copies: see loader_calls.cpp.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "preload/image/loaded_objects.h"

namespace emu::shim {

class CopiedImages {
 public:
  explicit CopiedImages(int ranks) : ranks_(ranks) { images_.reserve(kMostLoadedObjects); }

  // Why these objects cannot be copied for that many ranks; empty if they can. The second only counts
  // mappings.
  std::string obstacle(std::span<const LoadedObject* const> objects, double share_of_mappings) const;

  std::string shortage(std::span<const LoadedObject* const> objects, double share_of_mappings) const;

  // They may refer to each other and to those added before. A rank's copy of their data is made when it is
  // first asked for, so a library that one rank opens takes no memory of the others. Throws ResourceError.
  void add(std::span<const LoadedObject* const> objects);

  // They have the next numbers. Throws ResourceError.
  void add_ranks(int ranks);

  void copy_all(int rank);

  // Any other address comes back unchanged from both.
  std::uintptr_t in_copy(int rank, std::uintptr_t original);
  std::uintptr_t in_original(std::uintptr_t copied) const;

  // 0 unless the rank has one already.
  std::ptrdiff_t distance_to_copy(int rank, std::uintptr_t original) const;

  bool holds(std::uintptr_t original) const { return image_at(original) != nullptr; }

  // Of the copies that the rank has so far.
  void list_variables(int rank, std::vector<std::span<std::byte>>& into) const;

 private:
  // A pointer that differs from the original's.
  struct Move {
    std::uintptr_t* place;
    std::uintptr_t first;  // its value for rank 0
    std::size_t step;      // and from each rank to the next
  };

  struct Image {
    const LoadedObject* object;
    std::uintptr_t original;
    std::size_t used;
    std::size_t size;  // from one copy to the next
    std::uintptr_t copies;
    std::vector<std::span<std::byte>> variables;
    std::vector<bool> is_made;            // by rank
    std::vector<const std::byte*> pages;  // those to copy: they can be written, and are not blank
    std::vector<Move> moves;
    std::vector<Image*> targets;  // where those lead

    std::uintptr_t in_copy(int rank, std::uintptr_t address) const {
      return copies + rank * size + (address - original);
    }
  };

  Image* image_at(std::uintptr_t original) const;
  void map_code(const Image& image) const;
  void plan(Image& image) const;
  void share_pages(Image& image) const;
  static void make_copy(Image& image, int rank);

  int ranks_;
  std::vector<Image> images_;
  std::unique_ptr<CopiedImages> later_;  // for the ranks beyond these
  int unused_ = 0;                       // of `ranks_`
};

}  // namespace emu::shim
