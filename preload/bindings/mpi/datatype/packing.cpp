// Measuring typed data, and packing it into plain bytes.
#include <vector>

#include "libemu/mpi/datatype/external32.h"
#include "libemu/mpi/datatype/own_work.h"
#include "preload/bindings/mpi/handles.h"

namespace emu::shim {
namespace {

void Type_size(TypeHandle handle, CountResult size) { size.set(type_of(handle).size); }
void Type_extent(TypeHandle handle, Bytes* extent) { required(extent) = type_of(handle).extent(); }
void Type_lb(TypeHandle handle, Bytes* lower) { required(lower) = type_of(handle).lower; }
void Type_ub(TypeHandle handle, Bytes* upper) { required(upper) = type_of(handle).upper; }

void Type_get_extent(TypeHandle handle, Bytes* lower, Bytes* extent) {
  Type_lb(handle, lower);
  Type_extent(handle, extent);
}

void Type_get_true_extent(TypeHandle handle, Bytes* lower, Bytes* extent) {
  const mpi::Datatype& type = type_of(handle);
  required(lower) = type.true_lower;
  required(extent) = type.true_upper - type.true_lower;
}

void Get_address(const void* location, Bytes* address) { *address = reinterpret_cast<Bytes>(location); }

Bytes Aint_add(Bytes base, Bytes displacement) { return base + displacement; }
Bytes Aint_diff(Bytes first, Bytes second) { return first - second; }

void Get_elements(StatusView auto status, TypeHandle handle, CountResult count) {
  const Count elements = mpi::elements_in(type_of(handle), required(status).size());
  count.set(elements < 0 ? kUndefined : elements);
}

// MPICH counts whole datatypes here, where the standard says basic elements.
void Status_set_elements(StatusView auto status, TypeHandle handle, Count count) {
  const Bytes size = mpi::checked_product(checked_count(count), type_of(handle).size);
  required(status).set_size(size);
}

// The next `size` bytes of a packed buffer. Moves the position past them.
template <typename Int>
mpi::Buffer take_packed(const void* packed, Int& position, Bytes size) {
  if (position < 0) raise(ErrorClass::Argument, "the position {} is negative", position);
  if (!packed && size > 0) raise(ErrorClass::Argument, "the packed buffer is null");
  const std::byte* start = mpi::displace(packed, position);
  position += static_cast<Int>(size);
  return mpi::make_buffer(job().spaces, current_rank(), start, size, mpi::byte_type());
}

// Programs that give the room left, and not the size of the whole buffer, work under MPICH.
void check_room(Bytes capacity, Bytes size) {
  if (size > checked_count(capacity))
    raise(ErrorClass::Argument, "{} bytes do not fit a packed buffer of {}", size, capacity);
}

template <typename Int>
void Pack(const void* data, Int count, TypeHandle type, void* packed, Int capacity, Int* position,
          CommHandle comm) {
  mpi::Job& job = comm_of(comm).job();
  const mpi::Buffer from = buffer_of(data, count, type);
  check_room(capacity, from.size());
  mpi::copy_at_cost(job, take_packed(packed, required(position), from.size()), from, from.size());
}

// MPICH stops quietly after `size` bytes, counted from the position.
template <typename Int>
void Unpack(const void* packed, Int size, Int* position, void* data, Int count, TypeHandle type,
            CommHandle comm) {
  mpi::Job& job = comm_of(comm).job();
  const mpi::Buffer to = buffer_of(data, count, type);
  const mpi::Buffer from = take_packed(packed, required(position), std::min(checked_count(size), to.size()));
  mpi::copy_at_cost(job, to, from, from.size());
}

void Pack_size(Count count, TypeHandle type, CommHandle comm, CountResult size) {
  comm_of(comm);
  size.set(mpi::checked_product(checked_count(count), type_of(type).size));
}

// MPICH takes every name of a representation to mean external32.
void Pack_external_size(const char* /*representation*/, Count count, TypeHandle type, Bytes* size) {
  required(size) = mpi::checked_product(checked_count(count), mpi::external_size(type_of(type)));
}

void Pack_external(const char* /*representation*/, const void* data, Count count, TypeHandle type,
                   void* packed, Bytes capacity, Bytes* position) {
  const mpi::Buffer from = buffer_of(data, count, type);
  const Bytes size = count * mpi::external_size(*from.type);
  check_room(capacity, size);
  const mpi::Buffer to = take_packed(packed, required(position), size);
  charge(mpi::copying_of(job(), current_rank(), size));
  if (from.hollow || to.hollow) return;
  std::vector<std::byte> external(size);
  mpi::pack_external(job().spaces, from, external.data());
  mpi::copy(job().spaces, to, mpi::raw_buffer(external.data(), size), size);
}

void Unpack_external(const char* /*representation*/, const void* packed, Bytes /*capacity*/, Bytes* position,
                     void* data, Count count, TypeHandle type) {
  const mpi::Buffer to = buffer_of(data, count, type);
  const Bytes size = count * mpi::external_size(*to.type);
  const mpi::Buffer from = take_packed(packed, required(position), size);
  charge(mpi::copying_of(job(), current_rank(), size));
  if (from.hollow || to.hollow) return;
  std::vector<std::byte> external(size);
  mpi::copy(job().spaces, mpi::raw_buffer(external.data(), size), from, size);
  mpi::unpack_external(job().spaces, external.data(), to);
}

}  // namespace
}  // namespace emu::shim
