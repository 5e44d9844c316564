// Error handlers, and the calls about error codes.
#include "preload/bindings/mpi/objects/error_handlers.h"

#include <unordered_map>

#include "preload/bindings/mpi/errors.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/annotations.h"
#include "preload/bindings/mpi/objects/handle_table.h"
#include "preload/bindings/mpi/stops.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

struct UserHandler {
  HandleKind serves;
  ErrorCallback callback;
  int references = 1;
};

struct Handlers {
  HandleTable<UserHandler, HandleKind::ErrorHandler> table;
  std::unordered_map<int, ErrhandlerHandle> by_object;
};

PerRank<Handlers> handlers;
mpi::Error& kept = *new mpi::Error;

bool is_file(Handle object) {
  return object == kFileNull || index_in(object, HandleKind::File) <= kIndexMask;
}

bool is_fatal(ErrhandlerHandle handler) { return handler == kErrorsAreFatal || handler == kErrorsAbort; }

bool is_predefined(ErrhandlerHandle handler) {
  return is_fatal(handler) || handler == kErrorsReturn || handler == kErrorsThrow;
}

UserHandler& user_handler_of(ErrhandlerHandle handle) {
  if (UserHandler* handler = handlers->table.find(handle)) return *handler;
  raise_bad_handle(HandleKind::ErrorHandler, handle);
}

ErrhandlerHandle retain(ErrhandlerHandle handler) {
  if (!is_predefined(handler)) ++user_handler_of(handler).references;
  return handler;
}

void release(ErrhandlerHandle handler) {
  if (is_predefined(handler) || --user_handler_of(handler).references > 0) return;
  const ErrorCallback callback = user_handler_of(handler).callback;
  handlers->table.remove(handler);
  callback.destroy_closure();
}

bool has_handler(Handle object) {
  const Handlers* own = handlers.find(current_rank());
  return own && own->by_object.contains(object);
}

ErrhandlerHandle handler_of(Handle object) {
  if (has_handler(object)) return handlers->by_object[object];
  return is_file(object) ? kErrorsReturn : kErrorsAreFatal;
}

void attach(Handle object, ErrhandlerHandle handler) {
  retain(handler);
  forget_error_handler(object);
  handlers->by_object[object] = handler;
}

// Returns the code, which the handler may change.
int run_user_handler(ErrhandlerHandle handle, Handle object, int code) {
  const UserHandler handler = user_handler_of(handle);
  const ApplicationScope scope;
  return handler.callback(handler.serves, object, code);
}

void check_handler(HandleKind kind, ErrhandlerHandle handler) {
  if (!is_predefined(handler) && user_handler_of(handler).serves != kind)
    raise(ErrorClass::Argument, "the error handler was made for another kind of object");
}

void set_handler(HandleKind kind, Handle object, ErrhandlerHandle handler) {
  check_object(kind, object);
  check_handler(kind, handler);
  attach(object, handler);
}

void get_handler(HandleKind kind, Handle object, ErrhandlerHandle* handler) {
  check_object(kind, object);
  required(handler) = retain(handler_of(object));
}

[[noreturn]] void stop_after(const char* function, std::string_view message) {
  stop_with_backtrace(format("rank {}: {}: {}.", current_rank(), function, message));
}

int hand_over(const mpi::Error& error, const char* function, ErrhandlerHandle handler, Handle object) {
  if (is_fatal(handler)) stop_after(function, error.message);
  return is_predefined(handler) ? error_code(error) : run_user_handler(handler, object, error_code(error));
}

int call_handler(HandleKind kind, Handle object, int code) {
  check_object(kind, object);
  const ErrhandlerHandle handler = handler_of(object);
  if (is_fatal(handler))
    stop_after(current_actor().last_call->name,
               format("the program raises the error {}, \"{}\"", code, describe_code(code)));
  if (!is_predefined(handler)) run_user_handler(handler, object, code);
  return handler == kErrorsThrow ? code : kSuccess;
}

void Comm_create_errhandler(const ErrorCallback& function, ErrhandlerHandle* handler) {
  create_error_handler(HandleKind::Comm, function, handler);
}
void Comm_set_errhandler(CommHandle comm, ErrhandlerHandle handler) {
  set_handler(HandleKind::Comm, comm, handler);
}
void Comm_get_errhandler(CommHandle comm, ErrhandlerHandle* handler) {
  get_handler(HandleKind::Comm, comm, handler);
}
int Comm_call_errhandler(CommHandle comm, int code) { return call_handler(HandleKind::Comm, comm, code); }

void Win_create_errhandler(const ErrorCallback& function, ErrhandlerHandle* handler) {
  create_error_handler(HandleKind::Window, function, handler);
}
void Win_set_errhandler(WindowHandle window, ErrhandlerHandle handler) {
  set_handler(HandleKind::Window, window, handler);
}
void Win_get_errhandler(WindowHandle window, ErrhandlerHandle* handler) {
  get_handler(HandleKind::Window, window, handler);
}
int Win_call_errhandler(WindowHandle window, int code) {
  return call_handler(HandleKind::Window, window, code);
}

void File_create_errhandler(const ErrorCallback& function, ErrhandlerHandle* handler) {
  create_error_handler(HandleKind::File, function, handler);
}
void File_set_errhandler(FileHandle file, ErrhandlerHandle handler) {
  set_handler(HandleKind::File, file, handler);
}
void File_get_errhandler(FileHandle file, ErrhandlerHandle* handler) {
  get_handler(HandleKind::File, file, handler);
}
int File_call_errhandler(FileHandle file, int code) { return call_handler(HandleKind::File, file, code); }

void Session_create_errhandler(const ErrorCallback& function, ErrhandlerHandle* handler) {
  create_error_handler(HandleKind::Session, function, handler);
}
void Session_set_errhandler(SessionHandle session, ErrhandlerHandle handler) {
  set_handler(HandleKind::Session, session, handler);
}
void Session_get_errhandler(SessionHandle session, ErrhandlerHandle* handler) {
  get_handler(HandleKind::Session, session, handler);
}
int Session_call_errhandler(SessionHandle session, int code) {
  return call_handler(HandleKind::Session, session, code);
}

void Errhandler_free(ErrhandlerHandle* handler) {
  release(required(handler));
  *handler = kErrhandlerNull;
}

void Error_class(int code, int* error_class) { required(error_class) = class_of_code(code); }

void Error_string(int code, char* text, int* length) {
  required(length) = write_text(describe_code(code), text, program_abi().limits.error_string);
}

void Add_error_class(int* error_class) { required(error_class) = add_error_class(); }
void Add_error_code(int error_class, int* code) { required(code) = add_error_code(error_class); }
void Add_error_string(int code, const char* text) { set_error_string(code, &required(text)); }
void Remove_error_class(int error_class) { remove_error_class(error_class); }
void Remove_error_code(int code) { remove_error_code(code); }
void Remove_error_string(int code) { remove_error_string(code); }

}  // namespace

void create_error_handler(HandleKind serves, const ErrorCallback& callback, ErrhandlerHandle* handle) {
  if (!callback) raise(ErrorClass::Argument, "the handler's function is null");
  required(handle) = handlers->table.add({serves, callback});
}

ErrorCallback& callback_of_handler(ErrhandlerHandle handle) { return user_handler_of(handle).callback; }

void inherit_error_handler(Handle parent, Handle child) {
  if (child != kCommNull && (has_handler(parent) || is_file(child))) attach(child, handler_of(parent));
}

void forget_error_handler(Handle object) {
  if (has_handler(object)) release(handlers->by_object.extract(object).mapped());
}

// Returning an error would leave the other members waiting for this one. MPICH would not see the mistake,
// so a program that handles its errors goes on as it would there.
void report_disagreement(const mpi::Comm& comm, const std::string& message) {
  const CommHandle handle = make_handle(HandleKind::Comm, comm.pool_index);
  const char* function = current_actor().last_call->name;
  if (is_fatal(handler_of(has_handler(handle) ? handle : kCommWorld))) stop_after(function, message);
  static bool told = false;
  if (!std::exchange(told, true))
    doubt(format("rank {}: {}: {} The program handles its own errors, so it goes on; distrust its times.",
                 current_rank(), function, std::string_view(message).substr(0, message.find('\n'))));
}

int construct_with_handler(HandleKind kind, ErrhandlerHandle handler, Handle* result,
                           const std::function<Handle()>& make) {
  if (handler == kErrhandlerNull) handler = kErrorsAreFatal;
  check_handler(kind, handler);
  const Handle null = kind == HandleKind::Session ? kSessionNull : kCommNull;
  const char* function = current_actor().last_call->name;
  mpi::Error failure;
  // The handler may switch ranks or throw, so it must run outside the catch block.
  try {
    required(result) = null;
    *result = make();
    if (*result != null) attach(*result, handler);
    return kSuccess;
  } catch (mpi::Error& error) {
    failure = std::move(error);
  }
  return hand_over(failure, function, handler, null);
}

void keep_error(mpi::Error error) { kept = std::move(error); }

int handle_kept_error(const mpi::Call& call, Handle object) {
  const mpi::Error error = std::move(kept);
  if (error.bindings_object != 0) object = error.bindings_object;
  // A communicator or window that was left zero must not pass for MPI_FILE_NULL, whose errors return.
  const bool on_file = call.has(mpi::Call::File);
  if (object == kFileNull && !on_file) object = kCommWorld;
  // As in MPICH, this serves both invalid handles and objects that were never given a handler.
  if (!has_handler(object)) object = is_file(object) || on_file ? kFileNull : kCommWorld;
  const bool is_usable = current_process().stage == mpi::Stage::Initialized;
  return hand_over(error, call.name, is_usable ? handler_of(object) : kErrorsAreFatal, object);
}

}  // namespace emu::shim
