// The conversions that are written alike for all ABIs: of weights, and of callbacks as C declares them.

namespace convert {
namespace {

template <typename Int>
Int* weights(Int* address) {
  const Abi::Weights& special = program_abi().weights;
  return address == special.none ? unweighted() : address == special.empty ? empty_weights() : address;
}

using AnyObject = decltype(any_from_neutral(0));

template <typename Int>
void reduce_in_c(const Reducer::Callback& self, void* operand, void* accumulator, Count count,
                 TypeHandle type) {
  auto its_count = static_cast<Int>(count);
  MPI_Datatype its_type = Datatype::from_neutral(type);
  typed<void(void*, void*, Int*, MPI_Datatype*)>(self.function)(operand, accumulator, &its_count, &its_type);
}

inline int handle_error_in_c(const ErrorCallback& self, HandleKind, Handle object, int code) {
  AnyObject argument = any_from_neutral(object);
  typed<void(void*, int*, ...)>(self.function)(&argument, &code);
  return code;
}

inline int copy_in_c(const AttributeCopier& self, Handle object, Handle key, void* state, int form,
                     void* value, void** copy, int* keep) {
  return typed<int(AnyObject, int, void*, void*, void*, int*)>(self.function)(
      any_from_neutral(object), Keyval::from_neutral(key), state, as_c_sees(form, value),
      static_cast<void*>(copy), keep);
}

inline int copy_as_it_is(const AttributeCopier&, Handle, Handle, void*, int, void* value, void** copy,
                         int* keep) {
  *copy = value;
  *keep = 1;
  return kSuccess;
}

inline int delete_in_c(const AttributeDeleter& self, Handle object, Handle key, int form, void* value,
                       void* state) {
  return typed<int(AnyObject, int, void*, void*)>(self.function)(
      any_from_neutral(object), Keyval::from_neutral(key), as_c_sees(form, value), state);
}

// A generalized request's query gets a status to fill even if the program ignores it.
template <typename Query>
int with_real_status(void* address, Query query) {
  std::array<MPI_Status, 2> unwanted{};  // with room for the longest form
  Status(unwanted.data()).set({});
  auto* given = static_cast<MPI_Status*>(address);
  return query(Status(given).ignored() ? unwanted.data() : given);
}

inline int query_in_c(const RequestQuery& self, void* state, void* address) {
  return with_real_status(
      address, [&](MPI_Status* status) { return typed<int(void*, void*)>(self.function)(state, status); });
}

inline int free_in_c(const RequestFreer& self, void* state) {
  return typed<int(void*)>(self.function)(state);
}

inline int cancel_in_c(const RequestCanceller& self, void* state, bool done) {
  return typed<int(void*, int)>(self.function)(state, done);
}

// The types of the functions are those of MPICH's header, whatever the ABI.
inline Reducer reducer(MPI_User_function* function) { return {{reduce_in_c<int>, untyped(function)}, false}; }
inline Reducer reducer(MPI_User_function_c* function) {
  return {{reduce_in_c<MPI_Count>, untyped(function)}, true};
}
ErrorCallback error_callback(auto* function) { return {handle_error_in_c, untyped(function)}; }
AttributeCopier attribute_copier(auto* function) {
  constexpr std::intptr_t kStandardDuplicator = 1;
  return {reinterpret_cast<std::intptr_t>(function) == kStandardDuplicator ? copy_as_it_is : copy_in_c,
          untyped(function)};
}
AttributeDeleter attribute_deleter(auto* function) { return {delete_in_c, untyped(function)}; }
RequestQuery request_query(auto* function) { return {query_in_c, untyped(function)}; }
RequestFreer request_freer(auto* function) { return {free_in_c, untyped(function)}; }
RequestCanceller request_canceller(auto* function) { return {cancel_in_c, untyped(function)}; }

}  // namespace
}  // namespace convert
