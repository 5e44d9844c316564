#include "preload/bindings/blas/saved_kernels.h"

#include <algorithm>
#include <cmath>

#include "launcher/settings.h"
#include "libemu/base/format.h"
#include "libemu/base/whole_file.h"
#include "libemu/platform/overrides.h"
#include "libemu/platform/simgrid/simgrid.h"
#include "preload/bindings/blas/sampled_call.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"

namespace emu::shim {
namespace {

Value changes_to_base(Value file) {
  std::erase_if(file.children, [](const Value& value) { return value.key == "calibrated"; });
  file.children.insert(file.children.begin(),
                       {{.kind = Value::Kind::Number, .key = "format", .written = "1"},
                        {.kind = Value::Kind::Text, .key = "base", .written = settings().platform}});
  return file;
}

Value* changes = nullptr;

void write_file() {
  std::string rules;
  for (const auto& [name, samples] : all_samples())
    rules += samples.as_rules(name, platform().relative_speed);
  if (rules.empty()) notice("no kernel was sampled, so the saved platform has no costs of its own.");

  // Other kernels that --set changed follow the sampled ones, under the same heading.
  std::string assigned_rules;
  if (const auto kernels = std::ranges::find(changes->children, "kernels", &Value::key);
      kernels != changes->children.end()) {
    std::erase_if(kernels->children, [](const Value& kernel) { return all_samples().contains(kernel.key); });
    assigned_rules = as_toml(*kernels);
    changes->children.erase(kernels);
  }
  // Samples run on one core, and what the rest of the host adds is no part of them.
  const NodeSpec& node = platform().node;
  if (node.kernel_cores > 1) apply_assignment(*changes, "hosts.kernel_cores=1");
  if (node.kernels_are_contended) apply_assignment(*changes, "hosts.kernels_on_full_node=false");
  write_whole_file(
      settings().save_kernels,
      format(
          "# Written by emurun --save-kernels. Use it with --platform FILE --kernels model.\n"
          "# All but the kernels below is the platform of that run, with the changes of its --set.\n"
          "{}{}\n"
          "# CPU time on the machine that ran emurun, divided by hosts.relative_speed, which was {}.\n"
          "# Each rule is a class of shapes. A shape that the run never used takes the largest class below\n"
          "# it, or else the last rule, so its cost is a guess.\n"
          "[kernels]\n{}{}",
          run_was_interrupted()
              ? "# That run was interrupted, so the shapes that it had not reached are missing.\n"
              : "",
          as_toml(*changes), platform().relative_speed, rules, assigned_rules));
}

}  // namespace

void save_kernels_at_end(const Value& assigned) {
  changes = new Value(changes_to_base(assigned));
  at_end_of_run(write_file);
  const auto differs = [](const HostGroup& group) {
    const double speed = platform().group_of(group.first).relative_speed / platform().relative_speed;
    return std::abs(speed / group.kernel_speed - 1) > 1e-9;
  };
  if (std::ranges::any_of(platform().host_groups, differs))
    notice(
        "samples follow a group's relative_speed, but saved kernels will follow its kernel_speed. Set that "
        "to "
        "the group's relative_speed over hosts.relative_speed.");
}

}  // namespace emu::shim
