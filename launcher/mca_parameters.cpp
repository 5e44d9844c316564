#include "launcher/mca_parameters.h"

#include <string_view>

#include "launcher/say.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu {
namespace {

struct McaFamily {
  std::string_view frameworks;  // with a space around each
  std::string_view remedy;
};

constexpr McaFamily kFamiliesThatMatter[] = {
    {" btl pml mtl bml osc rcache mpool smsc ",
     "Leave it out, and describe that network with --platform or --set"},
    {" coll ", "Leave it out, and choose collectives with --coll or coll_tuned_*"},
    {" rmaps hwloc rank ", "Place the ranks with --map-by, --rank-by and --bind-to"},
    {" io fs fbtl fcoll sharedfp ", "Leave it out, and describe the file system in the platform's [storage]"},
};

bool only_reports_or_permits(std::string_view key) {
  for (const std::string_view word : {"verbose", "warn", "report", "display", "oversubscribe"})
    if (key.find(word) != std::string_view::npos) return true;
  return false;
}

}  // namespace

std::optional<std::string> variable_for_mca(const std::string& parameter) {
  const std::string key = parameter.substr(0, parameter.find('='));
  if (key.starts_with("coll_tuned_")) return "OMPI_MCA_" + parameter;
  if (key == "mca_base_env_list" || key.starts_with("mca_base_param_file"))
    throw InputError(
        format("--mca {} is not available. Write each as -x NAME=VALUE or --mca KEY VALUE.", key));
  const bool is_of_network = key.starts_with("mpi_leave_pinned") || key.starts_with("opal_common_");
  const std::string framework = format(" {} ", is_of_network ? "btl" : key.substr(0, key.find('_')));
  for (const McaFamily& family : kFamiliesThatMatter)
    if (family.frameworks.find(framework) != std::string_view::npos && !only_reports_or_permits(key))
      throw InputError(format("--mca {} can change the time of a real run, and emurun cannot follow it. {}.",
                              key, family.remedy));
  say(format("--mca {} is ignored: it does not change a prediction.", key));
  return std::nullopt;
}

}  // namespace emu
