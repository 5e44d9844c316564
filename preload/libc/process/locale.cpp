// The locale of the process, and that of its main thread.
#include <clocale>
#include <string>

#include "preload/libc/process/state.h"

using namespace emu::shim;

namespace {

struct GlobalLocale {
  void leave() {
    name = EMU_REAL(setlocale)(LC_ALL, nullptr);
    if (name != "C") EMU_REAL(setlocale)(LC_ALL, "C");
  }

  void enter() const {
    if (name != "C") EMU_REAL(setlocale)(LC_ALL, name.c_str());
  }

  std::string name;
  std::string answers[LC_IDENTIFICATION + 1];  // libc frees its own at each change, and so at each switch
};

struct ThreadLocale {
  void leave() { locale = EMU_REAL(uselocale)(LC_GLOBAL_LOCALE); }
  void enter() const { EMU_REAL(uselocale)(locale); }

  locale_t locale = nullptr;
};

}  // namespace

EMU_EXPORT char* setlocale(int category, const char* name) noexcept {
  char* answer = EMU_REAL(setlocale)(category, name);
  if (!answer || !in_rank()) return answer;
  std::string& kept = swapped_state<GlobalLocale>().answers[category];
  if (kept != answer) kept = answer;
  return kept.data();
}

EMU_EXPORT locale_t uselocale(locale_t locale) noexcept {
  if (locale && in_application() && !on_adopted_thread()) swapped_state<ThreadLocale>();
  return EMU_REAL(uselocale)(locale);
}
