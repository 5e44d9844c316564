// Takes the process over, if it is an MPI program started by emurun. Any other, such as a wrapper script,
// runs as if we were not there and passes the environment on.
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "launcher/handover.h"
#include "libemu/base/error.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/driver/emulation.h"
#include "preload/driver/ending.h"
#include "preload/driver/linkage.h"
#include "preload/driver/wrapped.h"
#include "preload/image/loaded_objects.h"
#include "preload/image/stand_ins.h"
#include "preload/libc/process/restart.h"
#include "preload/libc/streams/input_guard.h"

using emu::shim::MainFunction;

EMU_EXPORT int __libc_start_main(MainFunction main, int argc, char** argv, void (*init)(), void (*fini)(),
                                 void (*loader_fini)(), void* stack_end);

namespace emu::shim {
namespace {

bool taken_over = false;
MainFunction program_main = nullptr;
RunSpec* run_spec = nullptr;

bool has_spec(char** environment) {
  for (; *environment; ++environment) {
    const std::string_view entry = *environment;
    if (entry.substr(0, entry.find('=')) == kSpecVariable) return true;
  }
  return false;
}

// `-z initfirst` runs this before the constructors of every other object, libc's included.
[[gnu::constructor]] void hold_back_constructors(int, char** arguments, char** environment) {
  if (!has_spec(environment) || !(process_needs_mpi() || is_known_to_load_mpi(arguments, environment)))
    return;
  record_new_objects();
  taken_over = true;
}

// The loader has read it by now. What a wrapper added stays.
void restore_library_path(const Settings& settings) {
  const char* value = std::getenv("LD_LIBRARY_PATH");
  std::string path = ":" + std::string(value ? value : "") + ":";
  const std::size_t ours = path.find(":" + settings.aliases + ":");
  if (ours == std::string::npos) return;
  path.erase(ours, settings.aliases.size() + 1);
  if (path == ":" && !settings.user_has_library_path)
    unsetenv("LD_LIBRARY_PATH");
  else
    setenv("LD_LIBRARY_PATH", path.substr(1, path.size() - 2).c_str(), 1);
}

// Tells the launcher that its wrapper has come to an MPI program.
void take_ticket(const Settings& settings) {
  if (!settings.ticket.empty()) unlink(settings.ticket.c_str());
}

void prepare(char** arguments) {
  RunSpec& spec = *(run_spec = new RunSpec);
  const Settings& settings = spec.settings;
  try {
    if (taken_over) stand_in_unless_first(arguments);
    spec = receive_spec(taken_over ? SpecPart::Whole : SpecPart::ForWrapper);
    keep_earlier_summary(settings.summary, spec.earlier_summary);
    refuse_unfit_program();
    use_stand_ins_from(settings.aliases);
    if (taken_over) {
      restart_with_own_libraries(arguments, settings);
      gather_wrapped_ranks(settings, arguments);
    }
    // A wrapper may have made the program's inputs since the launcher looked.
    if (taken_over && !settings.ticket.empty()) spec.replaced = files_replaced_by(settings);
    guard_inputs(std::move(spec.replaced), settings.ticket);
    if (!taken_over) {
      prepare_for_restart(arguments, settings.ticket);
      return announce_if_script(settings, arguments);
    }
    finish_restart();
  } catch (const InputError& error) {
    take_ticket(settings);
    fail(kStatusBadInput, error.what());
  }
  take_ticket(settings);
  restore_library_path(settings);
  warn_of_unsupported_imports();
}

int emulator_main(int, char** arguments, char**) { emulate(program_main, arguments, *run_spec); }

}  // namespace
}  // namespace emu::shim

int __libc_start_main(MainFunction main, int argc, char** argv, void (*init)(), void (*fini)(),
                      void (*loader_fini)(), void* stack_end) {
  using namespace emu::shim;
  if (std::getenv(emu::kSpecVariable)) prepare(argv);
  if (!taken_over) return EMU_REAL(__libc_start_main)(main, argc, argv, init, fini, loader_fini, stack_end);
  program_main = main;
  // Programs linked before glibc 2.34 pass an `init` that runs their constructors; each rank does that
  // instead.
  return EMU_REAL(__libc_start_main)(emulator_main, argc, argv, nullptr, nullptr, loader_fini, stack_end);
}
