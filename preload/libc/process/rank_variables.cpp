// PMI_RANK and its like. An environment for each of a million ranks would take gigabytes, so a rank gets them
// when it first asks for one, starts a child, or may walk through `environ`.
#include "launcher/rank_variables.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "preload/core/ranks.h"
#include "preload/image/loaded_objects.h"
#include "preload/libc/process/process.h"
#include "preload/libc/process/state.h"

namespace emu::shim {
namespace {

// Nothing tells whether main() has a third parameter, so up to this many ranks each gets its own.
constexpr int kMostRanksWithOwnArgument = 1024;

PerRank<std::atomic_flag> variables_given;

// The world's ranks have consecutive numbers.
std::vector<std::string> variables_of_running_rank() {
  static auto& by_first_rank = *new std::map<int, RankVariables>;
  const mpi::Comm& world = *current_process().world;
  const int first = current_rank() - world.rank;
  if (!by_first_rank.contains(first)) {
    std::vector<HostId> hosts;
    for (const mpi::Process& process : job().processes().subspan(first, world.size))
      hosts.push_back(process.host);
    by_first_rank.emplace(first, hosts);
  }
  return by_first_rank.at(first).of(world.rank);
}

bool uses_environ(const LoadedObject& object) {
  return object.is_private && std::ranges::any_of(object.symbols(), [&](const ElfW(Sym) & symbol) {
           const std::string_view name = object.name_of(symbol);
           return name == "environ" || name == "__environ" || name == "_environ";
         });
}

const char* before_look_up(const char* name) {
  const bool may_be_one = *name == 'P' || *name == 'M' || *name == 'O' || *name == 'S';
  if (may_be_one && in_rank() && RankVariables::has(name)) give_rank_its_variables();
  return name;
}

}  // namespace

void give_rank_its_variables() {
  if (!in_rank() || variables_given->test_and_set()) return;
  // What a wrapper or the program has set stays.
  for (const std::string& variable : variables_of_running_rank()) {
    const std::size_t equals = variable.find('=');
    setenv(variable.substr(0, equals).c_str(), &variable[equals + 1], 0);
  }
}

void remove_inherited_rank_variables() {
  for (const std::string& variable : RankVariables(std::array{HostId{0}}).of(0))
    unsetenv(variable.substr(0, variable.find('=')).c_str());
}

void give_variables_unless_asked_for() {
  static const bool is_walked = std::ranges::any_of(loaded_objects(), uses_environ);
  if (is_walked) give_rank_its_variables();
}

char** environment_for_main() {
  if (settings().ranks > kMostRanksWithOwnArgument || variables_given.find(current_rank())) return environ;
  auto& entries = *new std::vector<char*>;
  for (char** entry = environ; entry && *entry; ++entry) entries.push_back(*entry);
  for (std::string& variable : *new std::vector(variables_of_running_rank()))
    entries.push_back(variable.data());
  entries.push_back(nullptr);
  return entries.data();
}

}  // namespace emu::shim

EMU_EXPORT char* getenv(const char* name) noexcept {
  return EMU_REAL(getenv)(emu::shim::before_look_up(name));
}

EMU_EXPORT char* secure_getenv(const char* name) noexcept {
  return EMU_REAL(secure_getenv)(emu::shim::before_look_up(name));
}
