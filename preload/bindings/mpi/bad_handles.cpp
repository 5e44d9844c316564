// Says what is wrong with a handle. Its top bits tell a null one, one of another kind, and mere garbage
// apart.
#include <algorithm>
#include <array>

#include "preload/bindings/mpi/handles.h"
#include "preload/core/sides.h"

namespace emu::shim {
namespace {

struct Kind {
  HandleKind kind;
  ErrorClass error;
  const char* article;
  const char* noun;
  Handle null;
  const char* null_name;
  const char* ended_by;
  const char* other_cause_of_null = "";
};

constexpr auto kKinds = std::to_array<Kind>({
    {HandleKind::Comm, ErrorClass::Comm, "a", "communicator", kCommNull, "MPI_COMM_NULL", "MPI_Comm_free",
     ", and on a rank that a constructor leaves out"},
    {HandleKind::Group, ErrorClass::Group, "a", "group", kGroupNull, "MPI_GROUP_NULL", "MPI_Group_free"},
    {HandleKind::Datatype, ErrorClass::Type, "a", "datatype", kTypeNull, "MPI_DATATYPE_NULL",
     "MPI_Type_free"},
    {HandleKind::File, ErrorClass::File, "a", "file", kFileNull, "MPI_FILE_NULL", "MPI_File_close",
     ", and after an MPI_File_open that failed"},
    {HandleKind::ErrorHandler, ErrorClass::Argument, "an", "error handler", kErrhandlerNull,
     "MPI_ERRHANDLER_NULL", "MPI_Errhandler_free"},
    {HandleKind::Op, ErrorClass::Op, "an", "operation", kOpNull, "MPI_OP_NULL", "MPI_Op_free"},
    {HandleKind::Info, ErrorClass::Info, "an", "info object", kInfoNull, "MPI_INFO_NULL", "MPI_Info_free"},
    {HandleKind::Window, ErrorClass::Win, "a", "window", kWindowNull, "MPI_WIN_NULL", "MPI_Win_free"},
    {HandleKind::Keyval, ErrorClass::Keyval, "an", "attribute key", kKeyvalInvalid, "MPI_KEYVAL_INVALID",
     "the call that frees it"},
    {HandleKind::Request, ErrorClass::Request, "a", "request", kRequestNull, "MPI_REQUEST_NULL",
     "MPI_Request_free, or the wait or test that completes it"},
    {HandleKind::Message, ErrorClass::Request, "a", "message", kMessageNull, "MPI_MESSAGE_NULL",
     "MPI_Mrecv or MPI_Imrecv", ", and after an MPI_Improbe that found nothing"},
    {HandleKind::Session, ErrorClass::Session, "a", "session", kSessionNull, "MPI_SESSION_NULL",
     "MPI_Session_finalize"},
});

// Our handles are far fewer, so a value with a larger index is garbage that happens to begin like one.
constexpr std::uint32_t kPlausibleIndices = 1U << 24;

bool was_made_as(HandleKind kind, Handle handle) {
  return index_in(handle, kind) < kPlausibleIndices ||
         (kind == HandleKind::Request && was_made_as(HandleKind::PersistentRequest, handle));
}

// The top two bits of a predefined handle are 01, and the next four are its kind.
bool is_predefined_as(HandleKind kind, Handle handle) {
  return (static_cast<std::uint32_t>(handle) & 0xffff0000) ==
         ((static_cast<std::uint32_t>(kind) & 0x3c000000) | 0x40000000);
}

std::string spelling_of(Handle handle) {
  if (handle == kCommWorld) return "MPI_COMM_WORLD";
  if (handle == kCommSelf) return "MPI_COMM_SELF";
  if (handle >= kOpMax && handle <= kOpNothing) return name_of_operation(handle);
  for (const NamedType& type : kNamedTypes)
    if (type.handle == handle) return type.name;
  for (const Kind& kind : kKinds)
    if (kind.null == handle && handle != 0) return kind.null_name;
  return format("{:#x}", static_cast<unsigned>(handle));
}

std::string diagnosis(const Kind& wanted, Handle handle, int owner) {
  const std::string value = spelling_of(handle);
  if (handle == wanted.null)
    return format("the {} is {}.\nTest for that first: a handle is null after {}{}", wanted.noun,
                  wanted.null_name, wanted.ended_by, wanted.other_cause_of_null);
  // All ranks draw their handles from one pool, so one that has been freed may be another's by now.
  if (owner != mpi::kNobody && owner != current_rank())
    return format(
        "the {} {} is now rank {}'s: this rank has freed it, or never made it.\nUse no copy of a handle "
        "after {}, and make each object on the rank that uses it",
        wanted.noun, value, owner, wanted.ended_by);
  if (was_made_as(wanted.kind, handle))
    return format("the {} {} has been freed, or this rank never made it.\nUse no copy of a handle after {}",
                  wanted.noun, value, wanted.ended_by);
  if (is_predefined_as(wanted.kind, handle))
    return format("the predefined {} {} cannot be used here.\nGive one that the program has made",
                  wanted.noun, value);
  for (const Kind& other : kKinds)
    if (was_made_as(other.kind, handle) || is_predefined_as(other.kind, handle) ||
        (handle == other.null && handle != 0))
      return format("{} is not {} {}, but {} {}.\nCheck the order of the arguments", value, wanted.article,
                    wanted.noun, other.article, other.noun);
  return format(
      "{} is not {} {}, nor any handle.\nCheck that the variable is set before this call, and not "
      "overwritten",
      value, wanted.article, wanted.noun);
}

}  // namespace

void raise_bad_handle(HandleKind wanted, Handle handle, int owner) {
  const Kind& kind = *std::ranges::find(kKinds, wanted, &Kind::kind);
  throw mpi::Error{kind.error, diagnosis(kind, handle, owner)};
}

void raise_bad_comm(CommHandle handle) {
  const mpi::Comm* comm = mpi::find_comm(index_in(handle, HandleKind::Comm));
  raise_bad_handle(HandleKind::Comm, handle, comm ? comm->world_rank : mpi::kNobody);
}

void raise_uncommitted(TypeHandle handle) {
  raise(
      ErrorClass::Type,
      "the datatype {:#x} has not been committed.\nCall MPI_Type_commit on it before it is used in a message",
      static_cast<unsigned>(handle));
}

const char* name_of_operation(OpHandle handle) {
  static constexpr std::array kNames{
      "MPI_MAX",    "MPI_MIN",    "MPI_SUM",     "MPI_PROD",  "MPI_LAND",
      "MPI_BAND",   "MPI_LOR",    "MPI_BOR",     "MPI_LXOR",  "MPI_BXOR",
      "MPI_MINLOC", "MPI_MAXLOC", "MPI_REPLACE", "MPI_NO_OP", "an operation of the program's"};
  static_assert(kOpNothing - kOpMax + 2 == kNames.size());
  return handle >= kOpMax && handle <= kOpNothing ? kNames[handle - kOpMax] : kNames.back();
}

}  // namespace emu::shim
