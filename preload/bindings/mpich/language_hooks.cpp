// The entry points that only MPICH's Fortran and C++ libraries call. They say in which form an attribute is
// meant, and have callbacks called in their own language's way. Up to version 4 they name a proxy after the
// object is made; from 5.0 on they pass the user's function as the closure of one of their own.
//
// No handle here but a file's needs converting.
#include "preload/bindings/mpi/coll/ops.h"
#include "preload/bindings/mpi/descriptors.inc"
#include "preload/bindings/mpi/entry/serve.h"
#include "preload/bindings/mpi/objects/attributes.h"
#include "preload/bindings/mpi/p2p/generalized.h"
#include "preload/bindings/mpich/adapters.h"
#include "preload/core/interposing.h"

namespace emu::shim::convert {
namespace {

using CopyProxy = int(AnyFunction function, int object, int key, void* state, int form, void* value,
                      void** copy, int* keep);
using DeleteProxy = int(AnyFunction function, int object, int key, int form, void* value, void* state);
using ReducingClosure = void(void* operand, void* accumulator, MPI_Count count, MPI_Datatype type,
                             void* closure);

int copy_by_proxy(const AttributeCopier& self, Handle object, Handle key, void* state, int form, void* value,
                  void** copy, int* keep) {
  return typed<CopyProxy>(self.proxy)(self.function, object, key, state, form, value, copy, keep);
}

int delete_by_proxy(const AttributeDeleter& self, Handle object, Handle key, int form, void* value,
                    void* state) {
  return typed<DeleteProxy>(self.proxy)(self.function, object, key, form, value, state);
}

void reduce_by_proxy(const Reducer::Callback& self, void* operand, void* accumulator, Count count,
                     TypeHandle type) {
  typed<void(void*, void*, int, MPI_Datatype, AnyFunction)>(self.proxy)(
      operand, accumulator, static_cast<int>(count), type, self.function);
}

void reduce_by_closure(const Reducer::Callback& self, void* operand, void* accumulator, Count count,
                       TypeHandle type) {
  typed<ReducingClosure>(self.function)(operand, accumulator, count, type, self.closure);
}

int handle_error_by_proxy(const ErrorCallback& self, HandleKind kind, Handle object, int code) {
  const int its_kind = kind == HandleKind::Comm ? 0 : kind == HandleKind::File ? 1 : 2;
  AnyObject argument = object;
  typed<void(int, void*, int*, AnyFunction)>(self.proxy)(its_kind, &argument, &code, self.function);
  return code;
}

int handle_error_by_closure(const ErrorCallback& self, HandleKind, Handle object, int code) {
  typed<void(AnyObject, int, void*)>(self.function)(object, code, self.closure);
  return code;
}

// Fortran takes its arguments by address, and stores its error code in one more.
template <typename... Arguments>
int call_fortran(AnyFunction function, Arguments... arguments) {
  MPI_Fint code = MPI_SUCCESS;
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

}  // namespace

EMU_EXPORT int MPII_Comm_set_attr(MPI_Comm comm, int key, void* value, int form) {
  return serve(descriptors::Comm_set_attr, comm,
               [&] { set_attribute(HandleKind::Comm, comm, key, value, form); });
}

EMU_EXPORT int MPII_Comm_get_attr(MPI_Comm comm, int key, void* value, int* found, int form) {
  return serve(descriptors::Comm_get_attr, comm, [&] {
    get_attribute(HandleKind::Comm, comm, CommKeyToRead::to_neutral(key), value, found, form);
  });
}

EMU_EXPORT int MPII_Type_set_attr(MPI_Datatype type, int key, void* value, int form) {
  return serve(descriptors::Type_set_attr, kCommWorld,
               [&] { set_attribute(HandleKind::Datatype, type, key, value, form); });
}

EMU_EXPORT int MPII_Type_get_attr(MPI_Datatype type, int key, void* value, int* found, int form) {
  return serve(descriptors::Type_get_attr, kCommWorld,
               [&] { get_attribute(HandleKind::Datatype, type, key, value, found, form); });
}

EMU_EXPORT int MPII_Win_set_attr(MPI_Win window, int key, void* value, int form) {
  return serve(descriptors::Win_set_attr, window,
               [&] { set_attribute(HandleKind::Window, window, key, value, form); });
}

EMU_EXPORT int MPII_Win_get_attr(MPI_Win window, int key, void* value, int* found, int form) {
  return serve(descriptors::Win_get_attr, window, [&] {
    get_attribute(HandleKind::Window, window, WindowKeyToRead::to_neutral(key), value, found, form);
  });
}

EMU_EXPORT void MPII_Keyval_set_proxy(int key, CopyProxy* copy_proxy, DeleteProxy* delete_proxy) {
  serve(descriptors::Keyval_create, kCommWorld, [&] {
    KeyCallbacks& callbacks = callbacks_of_key(key);
    callbacks.on_copy = {copy_by_proxy, callbacks.on_copy.function, untyped(copy_proxy)};
    callbacks.on_delete = {delete_by_proxy, callbacks.on_delete.function, untyped(delete_proxy)};
  });
}

EMU_EXPORT void MPII_Op_set_cxx(MPI_Op op, AnyFunction proxy) {
  static constexpr mpi::Call kCall{"MPII_Op_set_cxx"};
  serve(kCall, kCommWorld, [&] {
    Reducer& reducer = reducer_of(op);
    if (!reducer.takes_large_counts) reducer = {{reduce_by_proxy, reducer.function, proxy}, false};
  });
}

EMU_EXPORT void MPII_Errhandler_set_cxx(MPI_Errhandler handler, AnyFunction proxy) {
  static constexpr mpi::Call kCall{"MPI::Create_errhandler"};
  serve(kCall, kCommWorld, [&] {
    ErrorCallback& callback = callback_of_handler(handler);
    callback = {handle_error_by_proxy, callback.function, proxy};
  });
}

EMU_EXPORT void MPII_Grequest_set_lang_f77(MPI_Request request) {
  RequestCallbacks& callbacks = callbacks_of_request(request);
  callbacks.query.adapter = query_in_fortran;
  callbacks.free.adapter = free_in_fortran;
  callbacks.cancel.adapter = cancel_in_fortran;
}

EMU_EXPORT int MPIX_Op_create_x(ReducingClosure* function, void (*destroy)(void*), int commutes,
                                void* closure, MPI_Op* op) {
  return serve(descriptors::Op_create, kCommWorld, [&] {
    Op_create({{reduce_by_closure, untyped(function), nullptr, closure, destroy}, true}, commutes, op);
  });
}
EMU_EXPORT decltype(MPIX_Op_create_x) PMPIX_Op_create_x __attribute__((alias("MPIX_Op_create_x")));

#define EXPORT_CLOSURE_FORM(name, Object, kind)                                                           \
  EMU_EXPORT int MPIX_##name##_x(void (*function)(Object, int, void*), void (*destroy)(void*),            \
                                 void* closure, MPI_Errhandler* handler) {                                \
    return serve(descriptors::name, kCommWorld, [&] {                                                     \
      create_error_handler(kind, {handle_error_by_closure, untyped(function), nullptr, closure, destroy}, \
                           handler);                                                                      \
    });                                                                                                   \
  }                                                                                                       \
  EMU_EXPORT decltype(MPIX_##name##_x) PMPIX_##name##_x __attribute__((alias("MPIX_" #name "_x")));

EXPORT_CLOSURE_FORM(Comm_create_errhandler, MPI_Comm, HandleKind::Comm)
EXPORT_CLOSURE_FORM(Win_create_errhandler, MPI_Win, HandleKind::Window)
EXPORT_CLOSURE_FORM(File_create_errhandler, MPI_File, HandleKind::File)

}  // namespace emu::shim::convert
