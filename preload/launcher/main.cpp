// emurun checks everything that can be checked before the program starts, then becomes that program.
#include <cstdio>
#include <filesystem>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/load.h"
#include "preload/launcher/launch.h"
#include "preload/launcher/options.h"
#include "preload/launcher/whole_file.h"

namespace emu {
namespace {

namespace fs = std::filesystem;

constexpr int kInputErrorStatus = 2;

void check_summary(const std::string& summary, std::initializer_list<fs::path> inputs) {
  for (const fs::path& input : inputs) {
    std::error_code missing;
    if (fs::equivalent(summary, input, missing)) {
      throw InputError(format("the summary would overwrite {}. Name another file.", input.string()));
    }
  }
  check_writable(summary);
}

void run(Settings settings) {
  place_ranks(load_platform(settings.platform, settings.ranks), settings.ranks);
  const fs::path program = find_program(settings.command.front());

  // Paths become absolute, because the program or a wrapper may change folder.
  if (!is_shipped_platform(settings.platform)) settings.platform = fs::absolute(settings.platform);
  if (!settings.summary.empty()) {
    // With links resolved, the summary replaces the file that a link points to, and not the link.
    settings.summary = fs::weakly_canonical(fs::absolute(settings.summary));
    check_summary(settings.summary, {program, settings.platform});
  }
  launch(program, std::move(settings));
}

}  // namespace
}  // namespace emu

int main(int argc, char** argv) {
  try {
    if (const auto settings = emu::parse_command_line({argv + 1, argv + argc})) emu::run(*settings);
    return 0;
  } catch (const emu::InputError& error) {
    std::fprintf(stderr, "emurun: %s\n", error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    std::fprintf(stderr, "emurun: cannot reach %s: %s. Check the path and its permissions.\n",
                 error.path1().c_str(), error.code().message().c_str());
  }
  return emu::kInputErrorStatus;
}
