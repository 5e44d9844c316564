// A callback may change attributes itself, so nothing found before one is trusted after it.
#include "preload/bindings/mpi/objects/attributes.h"

#include <list>
#include <map>
#include <optional>

#include "preload/bindings/mpi/errors.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/annotations.h"
#include "preload/bindings/mpi/objects/error_handlers.h"
#include "preload/bindings/mpi/objects/handle_table.h"
#include "preload/bindings/mpi/objects/names.h"
#include "preload/bindings/mpi/objects/parent.h"
#include "preload/bindings/mpi/objects/window_records.h"
#include "preload/core/per_rank.h"
#include "preload/core/ranks.h"

namespace emu::shim {
namespace {

struct Keyval {
  HandleKind serves;
  KeyCallbacks callbacks;
  void* state;
  int attributes = 0;
  bool freed = false;  // it lives on while it has attributes
};

struct Attribute {
  Handle key;
  int form;
  void* value;
};

struct Attributes {
  HandleTable<Keyval, HandleKind::Keyval> keyvals;
  std::map<int, std::list<Attribute>> by_object;  // oldest first; no list is empty
};

PerRank<Attributes> attributes;

Keyval& keyval_of(Handle key) {
  if (Keyval* keyval = attributes->keyvals.find(key)) return *keyval;
  raise_bad_handle(HandleKind::Keyval, key);
}

Keyval& keyval_for(HandleKind kind, Handle key) {
  Keyval& keyval = keyval_of(key);
  if (keyval.serves != kind) raise(ErrorClass::Keyval, "the key was made for another kind of object");
  return keyval;
}

void drop_if_unused(Handle key) {
  if (keyval_of(key).freed && keyval_of(key).attributes == 0) attributes->keyvals.remove(key);
}

std::list<Attribute>* list_of(Handle object) {
  Attributes* own = attributes.find(current_rank());
  if (!own) return nullptr;
  const auto found = own->by_object.find(object);
  return found == own->by_object.end() ? nullptr : &found->second;
}

Attribute* find(Handle object, Handle key) {
  if (std::list<Attribute>* list = list_of(object))
    for (Attribute& attribute : *list)
      if (attribute.key == key) return &attribute;
  return nullptr;
}

void put(Handle object, const Attribute& attribute) {
  if (Attribute* old = find(object, attribute.key)) {
    *old = attribute;
  } else {
    ++keyval_of(attribute.key).attributes;
    attributes->by_object[object].push_back(attribute);
  }
}

void erase(Handle object, Handle key) {
  std::list<Attribute>* list = list_of(object);
  if (!list || list->remove_if([&](const Attribute& attribute) { return attribute.key == key; }) == 0) return;
  if (list->empty()) attributes->by_object.erase(object);
  --keyval_of(key).attributes;
  drop_if_unused(key);
}

int run_delete_callback(Handle object, Attribute attribute) {
  const Keyval keyval = keyval_of(attribute.key);
  if (!keyval.callbacks.on_delete) return kSuccess;
  const ApplicationScope scope;
  return keyval.callbacks.on_delete(object, attribute.key, attribute.form, attribute.value, keyval.state);
}

int copy_one(Handle original, Attribute attribute, Handle duplicate) {
  const Keyval keyval = keyval_of(attribute.key);
  if (!keyval.callbacks.on_copy) return kSuccess;
  void* copy = nullptr;
  int keep = 0;
  {
    const ApplicationScope scope;
    const int code = keyval.callbacks.on_copy(original, attribute.key, keyval.state, attribute.form,
                                              attribute.value, &copy, &keep);
    if (code != kSuccess) return code;
  }
  if (keep) put(duplicate, {attribute.key, attribute.form, copy});
  return kSuccess;
}

// Newest first. Returns the first failure, but goes on after it, as MPICH does.
int delete_all(Handle object) {
  int failure = kSuccess;
  while (const std::list<Attribute>* list = list_of(object)) {
    const Attribute newest = list->back();
    const int code = run_delete_callback(object, newest);
    if (failure == kSuccess) failure = code;
    erase(object, newest.key);
  }
  return failure;
}

struct PredefinedValues {
  int tag_bound = INT32_MAX;
  int clock_is_global = 1;
};
PredefinedValues predefined;

// Null for a predefined key that has no value.
std::optional<const int*> predefined_of_comm(Handle key) {
  switch (key) {
    case kKeyTagUb: return &predefined.tag_bound;
    case kKeyHost: return &program_abi().attributes.no_rank;
    case kKeyIo: return &program_abi().attributes.any_rank;
    case kKeyWtimeIsGlobal: return &predefined.clock_is_global;
    case kKeyAppnum: return &launch_of(current_process()).number;
    case kKeyLastUsedCode: return &last_error_class();
    case kKeyUniverseSize: return settings().universe_size ? &*settings().universe_size : nullptr;
    default: return std::nullopt;
  }
}

template <typename Integer>
std::intptr_t in_form(int form, const Integer& value) {
  return form == kPointerForm ? reinterpret_cast<std::intptr_t>(&value) : value;
}

std::optional<std::intptr_t> predefined_of_window(WindowHandle handle, Handle key, int form) {
  const WindowAttributes& window = window_record_of(handle).attributes;
  switch (key) {
    case kKeyWinBase: return reinterpret_cast<std::intptr_t>(window.base);
    case kKeyWinSize: return in_form(form, window.size);
    case kKeyWinDispUnit: return in_form(form, window.disp_unit);
    case kKeyWinCreateFlavor: return in_form(form, window.flavor);
    case kKeyWinModel: return in_form(form, window.model);
    default: return std::nullopt;
  }
}

std::optional<std::intptr_t> value_of(HandleKind kind, Handle object, Handle key, int form) {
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

void let_go_of_value(HandleKind kind, Handle object, Handle key) {
  check_object(kind, object);
  keyval_for(kind, key);
  if (const Attribute* old = find(object, key)) raise_if_failed(run_delete_callback(object, *old));
}

void unset(HandleKind kind, Handle object, Handle key) {
  let_go_of_value(kind, object, key);
  erase(object, key);
}

void free_keyval(HandleKind kind, Handle* key) {
  keyval_for(kind, required(key)).freed = true;
  drop_if_unused(std::exchange(*key, kKeyvalInvalid));
}

void Comm_create_keyval(const AttributeCopier& on_copy, const AttributeDeleter& on_delete, Handle* key,
                        void* state) {
  required(key) = attributes->keyvals.add({HandleKind::Comm, {on_copy, on_delete}, state});
}
void Comm_free_keyval(Handle* key) { free_keyval(HandleKind::Comm, key); }
void Comm_set_attr(CommHandle comm, Handle key, void* value) {
  set_attribute(HandleKind::Comm, comm, key, value);
}
void Comm_get_attr(CommHandle comm, Handle key, void* value, int* found) {
  get_attribute(HandleKind::Comm, comm, key, value, found);
}
void Comm_delete_attr(CommHandle comm, Handle key) { unset(HandleKind::Comm, comm, key); }

void Type_create_keyval(const AttributeCopier& on_copy, const AttributeDeleter& on_delete, Handle* key,
                        void* state) {
  required(key) = attributes->keyvals.add({HandleKind::Datatype, {on_copy, on_delete}, state});
}
void Type_free_keyval(Handle* key) { free_keyval(HandleKind::Datatype, key); }
void Type_set_attr(TypeHandle type, Handle key, void* value) {
  set_attribute(HandleKind::Datatype, type, key, value);
}
void Type_get_attr(TypeHandle type, Handle key, void* value, int* found) {
  get_attribute(HandleKind::Datatype, type, key, value, found);
}
void Type_delete_attr(TypeHandle type, Handle key) { unset(HandleKind::Datatype, type, key); }

void Win_create_keyval(const AttributeCopier& on_copy, const AttributeDeleter& on_delete, Handle* key,
                       void* state) {
  required(key) = attributes->keyvals.add({HandleKind::Window, {on_copy, on_delete}, state});
}
void Win_free_keyval(Handle* key) { free_keyval(HandleKind::Window, key); }
void Win_set_attr(WindowHandle window, Handle key, void* value) {
  set_attribute(HandleKind::Window, window, key, value);
}
void Win_get_attr(WindowHandle window, Handle key, void* value, int* found) {
  get_attribute(HandleKind::Window, window, key, value, found);
}
void Win_delete_attr(WindowHandle window, Handle key) { unset(HandleKind::Window, window, key); }

}  // namespace

void get_attribute(HandleKind kind, Handle object, Handle key, void* result, int* found, int form) {
  check_object(kind, object);
  const std::optional<std::intptr_t> value = value_of(kind, object, key, form);
  required(found) = value.has_value();
  if (value) required(static_cast<std::intptr_t*>(result)) = *value;
}

void set_attribute(HandleKind kind, Handle object, Handle key, void* value, int form) {
  let_go_of_value(kind, object, key);
  put(object, {key, form, value});
}

KeyCallbacks& callbacks_of_key(Handle key) { return keyval_of(key).callbacks; }

void copy_attributes(Handle original, Handle duplicate) {
  const std::list<Attribute>* list = list_of(original);
  if (!list) return;
  for (const Attribute& listed : std::vector(list->begin(), list->end())) {
    const Attribute* current = find(original, listed.key);
    if (const int code = current ? copy_one(original, *current, duplicate) : kSuccess; code != kSuccess) {
      delete_all(duplicate);
      throw callback_error(code);
    }
  }
}

void forget_annotations(Handle handle) {
  raise_if_failed(delete_all(handle));
  if (Parent* parent = parents.find(current_rank()); parent && parent->comm == handle) *parent = {};
  forget_name(handle);
  forget_error_handler(handle);
}

void delete_attributes_at_finalize() {
  if (!attributes.find(current_rank())) return;
  raise_if_failed(delete_all(kCommSelf));
  raise_if_failed(delete_all(kCommWorld));
  for (const NamedType& type : kNamedTypes) raise_if_failed(delete_all(type.handle));
}

}  // namespace emu::shim
