// The `mmap` privatization: each rank's variables are switched in at the addresses that the code expects.
//
// Small regions are copied, and most of the copying is avoided. They are cut into chunks, and ranks whose
// chunks are equal share one stored version; so a switch compares the region with what was put there, keeps
// the chunks that changed, and brings in only those in which the next rank differs. Large regions are mapped
// instead, which costs the same whatever their size; pages that no rank has changed are stored once.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "libemu/memory/address_spaces.h"

namespace emu::shim {

class SwappedMemory final : public Overlay {
 public:
  using OnRefusal = void (*)(std::size_t size);

  SwappedMemory(int ranks, OnRefusal on_refusal);
  ~SwappedMemory() override;

  // Every rank starts with what the memory holds now.
  void add(std::span<std::byte> memory);

  // The same, for those of its bytes that have not been added.
  void add_missing(std::span<std::byte> memory);

  // They start with what the others did.
  void add_ranks(int ranks);

  void switch_to(int rank);

  // Starts loading what switch_to() will read: depth 0, then 1.
  void prefetch_rank(int rank, int depth);

  Piece resolve(int rank, std::byte* address, std::size_t size, Access access) override;

  // Large regions are shared mappings, through which a child process would write into its parent's variables.
  void before_fork();
  void after_fork(bool in_child);

 private:
  class CopiedRegion;
  class MappedRegion;

  int ranks_;
  OnRefusal on_refusal_;
  std::vector<CopiedRegion> copied_;
  std::vector<MappedRegion> mapped_;
};

}  // namespace emu::shim
