#include "launcher/descendants.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "libemu/base/format.h"

namespace emu {

std::vector<pid_t> descendants() {
  std::vector<pid_t> found = {getpid()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    std::error_code gone;
    for (std::filesystem::directory_iterator task(format("/proc/{}/task", found[i]), gone), end; task != end;
         task.increment(gone)) {
      std::ifstream children(task->path() / "children");
      for (pid_t child = 0; children >> child;) found.push_back(child);
    }
  }
  found.erase(found.begin());
  return found;
}

char state_of(pid_t process) {
  std::ifstream status(format("/proc/{}/status", process));
  for (std::string word; status >> word;)
    if (char letter = 0; word == "State:" && status >> letter) return letter;
  return 'Z';
}

}  // namespace emu
