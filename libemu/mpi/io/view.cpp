#include "libemu/mpi/io/view.h"

#include <algorithm>
#include <vector>

#include "libemu/base/error.h"
#include "libemu/mpi/datatype/external32.h"
#include "libemu/mpi/error.h"

namespace emu::mpi {
namespace {

// Data passes through a stage of this size, so that scattered memory does not cost a system call a piece.
constexpr Bytes kStageBytes = Bytes{256} << 10;

void check_layout(const Datatype& type, const char* role, bool writable) {
  Bytes earliest = 0;
  for (Bytes position = 0; position < type.size;) {
    const Datatype::Location at = type.locate(position);
    if (at.displacement < earliest)
      raise(ErrorClass::Io,
            "the {} has displacements that are negative, decrease, or overlap in a writable file", role);
    const Bytes length = std::min(at.length, type.size - position);
    earliest = at.displacement + (writable ? length : 0);
    position += length;
    // Blocks that follow at a regular distance are in order, so only the last of them needs a look.
    if (at.following > 1 && at.gap >= 0)
      position +=
          std::max<Count>(std::min(at.following, (type.size - position) / at.block) - 1, 0) * at.block;
  }
}

}  // namespace

View::View(Bytes displacement, Datatype& etype, Datatype& filetype, Representation representation,
           bool writable)
    : displacement_(displacement), etype_(&etype), filetype_(&filetype), representation_(representation) {
  if (displacement < 0) raise(ErrorClass::Argument, "the displacement {} is negative", displacement);
  if (!etype.committed || !filetype.committed) raise(ErrorClass::Type, "the datatype has not been committed");
  if (etype.size != 0 && filetype.size % etype.size != 0)
    raise(ErrorClass::Argument, "the filetype's {} bytes are not a whole number of etypes of {} bytes",
          filetype.size, etype.size);
  check_layout(etype, "etype", writable);
  check_layout(filetype, "filetype", writable);
  extent_of(filetype);
}

Bytes View::size_of(const Datatype& type) const {
  return representation_ == Representation::External32 ? external_size(type) : type.size;
}

Bytes View::extent_of(const Datatype& type) const {
  const Bytes size = size_of(type);
  if (size == type.size) return type.extent();
  if (type.dense && type.true_lower == 0) return size;
  // Not an MPI error: files return those by default, and a program that went on would write a wrong file.
  throw ResourceError(
      "an external32 view cannot have gaps between elements that change size in it, such as MPI_LONG. "
      "Use a type of fixed size, such as MPI_INT64_T.");
}

Bytes View::position_of(Count etypes) const {
  Bytes position = 0;
  if (etypes < 0 || __builtin_mul_overflow(etypes, size_of(*etype_), &position))
    raise(ErrorClass::Argument, "the offset {} is out of range", etypes);
  return position;
}

Count View::etypes_before(Bytes position) const {
  const Bytes unit = size_of(*etype_);
  return unit == 0 ? 0 : (position + unit - 1) / unit;
}

Bytes View::file_offset(Bytes position) const {
  return displacement_ + (filetype_->size == 0 ? 0 : filetype_->locate(position).displacement);
}

Bytes View::end(Bytes file_size) const {
  if (filetype_->size == 0) return 0;
  const Bytes extent = filetype_->extent();
  Bytes low = 0;
  Bytes high = (extent > 0 ? file_size / extent + 1 : 1) * filetype_->size;
  while (low < high) {
    const Bytes middle = low + (high - low) / 2;
    if (file_offset(middle) < file_size)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

Bytes View::read_bytes(const HostFile& file, Bytes position, std::byte* data, Bytes size) const {
  Bytes done = 0;
  while (done < size) {
    const Datatype::Location at = filetype_->locate(position + done);
    const Bytes wanted = std::min(at.length, size - done);
    const Bytes length = file.read(displacement_ + at.displacement, data + done, wanted);
    done += length;
    if (length < wanted) break;
  }
  return done;
}

void View::write_bytes(const HostFile& file, Bytes position, const std::byte* data, Bytes size) const {
  for (Bytes done = 0; done < size;) {
    const Datatype::Location at = filetype_->locate(position + done);
    const Bytes length = std::min(at.length, size - done);
    file.write(displacement_ + at.displacement, data + done, length);
    done += length;
  }
}

Bytes View::read_external(AddressSpaces& spaces, const HostFile& file, Bytes position,
                          const Buffer& to) const {
  const Bytes element = size_of(*to.type);
  const Bytes size = std::clamp<Bytes>(end(file.size()) - position, 0, size_of(to));
  const Buffer reached = to.slice(0, (size + element - 1) / element);
  std::vector<std::byte> packed(reached.count * element);
  // If the file ends inside an element, the rest of that element keeps its value.
  if (size % element != 0) pack_external(spaces, to.slice(size / element, 1), &packed[size - size % element]);
  read_bytes(file, position, packed.data(), size);
  unpack_external(spaces, packed.data(), reached);
  return size;
}

Bytes View::read(AddressSpaces& spaces, const HostFile& file, Bytes position, const Buffer& to) const {
  const Bytes size = size_of(to);
  if (size == 0 || filetype_->size == 0) return 0;
  if (to.hollow) return std::clamp<Bytes>(end(file.size()) - position, 0, size);
  if (representation_ == Representation::External32) return read_external(spaces, file, position, to);

  std::vector<std::byte> stage(std::min(size, kStageBytes));
  Bytes done = 0;
  while (done < size) {
    const Bytes wanted = std::min(size - done, kStageBytes);
    const Bytes length = read_bytes(file, position + done, stage.data(), wanted);
    copy(spaces, to, raw_buffer(stage.data(), length), length, done);
    done += length;
    if (length < wanted) break;
  }
  return done;
}

Bytes View::write(AddressSpaces& spaces, const HostFile& file, Bytes position, const Buffer& from) const {
  const Bytes size = size_of(from);
  if (size == 0 || filetype_->size == 0) return 0;
  std::vector<std::byte> stage;
  if (representation_ == Representation::External32 && !from.hollow) {
    stage.resize(size);
    pack_external(spaces, from, stage.data());
    write_bytes(file, position, stage.data(), size);
    return size;
  }
  for (Bytes done = 0; done < size; done += kStageBytes) {
    const Bytes length = std::min(size - done, kStageBytes);
    stage.assign(length, std::byte{0});
    copy(spaces, raw_buffer(stage.data(), length), from, length, 0, done);
    write_bytes(file, position + done, stage.data(), length);
  }
  return size;
}

}  // namespace emu::mpi
