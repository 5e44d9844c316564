// The names of communicators, datatypes and windows.
#include "preload/bindings/mpi/objects/names.h"

#include <algorithm>
#include <unordered_map>

#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/annotations.h"
#include "preload/bindings/mpi/objects/session_records.h"
#include "preload/bindings/mpi/objects/window_records.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

PerRank<std::unordered_map<int, std::string>> names;

std::string_view name_of(Handle object) {
  if (const auto given = names->find(object); given != names->end()) return given->second;
  if (object == kCommWorld) return "MPI_COMM_WORLD";
  if (object == kCommSelf) return "MPI_COMM_SELF";
  const auto* type = std::ranges::find(kNamedTypes, object, &NamedType::handle);
  return type == kNamedTypes.end() ? "" : type->name;
}

void set_name(HandleKind kind, Handle object, const char* name) {
  check_object(kind, object);
  (*names)[object] = &required(name);
}

void get_name(HandleKind kind, Handle object, char* name, int* length) {
  check_object(kind, object);
  required(length) = write_text(name_of(object), name, program_abi().limits.object_name);
}

void Comm_set_name(CommHandle comm, const char* name) { set_name(HandleKind::Comm, comm, name); }
void Comm_get_name(CommHandle comm, char* name, int* length) {
  get_name(HandleKind::Comm, comm, name, length);
}
void Type_set_name(TypeHandle type, const char* name) { set_name(HandleKind::Datatype, type, name); }
void Type_get_name(TypeHandle type, char* name, int* length) {
  get_name(HandleKind::Datatype, type, name, length);
}
void Win_set_name(WindowHandle window, const char* name) { set_name(HandleKind::Window, window, name); }
void Win_get_name(WindowHandle window, char* name, int* length) {
  get_name(HandleKind::Window, window, name, length);
}

}  // namespace

std::string_view name_given_by(int rank, Handle object) {
  const auto* own = names.find(rank);
  return own && own->contains(object) ? std::string_view(own->at(object)) : "";
}

void give_name(Handle object, std::string_view name) { (*names)[object] = name; }

void forget_name(Handle object) {
  if (auto* own = names.find(current_rank())) own->erase(object);
}

void check_object(HandleKind kind, Handle handle) {
  if (kind == HandleKind::Comm) comm_of(handle);
  if (kind == HandleKind::Datatype) type_of(handle);
  if (kind == HandleKind::Window) window_record_of(handle);
  if (kind == HandleKind::Session) checked_session(handle);
  if (kind == HandleKind::File && handle != kFileNull && index_in(handle, kind) > kIndexMask)
    raise_bad_handle(kind, handle);
}

}  // namespace emu::shim
