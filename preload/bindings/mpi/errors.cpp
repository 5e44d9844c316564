// Error codes, and the mistakes that no handler may see.
//
// As in MPICH, a code's low bits are its class. The bits above number the rank's errors, so that
// MPI_Error_string can find the message of a recent one. The program's own codes follow MPI_ERR_LASTCODE.
#include "preload/bindings/mpi/errors.h"

#include <array>
#include <optional>

#include "preload/bindings/mpi/binding.h"
#include "preload/bindings/mpi/objects/internal.h"
#include "preload/core/per_rank.h"
#include "preload/image/stacks/backtrace.h"
#include "preload/image/stacks/call_stack.h"
#include "preload/libc/threads/parking.h"

namespace emu::shim {
namespace {

struct PredefinedClass {
  int value;
  const char* text;
  std::optional<ErrorClass> kind = std::nullopt;
};

constexpr auto kClasses = std::to_array<PredefinedClass>({
    {MPI_SUCCESS, "No error", ErrorClass::None},
    {MPI_ERR_ACCESS, "Access to the file is denied", ErrorClass::Access},
    {MPI_ERR_AMODE, "Invalid access mode", ErrorClass::Amode},
    {MPI_ERR_ARG, "Invalid argument", ErrorClass::Argument},
    {MPI_ERR_ASSERT, "Invalid assertion", ErrorClass::Assert},
    {MPI_ERR_BAD_FILE, "Invalid file name", ErrorClass::BadFile},
    {MPI_ERR_BASE, "Invalid base address", ErrorClass::Base},
    {MPI_ERR_BUFFER, "Invalid buffer", ErrorClass::Buffer},
    {MPI_ERR_COMM, "Invalid communicator", ErrorClass::Comm},
    {MPI_ERR_CONVERSION, "A data conversion failed", ErrorClass::Conversion},
    {MPI_ERR_COUNT, "Invalid count", ErrorClass::Count},
    {MPI_ERR_DIMS, "Invalid dimensions", ErrorClass::Dims},
    {MPI_ERR_DISP, "Invalid displacement", ErrorClass::Displacement},
    {MPI_ERR_DUP_DATAREP, "The data representation is already defined", ErrorClass::DuplicateDatarep},
    {MPI_ERR_FILE, "Invalid file handle", ErrorClass::File},
    {MPI_ERR_FILE_EXISTS, "The file exists", ErrorClass::FileExists},
    {MPI_ERR_FILE_IN_USE, "The file is in use", ErrorClass::FileInUse},
    {MPI_ERR_GROUP, "Invalid group", ErrorClass::Group},
    {MPI_ERR_INFO, "Invalid info object", ErrorClass::Info},
    {MPI_ERR_INFO_KEY, "Invalid info key", ErrorClass::InfoKey},
    {MPI_ERR_INFO_NOKEY, "The info key is not set", ErrorClass::InfoNoKey},
    {MPI_ERR_INFO_VALUE, "Invalid info value", ErrorClass::InfoValue},
    {MPI_ERR_IN_STATUS, "The error is in a status", ErrorClass::InStatus},
    {MPI_ERR_IO, "Input or output failed", ErrorClass::Io},
    {MPI_ERR_KEYVAL, "Invalid attribute key", ErrorClass::Keyval},
    {MPI_ERR_LOCKTYPE, "Invalid lock type", ErrorClass::LockType},
    {MPI_ERR_NO_MEM, "Out of memory", ErrorClass::NoMemory},
    {MPI_ERR_NO_SPACE, "No space is left", ErrorClass::NoSpace},
    {MPI_ERR_NO_SUCH_FILE, "The file does not exist", ErrorClass::NoSuchFile},
    {MPI_ERR_NOT_SAME, "The ranks' arguments differ", ErrorClass::NotSame},
    {MPI_ERR_OP, "Invalid operation", ErrorClass::Op},
    {MPI_ERR_OTHER, "Other error", ErrorClass::Other},
    {MPI_ERR_PENDING, "The request is pending", ErrorClass::Pending},
    {MPI_ERR_QUOTA, "The quota is exceeded", ErrorClass::Quota},
    {MPI_ERR_RANK, "Invalid rank", ErrorClass::Rank},
    {MPI_ERR_READ_ONLY, "The file is read-only", ErrorClass::ReadOnly},
    {MPI_ERR_REQUEST, "Invalid request", ErrorClass::Request},
    {MPI_ERR_RMA_ATTACH, "The memory cannot be attached", ErrorClass::RmaAttach},
    {MPI_ERR_RMA_CONFLICT, "Conflicting accesses to a window", ErrorClass::RmaConflict},
    {MPI_ERR_RMA_FLAVOR, "Wrong flavor of window", ErrorClass::RmaFlavor},
    {MPI_ERR_RMA_RANGE, "Access outside the window", ErrorClass::RmaRange},
    {MPI_ERR_RMA_SHARED, "The memory cannot be shared", ErrorClass::RmaShared},
    {MPI_ERR_RMA_SYNC, "Wrong synchronization of a window", ErrorClass::RmaSync},
    {MPI_ERR_ROOT, "Invalid root", ErrorClass::Root},
    {MPI_ERR_SIZE, "Invalid size", ErrorClass::Size},
    {MPI_ERR_TAG, "Invalid tag", ErrorClass::Tag},
    {MPI_ERR_TOPOLOGY, "Invalid topology", ErrorClass::Topology},
    {MPI_ERR_TRUNCATE, "Message truncated", ErrorClass::Truncate},
    {MPI_ERR_TYPE, "Invalid datatype", ErrorClass::Type},
    {MPI_ERR_UNSUPPORTED_DATAREP, "Unsupported data representation", ErrorClass::UnsupportedDatarep},
    {MPI_ERR_UNSUPPORTED_OPERATION, "Unsupported operation", ErrorClass::UnsupportedOperation},
    {MPI_ERR_WIN, "Invalid window", ErrorClass::Win},
    {MPI_ERR_UNKNOWN, "Unknown error"},
    {MPI_ERR_INTERN, "Internal error"},
    {MPI_ERR_NAME, "The service name is not published"},
    {MPI_ERR_PORT, "Invalid port"},
    {MPI_ERR_SERVICE, "Invalid service name"},
    {MPI_ERR_SPAWN, "Processes cannot be spawned"},
});

constexpr int kClassBits = 8;
constexpr int kLastSerial = MPI_ERR_LASTCODE >> kClassBits;

struct RecentErrors {
  struct Entry {
    int code = MPI_SUCCESS;
    std::string message;
  };

  Entry& entry_for(int code) { return entries[static_cast<unsigned>(code >> kClassBits) % entries.size()]; }

  int serial = 0;
  std::array<Entry, 32> entries;
};

struct AddedCode {
  int error_class;
  std::string text;
};

struct AddedCodes {
  int next() const { return MPI_ERR_LASTCODE + 1 + static_cast<int>(codes.size()); }

  std::vector<AddedCode> codes;
  int last_class = MPI_ERR_LASTCODE;
};

PerRank<RecentErrors> recent;
PerRank<AddedCodes> added;

AddedCode* find_added(int code) {
  return code > MPI_ERR_LASTCODE && code < added->next() ? &added->codes[code - MPI_ERR_LASTCODE - 1]
                                                         : nullptr;
}

}  // namespace

int error_code(const mpi::Error& error) {
  if (error.bindings_code != 0) return error.bindings_code;
  const auto* found = std::ranges::find(kClasses, std::optional(error.kind), &PredefinedClass::kind);
  EMU_ASSERT(found != kClasses.end());
  // Programs compare these with the code itself.
  if (found->value == MPI_SUCCESS || found->value == MPI_ERR_IN_STATUS || found->value == MPI_ERR_PENDING)
    return found->value;
  recent->serial = recent->serial % kLastSerial + 1;
  const int code = recent->serial << kClassBits | found->value;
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
  if (const AddedCode* own = find_added(code)) return own->text;
  const auto* found = std::ranges::find(kClasses, class_of_code(code), &PredefinedClass::value);
  if (found == kClasses.end() || code < 0 || code > MPI_ERR_LASTCODE)
    return format("Unknown error code {}", code);
  const RecentErrors::Entry& entry = recent->entry_for(code);
  return code != found->value && entry.code == code ? format("{}: {}", found->text, entry.message)
                                                    : found->text;
}

int add_error_class() { return added->last_class = add_error_code(added->next()); }

int add_error_code(int error_class) {
  const int code = added->next();
  added->codes.push_back({error_class, ""});
  return code;
}

void set_error_string(int code, const char* text) {
  AddedCode* own = find_added(code);
  if (!own) raise(ErrorClass::Argument, "{} is not an error code or class that the program has added", code);
  own->text = text;
}

int& last_error_class() { return added->last_class; }

void stop_with_backtrace(std::string message) {
  // Reading source lines takes a deep stack, and a crash here would hide the message.
  constexpr std::ptrdiff_t kStackNeeded = 512 << 10;
  if (static_cast<std::byte*>(__builtin_frame_address(0)) - current_stack().data() > kStackNeeded) {
    const Description backtrace = describe_backtrace(current_call_stack());
    message += "\n" + backtrace.text + (backtrace.lacks_lines ? kHowToGetLines : "");
    if (message.ends_with('\n')) message.pop_back();
  }
  abort_run(kStatusFailure, message);
}

void stop_after_error_on_thread(const char* function, const mpi::Error& error) {
  abort_from_thread(kStatusFailure, format("rank {}: {}: {}.", current_rank(), function, error.message));
}

void stop_uninitialized(const char* function) {
  const bool early = current_process().stage == mpi::Stage::Starting;
  stop_with_backtrace(format("rank {} calls {} {}.", current_rank(), function,
                             early ? "before MPI_Init" : "after MPI_Finalize"));
}

void stop_outside_rank(const char* function) {
  if (emulating())
    fail(kStatusFailure, format("rank {} calls {} from a thread other than its main one.\n"
                                "emurun provides MPI_THREAD_FUNNELED: make MPI calls on the main thread.",
                                current_rank(), function));
  fail(kStatusBadInput, format("{} is called by a program that did not load MPICH when it started.\n"
                               "Link the program itself with MPICH's mpicc, and start it with emurun.",
                               function));
}

}  // namespace emu::shim
