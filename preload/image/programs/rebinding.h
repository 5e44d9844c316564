// Gives a rank the addresses that the loader would have written if the rank's program had been the only one.
//
// The loader puts the first executable ahead of all else. So a later one, and the libraries that it shares
// with the first, would use the first one's symbols where they should use its own: std::cout, a COMMON block,
// `optind`, or a function that a library calls back. Each such word becomes one of the rank's variables.
#pragma once

#include <functional>
#include <vector>

#include "preload/image/privatization/imports.h"
#include "preload/image/programs/scope.h"

namespace emu::shim {

struct Rebindings {
  struct Word {
    void** place;
    void* value;
  };

  // A library's variable that the executable holds.
  struct Copy {
    std::byte* place;
    const std::byte* source;
    std::size_t size;
    bool is_of_shared_object;
  };

  std::vector<Word> words;
  std::vector<Copy> copies;

  // For the running rank. These are all addresses of originals.
  void copy_from_shared_objects() const;
  void write_words() const;
  void copy_from_private_objects() const;
};

struct Linking {
  const Scope& program;  // whose executable comes first
  const Scope& first;    // that of the job's first program
  std::function<bool(const LoadedObject&)> is_of_any_program;
  void* own_dlsym;  // to stand for dlsym(), or null
};

// The running rank must not have used the object yet. Throws InputError.
void find_rebindings(const LoadedObject& object, const Linking& linking, Rebindings& found);

}  // namespace emu::shim
