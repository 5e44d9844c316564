// Error handlers, and the calls about error codes.
#include <optional>
#include <unordered_map>

#include "preload/bindings/mpi/binding.h"
#include "preload/bindings/mpi/objects/annotations.h"
#include "preload/bindings/mpi/objects/handle_table.h"
#include "preload/bindings/mpi/objects/internal.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

constexpr int kNullFile = 0;

using AnyFunction = void (*)();
using HandlerFunction = void (*)(void* object, int* code, ...);
using CxxCaller = void (*)(int kind, void* object, int* code, AnyFunction function);

// From 5.0 on, MPICH's Fortran and C++ libraries pass their users' functions as the state of one of their
// own.
struct Closure {
  void (*destroy)(void* state);
  void* state;
};

struct UserHandler {
  HandleKind serves;
  AnyFunction function;
  CxxCaller cxx_caller = nullptr;
  int references = 1;
  std::optional<Closure> closure;
};

struct Handlers {
  HandleTable<UserHandler, HandleKind::ErrorHandler> table;
  std::unordered_map<int, MPI_Errhandler> by_object;
};

PerRank<Handlers> handlers;
mpi::Error& kept = *new mpi::Error;

bool is_file(int object) { return object == kNullFile || index_in(object, HandleKind::File) <= kIndexMask; }

bool is_fatal(MPI_Errhandler handler) {
  return handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT;
}

// MPICH's C++ library throws by itself, when it gets a code back.
bool is_predefined(MPI_Errhandler handler) {
  return is_fatal(handler) || handler == MPI_ERRORS_RETURN || handler == MPIR_ERRORS_THROW_EXCEPTIONS;
}

UserHandler& user_handler_of(MPI_Errhandler handle) {
  if (UserHandler* handler = handlers->table.find(handle)) return *handler;
  raise_bad_handle(HandleKind::ErrorHandler, handle);
}

MPI_Errhandler retain(MPI_Errhandler handler) {
  if (!is_predefined(handler)) ++user_handler_of(handler).references;
  return handler;
}

void release(MPI_Errhandler handler) {
  if (is_predefined(handler) || --user_handler_of(handler).references > 0) return;
  const std::optional<Closure> closure = user_handler_of(handler).closure;
  handlers->table.remove(handler);
  if (!closure || !closure->destroy) return;
  const ApplicationScope scope;
  closure->destroy(closure->state);
}

bool has_handler(int object) {
  const Handlers* own = handlers.find(current_rank());
  return own && own->by_object.contains(object);
}

MPI_Errhandler handler_of(int object) {
  if (has_handler(object)) return handlers->by_object[object];
  return is_file(object) ? MPI_ERRORS_RETURN : MPI_ERRORS_ARE_FATAL;
}

void attach(int object, MPI_Errhandler handler) {
  retain(handler);
  forget_error_handler(object);
  handlers->by_object[object] = handler;
}

// Returns the code, which the handler may change.
int run_user_handler(int object, int code) {
  const UserHandler handler = user_handler_of(handler_of(object));
  // Wide enough for an MPI_File; the low half is the handle of anything else, and Fortran's of a file.
  std::intptr_t argument = object;
  const int cxx_kind = handler.serves == HandleKind::Comm ? 0 : handler.serves == HandleKind::File ? 1 : 2;
  const ApplicationScope scope;
  if (handler.closure)
    reinterpret_cast<void (*)(std::intptr_t, int, void*)>(handler.function)(argument, code,
                                                                            handler.closure->state);
  else if (handler.cxx_caller)
    handler.cxx_caller(cxx_kind, &argument, &code, handler.function);
  else
    reinterpret_cast<HandlerFunction>(handler.function)(&argument, &code);
  return code;
}

template <typename Function>
void create(HandleKind serves, Function* function, MPI_Errhandler* handle) {
  if (!function) raise(ErrorClass::Argument, "the handler's function is null");
  required(handle) = handlers->table.add({serves, reinterpret_cast<AnyFunction>(function)});
}

void set(HandleKind kind, int object, MPI_Errhandler handler) {
  check_object(kind, object);
  if (!is_predefined(handler) && user_handler_of(handler).serves != kind)
    raise(ErrorClass::Argument, "the error handler was made for another kind of object");
  attach(object, handler);
}

void get(HandleKind kind, int object, MPI_Errhandler* handler) {
  check_object(kind, object);
  required(handler) = retain(handler_of(object));
}

[[noreturn]] void stop_after(const char* function, std::string_view message) {
  stop_with_backtrace(format("rank {}: {}: {}.", current_rank(), function, message));
}

int call(HandleKind kind, int object, int code) {
  check_object(kind, object);
  const MPI_Errhandler handler = handler_of(object);
  if (is_fatal(handler))
    stop_after(current_actor().last_call,
               format("the program raises the error {}, \"{}\"", code, describe_code(code)));
  if (!is_predefined(handler)) run_user_handler(object, code);
  return handler == MPIR_ERRORS_THROW_EXCEPTIONS ? code : MPI_SUCCESS;
}

void Comm_create_errhandler(MPI_Comm_errhandler_function* function, MPI_Errhandler* handler) {
  create(HandleKind::Comm, function, handler);
}
void Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handler) { set(HandleKind::Comm, comm, handler); }
void Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler* handler) { get(HandleKind::Comm, comm, handler); }
int Comm_call_errhandler(MPI_Comm comm, int code) { return call(HandleKind::Comm, comm, code); }

void Win_create_errhandler(MPI_Win_errhandler_function* function, MPI_Errhandler* handler) {
  create(HandleKind::Window, function, handler);
}
void Win_set_errhandler(MPI_Win window, MPI_Errhandler handler) { set(HandleKind::Window, window, handler); }
void Win_get_errhandler(MPI_Win window, MPI_Errhandler* handler) { get(HandleKind::Window, window, handler); }
int Win_call_errhandler(MPI_Win window, int code) { return call(HandleKind::Window, window, code); }

void File_create_errhandler(MPI_File_errhandler_function* function, MPI_Errhandler* handler) {
  create(HandleKind::File, function, handler);
}
void File_set_errhandler(MPI_File file, MPI_Errhandler handler) {
  set(HandleKind::File, number_of(file), handler);
}
void File_get_errhandler(MPI_File file, MPI_Errhandler* handler) {
  get(HandleKind::File, number_of(file), handler);
}
int File_call_errhandler(MPI_File file, int code) { return call(HandleKind::File, number_of(file), code); }

void Errhandler_free(MPI_Errhandler* handler) {
  release(required(handler));
  *handler = MPI_ERRHANDLER_NULL;
}

void Error_class(int code, int* error_class) { required(error_class) = class_of_code(code); }

void Error_string(int code, char* text, int* length) {
  required(length) = write_text(describe_code(code), text, MPI_MAX_ERROR_STRING);
}

void Add_error_class(int* error_class) { required(error_class) = add_error_class(); }
void Add_error_code(int error_class, int* code) { required(code) = add_error_code(error_class); }
void Add_error_string(int code, const char* text) { set_error_string(code, &required(text)); }

}  // namespace

void inherit_error_handler(int parent, int child) {
  if (child != MPI_COMM_NULL && (has_handler(parent) || is_file(child))) attach(child, handler_of(parent));
}

void forget_error_handler(int object) {
  if (has_handler(object)) release(handlers->by_object.extract(object).mapped());
}

// Returning an error would leave the other members waiting for this one. MPICH would not see the mistake,
// so a program that handles its errors goes on as it would there.
void report_disagreement(const mpi::Comm& comm, const std::string& message) {
  const MPI_Comm handle = make_handle(HandleKind::Comm, comm.pool_index);
  const char* function = current_actor().last_call;
  if (is_fatal(handler_of(has_handler(handle) ? handle : MPI_COMM_WORLD))) stop_after(function, message);
  static bool told = false;
  if (!std::exchange(told, true))
    notice(format("rank {}: {}: {} The program handles its own errors, so it goes on; distrust its times.",
                  current_rank(), function, std::string_view(message).substr(0, message.find('\n'))));
}

void keep_error(mpi::Error error) { kept = std::move(error); }

int handle_kept_error(const char* function, int object) {
  const mpi::Error error = std::move(kept);
  if (error.bindings_object != 0) object = error.bindings_object;
  // A communicator or window that was left zero must not pass for MPI_FILE_NULL, whose errors return.
  const std::string_view name = function;
  if (object == kNullFile && !name.starts_with("MPI_File_") && !name.starts_with("MPI_Register_datarep"))
    object = MPI_COMM_WORLD;
  // As in MPICH, this serves both invalid handles and objects that were never given a handler.
  if (!has_handler(object))
    object = is_file(object) || name.starts_with("MPI_File_") ? kNullFile : MPI_COMM_WORLD;
  const MPI_Errhandler handler = handler_of(object);
  if (is_fatal(handler) || current_process().stage != mpi::Stage::Initialized)
    stop_after(function, error.message);
  return is_predefined(handler) ? error_code(error) : run_user_handler(object, error_code(error));
}

#define EXPORT_CLOSURE_FORM(name, Handle, kind)                                                             \
  EMU_EXPORT int MPIX_##name##_x(void (*function)(Handle, int, void*), void (*destroy)(void*), void* state, \
                                 MPI_Errhandler* handler) {                                                 \
    return serve<When::Initialized>("MPI_" #name, MPI_COMM_WORLD, [&] {                                     \
      create(kind, function, handler);                                                                      \
      user_handler_of(*handler).closure = {destroy, state};                                                 \
    });                                                                                                     \
  }                                                                                                         \
  EMU_EXPORT decltype(MPIX_##name##_x) PMPIX_##name##_x __attribute__((alias("MPIX_" #name "_x")));

EXPORT_CLOSURE_FORM(Comm_create_errhandler, MPI_Comm, HandleKind::Comm)
EXPORT_CLOSURE_FORM(Win_create_errhandler, MPI_Win, HandleKind::Window)
EXPORT_CLOSURE_FORM(File_create_errhandler, MPI_File, HandleKind::File)

EMU_EXPORT void MPII_Errhandler_set_cxx(MPI_Errhandler handler, AnyFunction caller) {
  serve<When::Initialized>("MPI::Create_errhandler", MPI_COMM_WORLD, [&] {
    user_handler_of(handler).cxx_caller = reinterpret_cast<CxxCaller>(caller);
  });
}

}  // namespace emu::shim

#include "preload/bindings/mpi/error_handlers.exports.inc"
