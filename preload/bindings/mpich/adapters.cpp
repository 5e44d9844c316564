// Calls the program's callbacks as C declares them.
#include "preload/bindings/mpich/adapters.h"

#include "preload/core/interposing.h"

namespace emu::shim::convert {
namespace {

template <typename Int>
void reduce_in_c(const Reducer::Callback& self, void* operand, void* accumulator, Count count,
                 TypeHandle type) {
  auto its_count = static_cast<Int>(count);
  MPI_Datatype its_type = Datatype::from_neutral(type);
  typed<void(void*, void*, Int*, MPI_Datatype*)>(self.function)(operand, accumulator, &its_count, &its_type);
}

int handle_error_in_c(const ErrorCallback& self, HandleKind, Handle object, int code) {
  AnyObject argument = object;
  typed<void(void*, int*, ...)>(self.function)(&argument, &code);
  return code;
}

int copy_in_c(const AttributeCopier& self, Handle object, Handle key, void* state, int form, void* value,
              void** copy, int* keep) {
  return typed<MPI_Comm_copy_attr_function>(self.function)(object, key, state, as_c_sees(form, value),
                                                           static_cast<void*>(copy), keep);
}

int delete_in_c(const AttributeDeleter& self, Handle object, Handle key, int form, void* value, void* state) {
  return typed<MPI_Comm_delete_attr_function>(self.function)(object, key, as_c_sees(form, value), state);
}

int query_in_c(const RequestQuery& self, void* state, void* address) {
  return with_real_status(address, [&](MPI_Status* status) {
    return typed<MPI_Grequest_query_function>(self.function)(state, status);
  });
}

int free_in_c(const RequestFreer& self, void* state) {
  return typed<MPI_Grequest_free_function>(self.function)(state);
}

int cancel_in_c(const RequestCanceller& self, void* state, bool done) {
  return typed<MPI_Grequest_cancel_function>(self.function)(state, done);
}

}  // namespace

Reducer reducer(MPI_User_function* function) { return {{reduce_in_c<int>, untyped(function)}, false}; }
Reducer reducer(MPI_User_function_c* function) { return {{reduce_in_c<MPI_Count>, untyped(function)}, true}; }
ErrorCallback error_callback(MPI_Comm_errhandler_function* function) {
  return {handle_error_in_c, untyped(function)};
}
ErrorCallback error_callback(MPI_File_errhandler_function* function) {
  return {handle_error_in_c, untyped(function)};
}
AttributeCopier attribute_copier(MPI_Comm_copy_attr_function* function) {
  return {copy_in_c, untyped(function)};
}
AttributeDeleter attribute_deleter(MPI_Comm_delete_attr_function* function) {
  return {delete_in_c, untyped(function)};
}
RequestQuery request_query(MPI_Grequest_query_function* function) { return {query_in_c, untyped(function)}; }
RequestFreer request_freer(MPI_Grequest_free_function* function) { return {free_in_c, untyped(function)}; }
RequestCanceller request_canceller(MPI_Grequest_cancel_function* function) {
  return {cancel_in_c, untyped(function)};
}

}  // namespace emu::shim::convert

// What the header's MPI_COMM_DUP_FN and its like stand for.
EMU_EXPORT int MPIR_Dup_fn(MPI_Comm, int, void*, void* value, void* copy, int* keep) {
  *static_cast<void**>(copy) = value;
  *keep = 1;
  return MPI_SUCCESS;
}
