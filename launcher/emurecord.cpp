// Started by mpiexec in place of each rank; becomes the program, with the recorder preloaded.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "launcher/launch.h"
#include "launcher/mpi_libraries.h"
#include "launcher/program.h"
#include "libemu/base/error.h"
#include "libemu/base/inputs.h"

namespace {

constexpr int kInputErrorStatus = 2;
constexpr const char* kUsage =
    "Usage: mpiexec -n N emurecord DIR program [arguments]\n"
    "Records a time-independent trace of a real run in DIR. Replay it with\n"
    "  emurun -np N --platform PLATFORM emureplay DIR\n";

// Every rank comes here, so the folder is listed only if an input could lie in it.
void refuse_to_record_over_inputs(const std::filesystem::path& folder, const std::filesystem::path& program,
                                  const std::vector<std::string>& command) {
  namespace fs = std::filesystem;
  std::vector<std::string> paths = emu::possible_paths(command);
  paths.insert(paths.end(), {program, "/dev/stdin"});
  const auto could_be_replaced = [](const std::string& path) {
    std::error_code missing;
    return fs::is_regular_file(path, missing) &&
           (fs::hard_link_count(path, missing) > 1 ||
            fs::canonical(path, missing).filename().string().starts_with("rank-"));
  };
  if (std::ranges::none_of(paths, could_be_replaced)) return;
  emu::note_input(program, "program");
  emu::refuse_known_inputs(emu::files_replaced_by({.record = folder}), command);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const bool wants_help = !words.empty() && (words[0] == "--help" || words[0] == "-h");
  if (words.size() < 2 || words[0].empty() || words[0].starts_with('-')) {
    std::fputs(kUsage, wants_help ? stdout : stderr);
    return wants_help ? 0 : kInputErrorStatus;
  }
  try {
    const std::filesystem::path program = emu::find_program(words[1]);
    const std::string library = emu::inspect_program(program);
    const std::vector<std::string> command(words.begin() + 1, words.end());
    const std::filesystem::path folder = std::filesystem::absolute(words[0]);
    refuse_to_record_over_inputs(folder, program, command);
    emu::preload_recorder(folder, library.empty() ? emu::kMpichLibrary : library);
    emu::become(program, command);
  } catch (const emu::InputError& error) {
    std::fprintf(stderr, "emurecord: %s\n", error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    std::fprintf(stderr, "emurecord: cannot reach %s: %s. Check the path and its permissions.\n",
                 error.path1().c_str(), error.code().message().c_str());
  }
  return kInputErrorStatus;
}
