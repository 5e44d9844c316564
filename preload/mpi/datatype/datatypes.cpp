// Building datatypes.
#include "preload/mpi/binding.h"

namespace emu::shim {
namespace {

void Type_create_hvector(Count count, Count length, Bytes stride, MPI_Datatype element,
                         MPI_Datatype* result) {
  mpi::DatatypeBuilder builder;
  builder.add(0, checked_count(length), type_of(element), checked_count(count), stride);
  required(result) = to_handle(builder.finish());
}

void Type_contiguous(Count count, MPI_Datatype element, MPI_Datatype* result) {
  required(result) = to_handle(mpi::make_array(checked_count(count), type_of(element)));
}

void Type_vector(Count count, Count length, Count stride, MPI_Datatype element, MPI_Datatype* result) {
  Type_create_hvector(count, length, stride * type_of(element).extent(), element, result);
}

void Type_indexed(Count count, Counts lengths, Counts displacements, MPI_Datatype handle,
                  MPI_Datatype* result) {
  mpi::Datatype& element = type_of(handle);
  mpi::DatatypeBuilder builder;
  for (Count i = 0; i < checked_count(count); ++i)
    builder.add(displacements[i] * element.extent(), checked_count(lengths[i]), element);
  required(result) = to_handle(builder.finish());
}

void Type_create_struct(Count count, Counts lengths, Counts displacements, const MPI_Datatype* types,
                        MPI_Datatype* result) {
  mpi::DatatypeBuilder builder;
  mpi::Datatype* element = nullptr;
  for (Count i = 0; i < checked_count(count); ++i) {
    if (i == 0 || types[i] != types[i - 1]) element = &type_of(types[i]);
    builder.add(displacements[i], checked_count(lengths[i]), *element);
  }
  builder.pad_to_alignment();
  required(result) = to_handle(builder.finish());
}

void Type_commit(const MPI_Datatype* handle) { type_of(required(handle)).committed = true; }

void Type_free(MPI_Datatype* handle) {
  mpi::Datatype& type = type_of(required(handle));
  if (type.predefined) raise(ErrorClass::Type, "a predefined datatype cannot be freed");
  Ref<mpi::Datatype>::adopt(&type);
  *handle = MPI_DATATYPE_NULL;
}

void Type_size(MPI_Datatype handle, CountResult size) { size.set(type_of(handle).size); }

void Get_address(const void* location, MPI_Aint* address) { *address = reinterpret_cast<MPI_Aint>(location); }

}  // namespace
}  // namespace emu::shim

#include "preload/mpi/datatypes.exports.inc"
