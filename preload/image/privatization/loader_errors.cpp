#include "preload/image/privatization/loader_errors.h"

#include <pthread.h>

#include <map>
#include <string>
#include <utility>

#include "preload/core/interposing.h"
#include "preload/core/sides.h"

namespace emu::shim {
namespace {

struct LoaderError {
  std::string text;
  bool is_unread = false;
};

using Caller = std::pair<int, pthread_t>;
auto& errors = *new std::map<Caller, LoaderError>;

Caller caller() { return {current_rank(), pthread_self()}; }

char* take_shared_message() { return EMU_REAL(dlerror)(); }

// Finding the real function is a look-up too, so it must not wait until there is a message.
[[gnu::constructor]] void find_dlerror() { take_shared_message(); }

}  // namespace

void keep_loader_error() {
  if (const char* message = take_shared_message())
    errors[caller()] = {message, true};
  else if (const auto earlier = errors.find(caller()); earlier != errors.end())
    earlier->second.is_unread = false;
}

char* take_loader_error() {
  const auto kept = errors.find(caller());
  return kept != errors.end() && std::exchange(kept->second.is_unread, false) ? kept->second.text.data()
                                                                              : nullptr;
}

}  // namespace emu::shim

EMU_EXPORT char* dlerror() noexcept {
  using namespace emu::shim;
  if (!in_application()) return take_shared_message();
  // Of a dlsym(), which is not interposed. It is copied before the scope can erase it.
  const char* message = take_shared_message();
  const std::string latest = message ? message : "";
  const EmulatorScope scope;
  if (!latest.empty()) errors[caller()] = {latest, true};
  return take_loader_error();
}
