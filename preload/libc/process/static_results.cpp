// Functions of libc that keep their state or their result in a static, which a rank may hold across an MPI
// call.
#include <arpa/inet.h>
#include <grp.h>
#include <pwd.h>
#include <search.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <vector>

#include "preload/libc/process/state.h"

using namespace emu::shim;

namespace {

struct Statics {
  char* next_token;
  tm calendar;
  hsearch_data table;
  std::array<char, 128> date;
  std::array<char, INET_ADDRSTRLEN> address;
  std::array<char, L_tmpnam> temporary_name;
};

PerRank<Statics> statics;

template <std::size_t size>
char* keep(const char* text, std::array<char, size>& place) {
  return text ? std::strncpy(place.data(), text, size - 1) : nullptr;
}

// Each function has a result of its own, as in libc.
template <typename Entry, typename Key>
Entry* look_up(int (*reentrant)(Key, Entry*, char*, std::size_t, Entry**), Key key) {
  struct Result {
    Entry entry{};
    std::vector<char> strings = std::vector<char>(256);
  };
  static PerRank<Result> result;
  Entry* found = nullptr;
  while (reentrant(key, &result->entry, result->strings.data(), result->strings.size(), &found) == ERANGE)
    result->strings.resize(2 * result->strings.size());
  return found;
}

}  // namespace

EMU_EXPORT char* strtok(char* text, const char* separators) noexcept {
  return has_rank_state() ? strtok_r(text, separators, &statics->next_token)
                          : EMU_REAL(strtok)(text, separators);
}

EMU_EXPORT tm* localtime(const time_t* time) noexcept {
  if (!has_rank_state()) return EMU_REAL(localtime)(time);
  tzset();
  return localtime_r(time, &statics->calendar);
}

EMU_EXPORT tm* gmtime(const time_t* time) noexcept {
  return has_rank_state() ? gmtime_r(time, &statics->calendar) : EMU_REAL(gmtime)(time);
}

EMU_EXPORT char* asctime(const tm* calendar) noexcept {
  char* text = EMU_REAL(asctime)(calendar);
  return has_rank_state() ? keep(text, statics->date) : text;
}

EMU_EXPORT char* ctime(const time_t* time) noexcept { return asctime(localtime(time)); }

EMU_EXPORT char* inet_ntoa(in_addr address) noexcept {
  char* text = EMU_REAL(inet_ntoa)(address);
  return has_rank_state() ? keep(text, statics->address) : text;
}

EMU_EXPORT char* tmpnam(char name[L_tmpnam]) noexcept {
  return EMU_REAL(tmpnam)(!name && has_rank_state() ? statics->temporary_name.data() : name);
}

EMU_EXPORT int hcreate(std::size_t size) noexcept {
  return has_rank_state() ? hcreate_r(size, &statics->table) : EMU_REAL(hcreate)(size);
}

EMU_EXPORT ENTRY* hsearch(ENTRY item, ACTION action) noexcept {
  if (!has_rank_state()) return EMU_REAL(hsearch)(item, action);
  ENTRY* found = nullptr;
  hsearch_r(item, action, &found, &statics->table);
  return found;
}

EMU_EXPORT void hdestroy() noexcept { has_rank_state() ? hdestroy_r(&statics->table) : EMU_REAL(hdestroy)(); }

EMU_EXPORT passwd* getpwuid(uid_t id) {
  return has_rank_state() ? look_up(getpwuid_r, id) : EMU_REAL(getpwuid)(id);
}
EMU_EXPORT group* getgrgid(gid_t id) {
  return has_rank_state() ? look_up(getgrgid_r, id) : EMU_REAL(getgrgid)(id);
}

EMU_EXPORT passwd* getpwnam(const char* name) {
  return has_rank_state() ? look_up(getpwnam_r, name) : EMU_REAL(getpwnam)(name);
}

EMU_EXPORT group* getgrnam(const char* name) {
  return has_rank_state() ? look_up(getgrnam_r, name) : EMU_REAL(getgrnam)(name);
}
