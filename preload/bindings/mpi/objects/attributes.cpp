// Attributes and their keys.
//
// C stores a pointer and Fortran an integer. When C reads what Fortran stored, it gets the integer's address;
// Fortran always gets the bits. MPICH's Fortran and C++ libraries say which form they mean through the MPII_
// functions at the end, and give a key proxies, which call its callbacks in their own language's way.
//
// A callback may change attributes itself, so nothing found before one is trusted after it.
#include <list>
#include <map>
#include <optional>

#include "preload/bindings/mpi/binding.h"
#include "preload/bindings/mpi/objects/annotations.h"
#include "preload/bindings/mpi/objects/handle_table.h"
#include "preload/bindings/mpi/objects/internal.h"
#include "preload/bindings/mpi/rma/window_attributes.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

// The Fortran forms are other numbers, which only the proxies tell apart.
constexpr int kPointerForm = 0;

using CopyFunction = MPI_Comm_copy_attr_function;
using DeleteFunction = MPI_Comm_delete_attr_function;
using CopyProxy = int(CopyFunction*, int object, int key, void* state, int form, void* value, void** copy,
                      int* keep);
using DeleteProxy = int(DeleteFunction*, int object, int key, int form, void* value, void* state);

void* as_c_sees(int form, void*& value) { return form == kPointerForm ? value : static_cast<void*>(&value); }

int copy_in_c(CopyFunction* function, int object, int key, void* state, int form, void* value, void** copy,
              int* keep) {
  return function(object, key, state, as_c_sees(form, value), static_cast<void*>(copy), keep);
}

int delete_in_c(DeleteFunction* function, int object, int key, int form, void* value, void* state) {
  return function(object, key, as_c_sees(form, value), state);
}

struct Keyval {
  HandleKind serves;
  CopyFunction* on_copy;
  DeleteFunction* on_delete;
  void* state;
  CopyProxy* copy_proxy = copy_in_c;
  DeleteProxy* delete_proxy = delete_in_c;
  int attributes = 0;
  bool freed = false;  // it lives on while it has attributes
};

struct Attribute {
  int key;
  int form;
  void* value;
};

struct Attributes {
  HandleTable<Keyval, HandleKind::Keyval> keyvals;
  std::map<int, std::list<Attribute>> by_object;  // oldest first; no list is empty
};

PerRank<Attributes> attributes;

Keyval& keyval_of(int key) {
  if (Keyval* keyval = attributes->keyvals.find(key)) return *keyval;
  raise_bad_handle(HandleKind::Keyval, key);
}

Keyval& keyval_for(HandleKind kind, int key) {
  Keyval& keyval = keyval_of(key);
  if (keyval.serves != kind) raise(ErrorClass::Keyval, "the key was made for another kind of object");
  return keyval;
}

void drop_if_unused(int key) {
  if (keyval_of(key).freed && keyval_of(key).attributes == 0) attributes->keyvals.remove(key);
}

std::list<Attribute>* list_of(int object) {
  Attributes* own = attributes.find(current_rank());
  if (!own) return nullptr;
  const auto found = own->by_object.find(object);
  return found == own->by_object.end() ? nullptr : &found->second;
}

Attribute* find(int object, int key) {
  if (std::list<Attribute>* list = list_of(object))
    for (Attribute& attribute : *list)
      if (attribute.key == key) return &attribute;
  return nullptr;
}

void put(int object, const Attribute& attribute) {
  if (Attribute* old = find(object, attribute.key)) {
    *old = attribute;
  } else {
    ++keyval_of(attribute.key).attributes;
    attributes->by_object[object].push_back(attribute);
  }
}

void erase(int object, int key) {
  std::list<Attribute>* list = list_of(object);
  if (!list || list->remove_if([&](const Attribute& attribute) { return attribute.key == key; }) == 0) return;
  if (list->empty()) attributes->by_object.erase(object);
  --keyval_of(key).attributes;
  drop_if_unused(key);
}

int run_delete_callback(int object, Attribute attribute) {
  const Keyval keyval = keyval_of(attribute.key);
  if (!keyval.on_delete) return MPI_SUCCESS;
  const ApplicationScope scope;
  return keyval.delete_proxy(keyval.on_delete, object, attribute.key, attribute.form, attribute.value,
                             keyval.state);
}

int copy_one(int original, Attribute attribute, int duplicate) {
  const Keyval keyval = keyval_of(attribute.key);
  if (!keyval.on_copy) return MPI_SUCCESS;
  void* copy = nullptr;
  int keep = 0;
  {
    const ApplicationScope scope;
    const int code = keyval.copy_proxy(keyval.on_copy, original, attribute.key, keyval.state, attribute.form,
                                       attribute.value, &copy, &keep);
    if (code != MPI_SUCCESS) return code;
  }
  if (keep) put(duplicate, {attribute.key, attribute.form, copy});
  return MPI_SUCCESS;
}

// Newest first. Returns the first failure, but goes on after it, as MPICH does.
int delete_all(int object) {
  int failure = MPI_SUCCESS;
  while (const std::list<Attribute>* list = list_of(object)) {
    const Attribute newest = list->back();
    const int code = run_delete_callback(object, newest);
    if (failure == MPI_SUCCESS) failure = code;
    erase(object, newest.key);
  }
  return failure;
}

// Fortran's number for a predefined key is one more than C's, which is odd.
int in_c(int key) { return key % 2 == 0 && key > 0 ? key - 1 : key; }

struct PredefinedValues {
  int tag_bound = INT32_MAX;
  int host = MPI_PROC_NULL;
  int io = MPI_ANY_SOURCE;
  int clock_is_global = 1;
  int application = 0;
};
PredefinedValues predefined;

// Null for a predefined key that has no value.
std::optional<const int*> predefined_of_comm(int key) {
  switch (in_c(key)) {
    case MPI_TAG_UB: return &predefined.tag_bound;
    case MPI_HOST: return &predefined.host;
    case MPI_IO: return &predefined.io;
    case MPI_WTIME_IS_GLOBAL: return &predefined.clock_is_global;
    case MPI_APPNUM: return &predefined.application;
    case MPI_LASTUSEDCODE: return &last_error_class();
    case MPI_UNIVERSE_SIZE: return nullptr;
    default: return std::nullopt;
  }
}

template <typename Integer>
std::intptr_t in_form(int form, const Integer& value) {
  return form == kPointerForm ? reinterpret_cast<std::intptr_t>(&value) : value;
}

std::optional<std::intptr_t> predefined_of_window(MPI_Win handle, int key, int form) {
  const WindowAttributes& window = window_attributes(handle);
  switch (in_c(key)) {
    case MPI_WIN_BASE: return reinterpret_cast<std::intptr_t>(window.base);
    case MPI_WIN_SIZE: return in_form(form, window.size);
    case MPI_WIN_DISP_UNIT: return in_form(form, window.disp_unit);
    case MPI_WIN_CREATE_FLAVOR: return in_form(form, window.flavor);
    case MPI_WIN_MODEL: return in_form(form, window.model);
    default: return std::nullopt;
  }
}

std::optional<std::intptr_t> value_of(HandleKind kind, int object, int key, int form) {
  if (const auto known = kind == HandleKind::Comm ? predefined_of_comm(key) : std::nullopt)
    return *known ? std::optional(in_form(form, **known)) : std::nullopt;
  if (const auto known = kind == HandleKind::Window ? predefined_of_window(object, key, form) : std::nullopt)
    return known;
  keyval_for(kind, key);
  Attribute* attribute = find(object, key);
  if (!attribute) return std::nullopt;
  return reinterpret_cast<std::intptr_t>(form == kPointerForm ? as_c_sees(attribute->form, attribute->value)
                                                              : attribute->value);
}

void get(HandleKind kind, int object, int key, void* result, int* found, int form = kPointerForm) {
  check_object(kind, object);
  const std::optional<std::intptr_t> value = value_of(kind, object, key, form);
  required(found) = value.has_value();
  if (value) required(static_cast<std::intptr_t*>(result)) = *value;
}

void let_go_of_value(HandleKind kind, int object, int key) {
  check_object(kind, object);
  keyval_for(kind, key);
  if (const Attribute* old = find(object, key)) raise_if_failed(run_delete_callback(object, *old));
}

void set(HandleKind kind, int object, int key, void* value, int form = kPointerForm) {
  let_go_of_value(kind, object, key);
  put(object, {key, form, value});
}

void unset(HandleKind kind, int object, int key) {
  let_go_of_value(kind, object, key);
  erase(object, key);
}

void free_keyval(HandleKind kind, int* key) {
  keyval_for(kind, required(key)).freed = true;
  drop_if_unused(std::exchange(*key, MPI_KEYVAL_INVALID));
}

void Comm_create_keyval(CopyFunction* on_copy, DeleteFunction* on_delete, int* key, void* state) {
  required(key) = attributes->keyvals.add({HandleKind::Comm, on_copy, on_delete, state});
}
void Comm_free_keyval(int* key) { free_keyval(HandleKind::Comm, key); }
void Comm_set_attr(MPI_Comm comm, int key, void* value) { set(HandleKind::Comm, comm, key, value); }
void Comm_get_attr(MPI_Comm comm, int key, void* value, int* found) {
  get(HandleKind::Comm, comm, key, value, found);
}
void Comm_delete_attr(MPI_Comm comm, int key) { unset(HandleKind::Comm, comm, key); }

void Type_create_keyval(CopyFunction* on_copy, DeleteFunction* on_delete, int* key, void* state) {
  required(key) = attributes->keyvals.add({HandleKind::Datatype, on_copy, on_delete, state});
}
void Type_free_keyval(int* key) { free_keyval(HandleKind::Datatype, key); }
void Type_set_attr(MPI_Datatype type, int key, void* value) { set(HandleKind::Datatype, type, key, value); }
void Type_get_attr(MPI_Datatype type, int key, void* value, int* found) {
  get(HandleKind::Datatype, type, key, value, found);
}
void Type_delete_attr(MPI_Datatype type, int key) { unset(HandleKind::Datatype, type, key); }

void Win_create_keyval(CopyFunction* on_copy, DeleteFunction* on_delete, int* key, void* state) {
  required(key) = attributes->keyvals.add({HandleKind::Window, on_copy, on_delete, state});
}
void Win_free_keyval(int* key) { free_keyval(HandleKind::Window, key); }
void Win_set_attr(MPI_Win window, int key, void* value) { set(HandleKind::Window, window, key, value); }
void Win_get_attr(MPI_Win window, int key, void* value, int* found) {
  get(HandleKind::Window, window, key, value, found);
}
void Win_delete_attr(MPI_Win window, int key) { unset(HandleKind::Window, window, key); }

}  // namespace

void copy_attributes(int original, int duplicate) {
  const std::list<Attribute>* list = list_of(original);
  if (!list) return;
  for (const Attribute& listed : std::vector(list->begin(), list->end())) {
    const Attribute* current = find(original, listed.key);
    if (const int code = current ? copy_one(original, *current, duplicate) : MPI_SUCCESS;
        code != MPI_SUCCESS) {
      delete_all(duplicate);
      throw callback_error(code);
    }
  }
}

void forget_annotations(int handle) {
  raise_if_failed(delete_all(handle));
  forget_name(handle);
  forget_error_handler(handle);
}

void delete_attributes_at_finalize() {
  if (!attributes.find(current_rank())) return;
  raise_if_failed(delete_all(MPI_COMM_SELF));
  raise_if_failed(delete_all(MPI_COMM_WORLD));
  for (const NamedType& type : named_types()) raise_if_failed(delete_all(type.handle));
}

EMU_EXPORT int MPII_Comm_set_attr(MPI_Comm comm, int key, void* value, int form) {
  return serve<When::Initialized>("MPI_Comm_set_attr", comm,
                                  [&] { set(HandleKind::Comm, comm, key, value, form); });
}

EMU_EXPORT int MPII_Comm_get_attr(MPI_Comm comm, int key, void* value, int* found, int form) {
  return serve<When::Initialized>("MPI_Comm_get_attr", comm,
                                  [&] { get(HandleKind::Comm, comm, key, value, found, form); });
}

EMU_EXPORT int MPII_Type_set_attr(MPI_Datatype type, int key, void* value, int form) {
  return serve<When::Initialized>("MPI_Type_set_attr", MPI_COMM_WORLD,
                                  [&] { set(HandleKind::Datatype, type, key, value, form); });
}

EMU_EXPORT int MPII_Type_get_attr(MPI_Datatype type, int key, void* value, int* found, int form) {
  return serve<When::Initialized>("MPI_Type_get_attr", MPI_COMM_WORLD,
                                  [&] { get(HandleKind::Datatype, type, key, value, found, form); });
}

EMU_EXPORT int MPII_Win_set_attr(MPI_Win window, int key, void* value, int form) {
  return serve<When::Initialized>("MPI_Win_set_attr", window,
                                  [&] { set(HandleKind::Window, window, key, value, form); });
}

EMU_EXPORT int MPII_Win_get_attr(MPI_Win window, int key, void* value, int* found, int form) {
  return serve<When::Initialized>("MPI_Win_get_attr", window,
                                  [&] { get(HandleKind::Window, window, key, value, found, form); });
}

EMU_EXPORT void MPII_Keyval_set_proxy(int key, CopyProxy* copy_proxy, DeleteProxy* delete_proxy) {
  serve<When::Initialized>("MPI_Keyval_create", MPI_COMM_WORLD, [&] {
    keyval_of(key).copy_proxy = copy_proxy;
    keyval_of(key).delete_proxy = delete_proxy;
  });
}

// What the header's MPI_COMM_DUP_FN and its like stand for.
EMU_EXPORT int MPIR_Dup_fn(MPI_Comm, int, void*, void* value, void* copy, int* keep) {
  *static_cast<void**>(copy) = value;
  *keep = 1;
  return MPI_SUCCESS;
}

}  // namespace emu::shim

#include "preload/bindings/mpi/attributes.exports.inc"
