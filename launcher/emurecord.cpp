// Started by mpiexec in place of each rank; becomes the program, with the recorder preloaded.
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "launcher/launch.h"
#include "launcher/program.h"
#include "libemu/base/error.h"

namespace {

constexpr int kInputErrorStatus = 2;
constexpr const char* kUsage =
    "Usage: mpiexec -n N emurecord DIR program [arguments]\n"
    "Records a time-independent trace of a real run in DIR. Replay it with\n"
    "  emurun -np N --platform PLATFORM emureplay DIR\n";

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
    emu::inspect_program(program);
    emu::launch_recorded(program, {words.begin() + 1, words.end()}, std::filesystem::absolute(words[0]));
  } catch (const emu::InputError& error) {
    std::fprintf(stderr, "emurecord: %s\n", error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    std::fprintf(stderr, "emurecord: cannot reach %s: %s. Check the path and its permissions.\n",
                 error.path1().c_str(), error.code().message().c_str());
  }
  return kInputErrorStatus;
}
