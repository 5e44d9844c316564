#include "preload/profiles/profiles.h"

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/elf/executable.h"
#include "preload/launcher/settings.h"
#include "preload/profiles/hpl/hpl.h"
#include "preload/runtime/runtime.h"

namespace emu::shim {

void apply_profile(Settings& settings, const Platform&) {
  const std::string asked = settings.profile;
  if (asked != "auto" && asked != "none" && asked != "hpl")
    throw InputError(format("there is no profile named '{}'.\nUse --profile auto, none or hpl.", asked));

  const Executable program;
  if (asked == "auto") settings.profile = hpl::recognise(program) ? "hpl" : "none";
  if (settings.profile == "none") return hpl::warn_if_unprofiled(program, settings);

  hpl::apply(program, settings);
  if (asked == "auto") notice("recognised HPL: using the profile hpl (--profile none computes for real)");
}

}  // namespace emu::shim
