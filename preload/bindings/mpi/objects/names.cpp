// The names of communicators, datatypes and windows.
#include "preload/bindings/mpi/objects/names.h"

#include <array>
#include <unordered_map>

#include "preload/bindings/mpi/binding.h"
#include "preload/bindings/mpi/objects/internal.h"
#include "preload/bindings/mpi/rma/window_attributes.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

#define NAMED(handle) \
  NamedType { handle, #handle }
constexpr std::array kNamedTypes = {NAMED(MPI_CHAR),
                                    NAMED(MPI_SIGNED_CHAR),
                                    NAMED(MPI_UNSIGNED_CHAR),
                                    NAMED(MPI_BYTE),
                                    NAMED(MPI_WCHAR),
                                    NAMED(MPI_SHORT),
                                    NAMED(MPI_UNSIGNED_SHORT),
                                    NAMED(MPI_INT),
                                    NAMED(MPI_UNSIGNED),
                                    NAMED(MPI_LONG),
                                    NAMED(MPI_UNSIGNED_LONG),
                                    NAMED(MPI_FLOAT),
                                    NAMED(MPI_DOUBLE),
                                    NAMED(MPI_LONG_DOUBLE),
                                    NAMED(MPI_LONG_LONG_INT),
                                    NAMED(MPI_UNSIGNED_LONG_LONG),
                                    NAMED(MPI_PACKED),
                                    NAMED(MPI_LB),
                                    NAMED(MPI_UB),
                                    NAMED(MPI_FLOAT_INT),
                                    NAMED(MPI_DOUBLE_INT),
                                    NAMED(MPI_LONG_INT),
                                    NAMED(MPI_SHORT_INT),
                                    NAMED(MPI_2INT),
                                    NAMED(MPI_LONG_DOUBLE_INT),
                                    NAMED(MPI_COMPLEX),
                                    NAMED(MPI_DOUBLE_COMPLEX),
                                    NAMED(MPI_LOGICAL),
                                    NAMED(MPI_REAL),
                                    NAMED(MPI_DOUBLE_PRECISION),
                                    NAMED(MPI_INTEGER),
                                    NAMED(MPI_2INTEGER),
                                    NAMED(MPI_2REAL),
                                    NAMED(MPI_2DOUBLE_PRECISION),
                                    NAMED(MPI_CHARACTER),
                                    NAMED(MPI_REAL4),
                                    NAMED(MPI_REAL8),
                                    NAMED(MPI_REAL16),
                                    NAMED(MPI_COMPLEX8),
                                    NAMED(MPI_COMPLEX16),
                                    NAMED(MPI_COMPLEX32),
                                    NAMED(MPI_INTEGER1),
                                    NAMED(MPI_INTEGER2),
                                    NAMED(MPI_INTEGER4),
                                    NAMED(MPI_INTEGER8),
                                    NAMED(MPI_INT8_T),
                                    NAMED(MPI_INT16_T),
                                    NAMED(MPI_INT32_T),
                                    NAMED(MPI_INT64_T),
                                    NAMED(MPI_UINT8_T),
                                    NAMED(MPI_UINT16_T),
                                    NAMED(MPI_UINT32_T),
                                    NAMED(MPI_UINT64_T),
                                    NAMED(MPI_C_BOOL),
                                    NAMED(MPI_C_COMPLEX),
                                    NAMED(MPI_C_DOUBLE_COMPLEX),
                                    NAMED(MPI_C_LONG_DOUBLE_COMPLEX),
                                    NAMED(MPIX_C_FLOAT16),
                                    NAMED(MPI_AINT),
                                    NAMED(MPI_OFFSET),
                                    NAMED(MPI_COUNT),
                                    NAMED(MPI_CXX_BOOL),
                                    NAMED(MPI_CXX_FLOAT_COMPLEX),
                                    NAMED(MPI_CXX_DOUBLE_COMPLEX),
                                    NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX)};
#undef NAMED

PerRank<std::unordered_map<int, std::string>> names;

std::string_view name_of(int object) {
  if (const auto given = names->find(object); given != names->end()) return given->second;
  if (object == MPI_COMM_WORLD) return "MPI_COMM_WORLD";
  if (object == MPI_COMM_SELF) return "MPI_COMM_SELF";
  const auto* type = std::ranges::find(kNamedTypes, object, &NamedType::handle);
  return type == kNamedTypes.end() ? "" : type->name;
}

void set(HandleKind kind, int object, const char* name) {
  check_object(kind, object);
  (*names)[object] = &required(name);
}

void get(HandleKind kind, int object, char* name, int* length) {
  check_object(kind, object);
  required(length) = write_text(name_of(object), name, MPI_MAX_OBJECT_NAME);
}

void Comm_set_name(MPI_Comm comm, const char* name) { set(HandleKind::Comm, comm, name); }
void Comm_get_name(MPI_Comm comm, char* name, int* length) { get(HandleKind::Comm, comm, name, length); }
void Type_set_name(MPI_Datatype type, const char* name) { set(HandleKind::Datatype, type, name); }
void Type_get_name(MPI_Datatype type, char* name, int* length) {
  get(HandleKind::Datatype, type, name, length);
}
void Win_set_name(MPI_Win window, const char* name) { set(HandleKind::Window, window, name); }
void Win_get_name(MPI_Win window, char* name, int* length) { get(HandleKind::Window, window, name, length); }

}  // namespace

std::span<const NamedType> named_types() { return kNamedTypes; }

std::string_view name_given_by(int rank, int object) {
  const auto* own = names.find(rank);
  return own && own->contains(object) ? std::string_view(own->at(object)) : "";
}

void forget_name(int object) {
  if (auto* own = names.find(current_rank())) own->erase(object);
}

void check_object(HandleKind kind, int handle) {
  if (kind == HandleKind::Comm) comm_of(handle);
  if (kind == HandleKind::Datatype) type_of(handle);
  if (kind == HandleKind::Window) window_attributes(handle);
  if (kind == HandleKind::File && handle != number_of(MPI_FILE_NULL) && index_in(handle, kind) > kIndexMask)
    raise_bad_handle(kind, handle);
}

}  // namespace emu::shim

#include "preload/bindings/mpi/names.exports.inc"
