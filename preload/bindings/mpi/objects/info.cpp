#include "preload/bindings/mpi/objects/info.h"

#include <cerrno>

#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/handle_table.h"
#include "preload/core/per_rank.h"
#include "preload/core/ranks.h"

namespace emu::shim {
namespace {

struct Environment {
  Environment() {
    info.set("command", program_invocation_name);
    info.set("maxprocs", std::to_string(launch_of(current_process()).application.ranks));
    info.set("host", platform().host_name(current_process().host));
  }
  Info info;
};

PerRank<HandleTable<Info, HandleKind::Info>> infos;
PerRank<Environment> environment;

Info& existing(InfoHandle handle) {
  if (handle == kInfoEnv) return environment->info;
  if (Info* info = infos->find(handle)) return *info;
  raise_bad_handle(HandleKind::Info, handle);
}

std::string_view checked_key(const char* key) {
  const std::string_view text = key ? key : "";
  if (text.empty() || text.size() > program_abi().limits.info_key)
    raise(ErrorClass::InfoKey, "a key has 1 to {} characters, not {}", program_abi().limits.info_key,
          text.size());
  return text;
}

const std::string* look_up(InfoHandle handle, const char* key, int* found) {
  const std::string* value = existing(handle).find(checked_key(key));
  required(found) = value != nullptr;
  return value;
}

std::size_t checked_length(int length) {
  if (length < 0) raise(ErrorClass::Argument, "the length {} is negative", length);
  return length;
}

void Info_create(InfoHandle* handle) { required(handle) = to_handle(Info{}); }
void Info_dup(InfoHandle original, InfoHandle* handle) { required(handle) = to_handle(existing(original)); }
void Info_create_env(int, char**, InfoHandle* handle) { Info_dup(kInfoEnv, handle); }

void Info_free(InfoHandle* handle) {
  if (required(handle) == kInfoEnv) raise(ErrorClass::Info, "MPI_INFO_ENV cannot be freed");
  existing(*handle);
  infos->remove(std::exchange(*handle, kInfoNull));
}

void Info_set(InfoHandle handle, const char* key, const char* value) {
  Info& info = existing(handle);
  if (!value || std::string_view(value).size() > program_abi().limits.info_value)
    raise(ErrorClass::InfoValue, "the value is null or longer than {} characters",
          program_abi().limits.info_value);
  info.set(checked_key(key), value);
}

void Info_delete(InfoHandle handle, const char* key) {
  const std::string_view name = checked_key(key);
  if (std::erase_if(existing(handle).entries, [&](const auto& entry) { return entry.first == name; }) == 0)
    raise(ErrorClass::InfoNoKey, "the key \"{}\" is not set", name);
}

void Info_get(InfoHandle handle, const char* key, int length, char* text, int* found) {
  const std::size_t room = checked_length(length) + 1;
  if (const std::string* value = look_up(handle, key, found)) write_text(*value, text, room);
}

void Info_get_string(InfoHandle handle, const char* key, int* size, char* text, int* found) {
  const std::size_t room = checked_length(required(size));
  const std::string* value = look_up(handle, key, found);
  if (!value) return;
  if (room > 0) write_text(*value, text, room);
  *size = static_cast<int>(value->size()) + 1;
}

void Info_get_valuelen(InfoHandle handle, const char* key, int* length, int* found) {
  if (const std::string* value = look_up(handle, key, found))
    required(length) = static_cast<int>(value->size());
}

void Info_get_nkeys(InfoHandle handle, int* count) {
  required(count) = static_cast<int>(existing(handle).entries.size());
}

void Info_get_nthkey(InfoHandle handle, int n, char* key) {
  const auto& entries = existing(handle).entries;
  if (n < 0 || n >= std::ssize(entries))
    raise(ErrorClass::Argument, "there is no key number {} among {}", n, entries.size());
  write_text(entries[n].first, key, program_abi().limits.info_key + 1);
}

}  // namespace

const std::string* Info::find(std::string_view key) const {
  for (const auto& [name, value] : entries)
    if (name == key) return &value;
  return nullptr;
}

void Info::set(std::string_view key, std::string_view value) {
  const auto entry = std::ranges::find_if(entries, [&](const auto& other) { return other.first == key; });
  if (entry == entries.end())
    entries.emplace_back(key, value);
  else
    entry->second = value;
}

const Info& info_of(InfoHandle handle) {
  static const Info& empty = *new Info;
  return handle == kInfoNull ? empty : existing(handle);
}

InfoHandle to_handle(Info info) { return infos->add(std::move(info)); }

}  // namespace emu::shim
