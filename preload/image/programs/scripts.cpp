#include "preload/image/programs/scripts.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu::shim {
namespace {

// The interpreter, and the rest of the line as one argument. Empty unless the file is a script.
std::vector<std::string> words_of_first_line(const std::string& file) {
  std::array<char, 256> start{};  // as much as Linux reads
  std::ifstream(file).get(start.data(), start.size());
  if (!std::string_view(start.data()).starts_with("#!")) return {};
  std::istringstream line(&start[2]);
  std::string interpreter, argument;
  std::getline(line >> interpreter >> std::ws, argument);
  argument.erase(argument.find_last_not_of(" \t") + 1);
  if (argument.empty()) return {interpreter};
  return {interpreter, argument};
}

std::string name_of_file(const std::string& file) { return std::filesystem::path(file).filename(); }

}  // namespace

void use_interpreter(Application& application, const std::string& path) {
  const std::string given = application.file;
  if (std::vector<std::string> words = words_of_first_line(given); !words.empty()) {
    const bool is_searched = words.size() == 2 && name_of_file(words.front()) == "env";
    if (is_searched) words.erase(words.begin());
    std::istringstream places(is_searched ? path : ".");
    application.file.clear();
    for (std::string place; application.file.empty() && std::getline(places, place, ':');)
      if (const auto file = std::filesystem::path(application.working_folder) / place / words.front();
          access(file.c_str(), X_OK) == 0)
        application.file = file;
    if (application.file.empty())
      throw InputError(format("cannot find \"{}\", the interpreter of {}. Check that script's #! line.",
                              words.front(), given));
    application.command.front() = given;
    application.command.insert(application.command.begin(), words.begin(), words.end());
  }
  constexpr std::array kWrappers{"sh", "bash", "dash", "ksh", "zsh", "csh", "tcsh", "env"};
  if (std::ranges::count(kWrappers, name_of_file(application.file)) != 0)
    throw InputError(format(
        "cannot run {}: it would start programs outside the emulation, and only the job's first program may "
        "be a wrapper. Name the program that it starts.",
        given));
}

}  // namespace emu::shim
