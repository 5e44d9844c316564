// The entry points that only the libraries of Fortran and C++ call, as MPICH has them. They say in which form
// an attribute is meant, and have callbacks called in their own language's way. Up to version 4 they name a
// proxy after the object is made; from 5.0 on they pass the user's function as the closure of one of their
// own.

namespace convert {
namespace {

using CopyProxy = int(AnyFunction function, AnyObject object, int key, void* state, int form, void* value,
                      void** copy, int* keep);
using DeleteProxy = int(AnyFunction function, AnyObject object, int key, int form, void* value, void* state);
using ReducingClosure = void(void* operand, void* accumulator, MPI_Count count, MPI_Datatype type,
                             void* closure);

int copy_by_proxy(const AttributeCopier& self, Handle object, Handle key, void* state, int form, void* value,
                  void** copy, int* keep) {
  return typed<CopyProxy>(self.proxy)(self.function, any_from_neutral(object), Keyval::from_neutral(key),
                                      state, form, value, copy, keep);
}

int delete_by_proxy(const AttributeDeleter& self, Handle object, Handle key, int form, void* value,
                    void* state) {
  return typed<DeleteProxy>(self.proxy)(self.function, any_from_neutral(object), Keyval::from_neutral(key),
                                        form, value, state);
}

void reduce_by_proxy(const Reducer::Callback& self, void* operand, void* accumulator, Count count,
                     TypeHandle type) {
  typed<void(void*, void*, int, MPI_Datatype, AnyFunction)>(self.proxy)(
      operand, accumulator, static_cast<int>(count), Datatype::from_neutral(type), self.function);
}

void reduce_by_closure(const Reducer::Callback& self, void* operand, void* accumulator, Count count,
                       TypeHandle type) {
  typed<ReducingClosure>(self.function)(operand, accumulator, count, Datatype::from_neutral(type),
                                        self.closure);
}

int handle_error_by_proxy(const ErrorCallback& self, HandleKind kind, Handle object, int code) {
  const int its_kind = kind == HandleKind::Comm ? 0 : kind == HandleKind::File ? 1 : 2;
  AnyObject argument = any_from_neutral(object);
  typed<void(int, void*, int*, AnyFunction)>(self.proxy)(its_kind, &argument, &code, self.function);
  return code;
}

int handle_error_by_closure(const ErrorCallback& self, HandleKind, Handle object, int code) {
  typed<void(AnyObject, int, void*)>(self.function)(any_from_neutral(object), code, self.closure);
  return code;
}

// Fortran takes its arguments by address, and stores its error code in one more.
template <typename... Arguments>
int call_fortran(AnyFunction function, Arguments... arguments) {
  MPI_Fint code = kSuccess;
  typed<void(Arguments..., MPI_Fint*)>(function)(arguments..., &code);
  return code;
}

int query_in_fortran(const RequestQuery& self, void* state, void* address) {
  return with_real_status(address,
                          [&](MPI_Status* status) { return call_fortran(self.function, state, status); });
}

int free_in_fortran(const RequestFreer& self, void* state) { return call_fortran(self.function, state); }

int cancel_in_fortran(const RequestCanceller& self, void* state, bool done) {
  MPI_Fint is_done = done;
  return call_fortran(self.function, state, &is_done);
}

int set_in_form(const mpi::Call& call, HandleKind kind, Handle object, int key, void* value, int form) {
  return serve(call, kind == HandleKind::Datatype ? kCommWorld : object,
               [&] { set_attribute(kind, object, Keyval::to_neutral(key), value, form); });
}

int get_in_form(const mpi::Call& call, HandleKind kind, Handle object, Handle key, void* value, int* found,
                int form) {
  return serve(call, kind == HandleKind::Datatype ? kCommWorld : object,
               [&] { get_attribute(kind, object, key, value, found, form); });
}

int create_with_closure(const mpi::Call& call, HandleKind kind, AnyFunction function, void (*destroy)(void*),
                        void* closure, MPI_Errhandler* handler) {
  return serve(call, kCommWorld, [&] {
    create_error_handler(kind, {handle_error_by_closure, function, nullptr, closure, destroy},
                         variable<Errhandler>(handler).get());
  });
}

}  // namespace

ENTRY(int, MPII_Comm_set_attr, MPI_Comm comm, int key, void* value, int form) {
  return set_in_form(descriptors::Comm_set_attr, HandleKind::Comm, Comm::to_neutral(comm), key, value, form);
}

ENTRY(int, MPII_Comm_get_attr, MPI_Comm comm, int key, void* value, int* found, int form) {
  return get_in_form(descriptors::Comm_get_attr, HandleKind::Comm, Comm::to_neutral(comm),
                     CommKeyToRead::to_neutral(key), value, found, form);
}

ENTRY(int, MPII_Comm_get_attr_fort, MPI_Comm comm, int key, void* value, int* found, int form) {
  return entry_MPII_Comm_get_attr(comm, key, value, found, form);
}

ENTRY(int, MPII_Type_set_attr, MPI_Datatype type, int key, void* value, int form) {
  return set_in_form(descriptors::Type_set_attr, HandleKind::Datatype, Datatype::to_neutral(type), key, value,
                     form);
}

ENTRY(int, MPII_Type_get_attr, MPI_Datatype type, int key, void* value, int* found, int form) {
  return get_in_form(descriptors::Type_get_attr, HandleKind::Datatype, Datatype::to_neutral(type),
                     Keyval::to_neutral(key), value, found, form);
}

ENTRY(int, MPII_Win_set_attr, MPI_Win window, int key, void* value, int form) {
  return set_in_form(descriptors::Win_set_attr, HandleKind::Window, Window::to_neutral(window), key, value,
                     form);
}

ENTRY(int, MPII_Win_get_attr, MPI_Win window, int key, void* value, int* found, int form) {
  return get_in_form(descriptors::Win_get_attr, HandleKind::Window, Window::to_neutral(window),
                     WindowKeyToRead::to_neutral(key), value, found, form);
}

ENTRY(void, MPII_Keyval_set_proxy, int key, AnyFunction copy_proxy, AnyFunction delete_proxy) {
  serve(descriptors::Keyval_create, kCommWorld, [&] {
    KeyCallbacks& callbacks = callbacks_of_key(Keyval::to_neutral(key));
    callbacks.on_copy = {copy_by_proxy, callbacks.on_copy.function, copy_proxy};
    callbacks.on_delete = {delete_by_proxy, callbacks.on_delete.function, delete_proxy};
  });
}

ENTRY(void, MPII_Op_set_cxx, MPI_Op op, AnyFunction proxy) {
  static constexpr mpi::Call kCall{"MPII_Op_set_cxx"};
  serve(kCall, kCommWorld, [&] {
    Reducer& reducer = reducer_of(Op::to_neutral(op));
    if (!reducer.takes_large_counts) reducer = {{reduce_by_proxy, reducer.function, proxy}, false};
  });
}

ENTRY(void, MPII_Op_set_function, MPI_Op op, AnyFunction function) {
  serve(descriptors::Op_create, kCommWorld, [&] { reducer_of(Op::to_neutral(op)).function = function; });
}

ENTRY(void, MPII_Errhandler_set_cxx, MPI_Errhandler handler, AnyFunction proxy) {
  static constexpr mpi::Call kCall{"MPI::Create_errhandler"};
  serve(kCall, kCommWorld, [&] {
    ErrorCallback& callback = callback_of_handler(Errhandler::to_neutral(handler));
    callback = {handle_error_by_proxy, callback.function, proxy};
  });
}

// For a library that all ranks share, and that must find a variable or a function of the running one.
ENTRY(void*, MPII_Symbol_of_rank, const char* name) { return address_for_rank(dlsym(RTLD_DEFAULT, name)); }

ENTRY(void, MPII_Grequest_set_lang_f77, MPI_Request request) {
  RequestCallbacks& callbacks = callbacks_of_request(Request::to_neutral(request));
  callbacks.query.adapter = query_in_fortran;
  callbacks.free.adapter = free_in_fortran;
  callbacks.cancel.adapter = cancel_in_fortran;
}

ENTRY(int, PMPIX_Op_create_x, AnyFunction function, void (*destroy)(void*), int commutes, void* closure,
      MPI_Op* op) {
  return serve(descriptors::Op_create, kCommWorld, [&] {
    Op_create({{reduce_by_closure, function, nullptr, closure, destroy}, true}, commutes,
              variable<Op>(op).get());
  });
}

ENTRY(int, PMPIX_Comm_create_errhandler_x, AnyFunction function, void (*destroy)(void*), void* closure,
      MPI_Errhandler* handler) {
  return create_with_closure(descriptors::Comm_create_errhandler, HandleKind::Comm, function, destroy,
                             closure, handler);
}

ENTRY(int, PMPIX_Win_create_errhandler_x, AnyFunction function, void (*destroy)(void*), void* closure,
      MPI_Errhandler* handler) {
  return create_with_closure(descriptors::Win_create_errhandler, HandleKind::Window, function, destroy,
                             closure, handler);
}

ENTRY(int, PMPIX_File_create_errhandler_x, AnyFunction function, void (*destroy)(void*), void* closure,
      MPI_Errhandler* handler) {
  return create_with_closure(descriptors::File_create_errhandler, HandleKind::File, function, destroy,
                             closure, handler);
}

ENTRY(int, PMPIX_Session_create_errhandler_x, AnyFunction function, void (*destroy)(void*), void* closure,
      MPI_Errhandler* handler) {
  return create_with_closure(descriptors::Session_create_errhandler, HandleKind::Session, function, destroy,
                             closure, handler);
}

}  // namespace convert
