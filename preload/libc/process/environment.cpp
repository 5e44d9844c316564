// The environment, and the time zone that follows from it.
//
// libc edits the array behind `environ` in place, and reallocates it. So a rank that changes anything gets an
// array of its own. Reading, in libc or in a child, needs no help.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "preload/libc/process/process.h"
#include "preload/libc/process/state.h"

using namespace emu::shim;

namespace {

char** initial_environment = nullptr;

struct Environment {
  void leave() {
    while_away = std::exchange(environ, initial_environment);
    if (has_own_zone) tzset();
  }

  void enter() {
    environ = while_away;
    if (has_own_zone) tzset();
  }

  // A null entry removes the variable.
  void set(std::string_view name, char* entry) {
    adopt();
    const auto matches = [&](const char* old) {
      return old && std::strncmp(old, name.data(), name.size()) == 0 && old[name.size()] == '=';
    };
    if (!entry)
      std::erase_if(entries, matches);
    else if (const auto old = std::ranges::find_if(entries, matches); old != entries.end())
      *old = entry;
    else
      entries.insert(entries.end() - 1, entry);
    as_rank_sees(environ) = environ = entries.data();
    has_own_zone |= name == "TZ";
  }

  // The program may have assigned `environ` itself.
  void adopt() {
    char** seen = as_rank_sees(environ);
    if (seen && seen == entries.data()) return;
    entries.clear();
    while (seen && *seen) entries.push_back(*seen++);
    entries.push_back(nullptr);
  }

  std::vector<char*> entries;
  std::set<std::string> strings;  // never dropped: what getenv() returned stays valid
  char** while_away = nullptr;
  bool has_own_zone = false;
  std::mutex mutex;
};

bool is_name(const char* name) { return name && *name && !std::strchr(name, '='); }

int refuse() {
  errno = EINVAL;
  return -1;
}

}  // namespace

// `tzname` and the like may lie among the executable's variables, and libc only fills them in once.
void emu::shim::prepare_process_state() {
  remove_inherited_rank_variables();
  initial_environment = environ;
  tzset();
}

EMU_EXPORT int setenv(const char* name, const char* value, int replace) noexcept {
  if (!has_rank_state()) return EMU_REAL(setenv)(name, value, replace);
  if (!is_name(name)) return refuse();
  if (!replace && getenv(name)) return 0;
  auto& environment = swapped_state<Environment>();
  const std::lock_guard lock(environment.mutex);
  const std::string& entry = *environment.strings.insert(std::string(name) + '=' + value).first;
  environment.set(name, const_cast<char*>(entry.c_str()));
  return 0;
}

EMU_EXPORT int unsetenv(const char* name) noexcept {
  if (!has_rank_state()) return EMU_REAL(unsetenv)(name);
  if (!is_name(name)) return refuse();
  if (!getenv(name)) return 0;
  auto& environment = swapped_state<Environment>();
  const std::lock_guard lock(environment.mutex);
  environment.set(name, nullptr);
  return 0;
}

EMU_EXPORT int putenv(char* entry) noexcept {
  if (!has_rank_state()) return EMU_REAL(putenv)(entry);
  const char* equals = std::strchr(entry, '=');
  auto& environment = swapped_state<Environment>();
  const std::lock_guard lock(environment.mutex);
  environment.set({entry, std::strcspn(entry, "=")}, equals ? entry : nullptr);
  return 0;
}

EMU_EXPORT int clearenv() noexcept {
  if (!has_rank_state()) return EMU_REAL(clearenv)();
  swapped_state<Environment>().has_own_zone |= getenv("TZ") != nullptr;
  as_rank_sees(environ) = environ = nullptr;
  return 0;
}
