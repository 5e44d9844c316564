// The part of a file that a rank sees: copies of a filetype, laid end to end from a displacement on.
//
// A "position" counts the visible bytes alone. The program counts in etypes, and the host in file bytes.
#pragma once

#include "libemu/mpi/datatype/buffer.h"
#include "libemu/mpi/io/storage.h"

namespace emu::mpi {

// Internal is stored as Native is.
enum class Representation : char { Native, Internal, External32 };

class View {
 public:
  View() = default;

  // Raises an error if the types cannot make a view. Only a file that is never written may have overlaps.
  View(Bytes displacement, Datatype& etype, Datatype& filetype, Representation representation, bool writable);

  Bytes displacement() const { return displacement_; }
  Datatype& etype() const { return *etype_; }
  Datatype& filetype() const { return *filetype_; }
  Representation representation() const { return representation_; }

  // What data takes in the file.
  Bytes size_of(const Datatype& type) const;
  Bytes size_of(const Buffer& buffer) const { return buffer.count * size_of(*buffer.type); }
  Bytes extent_of(const Datatype& type) const;

  Bytes position_of(Count etypes) const;
  Count etypes_before(Bytes position) const;  // rounded up
  Bytes file_offset(Bytes position) const;

  // The first position that lies beyond a file of that size.
  Bytes end(Bytes file_size) const;

  // Both return how many bytes of the file they went through. Folded memory is written as zeros.
  Bytes read(AddressSpaces& spaces, const HostFile& file, Bytes position, const Buffer& to) const;
  Bytes write(AddressSpaces& spaces, const HostFile& file, Bytes position, const Buffer& from) const;

 private:
  Bytes read_bytes(const HostFile& file, Bytes position, std::byte* data, Bytes size) const;
  void write_bytes(const HostFile& file, Bytes position, const std::byte* data, Bytes size) const;
  Bytes read_external(AddressSpaces& spaces, const HostFile& file, Bytes position, const Buffer& to) const;

  Bytes displacement_ = 0;
  Ref<Datatype> etype_ = &byte_type();
  Ref<Datatype> filetype_ = &byte_type();
  Representation representation_ = Representation::Native;
};

}  // namespace emu::mpi
