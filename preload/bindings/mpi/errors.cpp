// A code's low bits are its class. The bits above, if the ABI has room for them, number the rank's errors, so
// that MPI_Error_string can find the message of a recent one. The program's own codes follow
// MPI_ERR_LASTCODE.
#include "preload/bindings/mpi/errors.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "preload/bindings/mpi/handles.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

struct PredefinedClass {
  ErrorClass kind;
  const char* text;
};

constexpr auto kClasses = std::to_array<PredefinedClass>({
    {ErrorClass::None, "No error"},
    {ErrorClass::Access, "Access to the file is denied"},
    {ErrorClass::Amode, "Invalid access mode"},
    {ErrorClass::Argument, "Invalid argument"},
    {ErrorClass::Assert, "Invalid assertion"},
    {ErrorClass::BadFile, "Invalid file name"},
    {ErrorClass::Base, "Invalid base address"},
    {ErrorClass::Buffer, "Invalid buffer"},
    {ErrorClass::Comm, "Invalid communicator"},
    {ErrorClass::Conversion, "A data conversion failed"},
    {ErrorClass::Count, "Invalid count"},
    {ErrorClass::Dims, "Invalid dimensions"},
    {ErrorClass::Displacement, "Invalid displacement"},
    {ErrorClass::DuplicateDatarep, "The data representation is already defined"},
    {ErrorClass::File, "Invalid file handle"},
    {ErrorClass::FileExists, "The file exists"},
    {ErrorClass::FileInUse, "The file is in use"},
    {ErrorClass::Group, "Invalid group"},
    {ErrorClass::Info, "Invalid info object"},
    {ErrorClass::InfoKey, "Invalid info key"},
    {ErrorClass::InfoNoKey, "The info key is not set"},
    {ErrorClass::InfoValue, "Invalid info value"},
    {ErrorClass::InStatus, "The error is in a status"},
    {ErrorClass::Io, "Input or output failed"},
    {ErrorClass::Keyval, "Invalid attribute key"},
    {ErrorClass::LockType, "Invalid lock type"},
    {ErrorClass::NoMemory, "Out of memory"},
    {ErrorClass::NoSpace, "No space is left"},
    {ErrorClass::NoSuchFile, "The file does not exist"},
    {ErrorClass::NotSame, "The ranks' arguments differ"},
    {ErrorClass::Op, "Invalid operation"},
    {ErrorClass::Other, "Other error"},
    {ErrorClass::Pending, "The request is pending"},
    {ErrorClass::Quota, "The quota is exceeded"},
    {ErrorClass::Rank, "Invalid rank"},
    {ErrorClass::ReadOnly, "The file is read-only"},
    {ErrorClass::Request, "Invalid request"},
    {ErrorClass::RmaAttach, "The memory cannot be attached"},
    {ErrorClass::RmaConflict, "Conflicting accesses to a window"},
    {ErrorClass::RmaFlavor, "Wrong flavor of window"},
    {ErrorClass::RmaRange, "Access outside the window"},
    {ErrorClass::RmaShared, "The memory cannot be shared"},
    {ErrorClass::RmaSync, "Wrong synchronization of a window"},
    {ErrorClass::Root, "Invalid root"},
    {ErrorClass::Size, "Invalid size"},
    {ErrorClass::Tag, "Invalid tag"},
    {ErrorClass::Topology, "Invalid topology"},
    {ErrorClass::Truncate, "Message truncated"},
    {ErrorClass::Type, "Invalid datatype"},
    {ErrorClass::UnsupportedDatarep, "Unsupported data representation"},
    {ErrorClass::UnsupportedOperation, "Unsupported operation"},
    {ErrorClass::Win, "Invalid window"},
    {ErrorClass::Unknown, "Unknown error"},
    {ErrorClass::Internal, "Internal error"},
    {ErrorClass::Name, "The service name is not published"},
    {ErrorClass::Port, "Invalid port"},
    {ErrorClass::Service, "Invalid service name"},
    {ErrorClass::ProcessAborted, "A process has aborted"},
    {ErrorClass::ValueTooLarge, "The value is too large"},
    {ErrorClass::Session, "Invalid session"},
    {ErrorClass::Spawn, "Processes cannot be spawned"},
});

constexpr int kClassBits = 8;

struct RecentErrors {
  struct Entry {
    int code = kSuccess;
    std::string message;
  };

  Entry& entry_for(int code) { return entries[static_cast<unsigned>(code >> kClassBits) % entries.size()]; }

  int serial = 0;
  std::array<Entry, 32> entries;
};

struct AddedCode {
  int error_class;
  std::optional<std::string> text;
};

struct AddedCodes {
  int next() const { return (codes.empty() ? program_abi().last_error_code : codes.rbegin()->first) + 1; }

  std::map<int, AddedCode> codes;  // a class is among them, as a code of itself
  int last_class = program_abi().last_error_code;
};

PerRank<RecentErrors> recent;
PerRank<AddedCodes> added;

AddedCode* find_added(int code) {
  if (code <= program_abi().last_error_code) return nullptr;
  const auto found = added->codes.find(code);
  return found == added->codes.end() ? nullptr : &found->second;
}

AddedCode& added_code(int code) {
  if (AddedCode* own = find_added(code)) return *own;
  raise(ErrorClass::Argument, "{} is not an error code or class that the program has added", code);
}

void remove_added(int code) {
  if (added_code(code).text)
    raise(ErrorClass::Other, "{} still has a string.\nCall MPI_Remove_error_string first", code);
  added->codes.erase(code);
}

}  // namespace

int error_code(const mpi::Error& error) {
  if (error.bindings_code != 0) return error.bindings_code;
  const Abi& abi = program_abi();
  const auto found = std::ranges::find(abi.error_classes, error.kind, &Abi::ClassNumber::kind);
  EMU_ASSERT(found != abi.error_classes.end());
  // Programs compare these with the code itself.
  const bool is_compared = error.kind == ErrorClass::None || error.kind == ErrorClass::InStatus ||
                           error.kind == ErrorClass::Pending;
  const int last_serial = abi.last_error_code >> kClassBits;
  if (is_compared || last_serial == 0) return found->number;
  recent->serial = recent->serial % last_serial + 1;
  const int code = recent->serial << kClassBits | found->number;
  recent->entry_for(code) = {code, error.message};
  return code;
}

mpi::Error callback_error(int code) {
  return {ErrorClass::Other, format("a callback returned the error {}", code), code};
}

int class_of_code(int code) {
  const AddedCode* own = find_added(code);
  return own ? own->error_class : code & ((1 << kClassBits) - 1);
}

std::string describe_code(int code) {
  if (const AddedCode* own = find_added(code)) return own->text.value_or("");
  const Abi& abi = program_abi();
  const auto found = std::ranges::find(abi.error_classes, class_of_code(code), &Abi::ClassNumber::number);
  if (found == abi.error_classes.end() || code < 0 || code > abi.last_error_code)
    return format("Unknown error code {}", code);
  const char* text = std::ranges::find(kClasses, found->kind, &PredefinedClass::kind)->text;
  const RecentErrors::Entry& entry = recent->entry_for(code);
  return code != found->number && entry.code == code ? format("{}: {}", text, entry.message) : text;
}

int add_error_class() { return added->last_class = add_error_code(added->next()); }

int add_error_code(int error_class) {
  const int code = added->next();
  added->codes[code] = {error_class, std::nullopt};
  return code;
}

void set_error_string(int code, const char* text) { added_code(code).text = text; }

void remove_error_string(int code) {
  if (!std::exchange(added_code(code).text, std::nullopt)) raise(ErrorClass::Other, "{} has no string", code);
}

void remove_error_code(int code) {
  if (added_code(code).error_class == code)
    raise(ErrorClass::Argument, "{} is a class.\nCall MPI_Remove_error_class", code);
  remove_added(code);
}

void remove_error_class(int error_class) {
  if (added_code(error_class).error_class != error_class)
    raise(ErrorClass::Argument, "{} is a code.\nCall MPI_Remove_error_code", error_class);
  for (const auto& [code, entry] : added->codes)
    if (entry.error_class == error_class && code != error_class)
      raise(ErrorClass::Other, "the class {} still has the code {}.\nCall MPI_Remove_error_code first",
            error_class, code);
  remove_added(error_class);
  added->last_class = program_abi().last_error_code;
  for (const auto& [code, entry] : added->codes)
    if (entry.error_class == code) added->last_class = code;
}

int& last_error_class() { return added->last_class; }

}  // namespace emu::shim
