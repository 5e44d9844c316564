#include "launcher/applications.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <span>
#include <sstream>

#include "launcher/launch.h"
#include "launcher/program.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/inputs.h"
#include "libemu/platform/text_file.h"

namespace emu {
namespace {

std::string name_in(const std::string& assignment) { return assignment.substr(0, assignment.find('=')); }

// The last of the assignments to it wins, and with none it is emurun's own.
std::optional<std::string> value_after(std::span<const std::string> assignments, const std::string& name) {
  for (std::size_t i = assignments.size(); i-- > 0;)
    if (name_in(assignments[i]) == name) return assignments[i].substr(name.size() + 1);
  const char* inherited = std::getenv(name.c_str());
  return inherited ? std::optional<std::string>(inherited) : std::nullopt;
}

void set_path(const std::optional<std::string>& path) {
  path ? setenv("PATH", path->c_str(), 1) : unsetenv("PATH");
}

// As in mpiexec, it is looked for from its own folder, and in its own PATH.
void find_file(Application& application, const std::optional<std::string>& path) {
  namespace fs = std::filesystem;
  const fs::path our_folder = fs::current_path();
  const std::optional<std::string> our_path = value_after({}, "PATH");
  std::error_code error;
  if (!application.working_folder.empty()) fs::current_path(application.working_folder, error);
  if (error)
    throw InputError(format("-wdir: cannot enter {}: {}. Name a folder that exists.",
                            application.working_folder, error.message()));
  application.working_folder = fs::current_path();
  set_path(path);
  application.file = fs::absolute(find_program(application.command.front()));
  set_path(our_path);
  fs::current_path(our_folder);
}

}  // namespace

// Like Hydra, it knows no quotes.
std::vector<std::string> read_configfile(const std::string& path) {
  std::vector<std::string> words;
  std::string contents = read_text_file(path, "configfile");
  std::ranges::replace(contents, '\r', '\n');
  std::istringstream lines(contents);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream text(line);
    bool is_first = true;
    for (std::string word; text >> word && !word.starts_with('#'); is_first = false) {
      if (is_first && !words.empty() && words.back() != ":") words.emplace_back(":");
      words.push_back(word);
    }
  }
  if (words.empty())
    throw InputError(format("-configfile: {} names no program. Write -n N PROGRAM on each line.", path));
  return words;
}

void locate_applications(Settings& settings) {
  if (settings.applications.empty()) return;
  const std::vector<std::string>& of_first = settings.applications.front().environment;
  const auto of_all = std::span(settings.environment).first(settings.environment.size() - of_first.size());
  for (Application& application : std::span(settings.applications).subspan(1)) {
    std::vector<std::string> assignments(of_all.begin(), of_all.end());
    assignments.insert(assignments.end(), application.environment.begin(), application.environment.end());
    if (value_after(assignments, "LD_PRELOAD") != value_after(settings.environment, "LD_PRELOAD"))
      throw InputError(
          "the programs differ in LD_PRELOAD, and all ranks run in one process. Set it for all with -genv, "
          "or link the library with the program that needs it.");
    for (const std::string& assignment : of_first) {
      const std::string name = name_in(assignment);
      const std::optional<std::string> value = value_after(of_all, name);
      application.restored.push_back(value ? name + "=" + *value : name);
    }
    find_file(application, value_after(assignments, "PATH"));
    inspect_program(application.file);
    note_input(application.file, "program");
  }
}

}  // namespace emu
