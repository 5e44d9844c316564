#include "preload/profiles/profiles.h"

#include <deque>

#include "launcher/settings.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"
#include "preload/image/patching/executable.h"
#include "preload/profiles/hpl/hpl.h"
#include "preload/profiles/rules.h"

namespace emu::shim {
namespace {

struct Use {
  std::string complaint;  // empty for an optional rule
  bool used = false;
};

std::deque<Use>& uses = *new std::deque<Use>;

void mention_unused_rules() {
  for (const Use& use : uses)
    if (!use.used && !use.complaint.empty()) doubt(use.complaint);
}

Value parse_profile(const std::string& name, std::string_view text) {
  return parse_toml(text, name.starts_with('/') ? name : format("the profile {}", name));
}

void apply_defaults(const Value& table, Settings& settings) {
  table.allow_keys({"kernels", "compute", "fold_above"});
  if (const Value* value = table.find("kernels")) {
    const std::string& mode = value->one_of({"run", "sample", "model"});
    if (!settings.kernels)
      settings.kernels = mode == "run"      ? KernelMode::Run
                         : mode == "sample" ? KernelMode::Sample
                                            : KernelMode::Model;
  }
  if (const Value* value = table.find("compute")) {
    const bool measures = value->one_of({"measure", "ignore"}) == "measure";
    if (!settings.compute) settings.compute = measures ? ComputeMode::Measure : ComputeMode::Ignore;
  }
  if (const Value* value = table.find("fold_above")) {
    const Bytes size = value->size();
    if (size == 0)
      value->fail("that would fold everything. Write a size such as \"1 MiB\", or remove the key.");
    if (!settings.fold_above) settings.fold_above = size;
  }
}

void apply_document(const Value& root, Settings& settings) {
  constexpr int kFormat = 1;
  root.require_format(kFormat);
  root.allow_keys({"format", "description", "defaults", "fold", "replace", "sample", "amend"});
  const Value* description = root.find("description");
  const std::string purpose = description ? ": " + description->text() : "";
  if (const Value* defaults = root.find("defaults")) apply_defaults(*defaults, settings);

  const FunctionNames names;
  const auto rules = [&](std::string_view key) {
    const Value* list = root.find(key);
    return list ? list->tables() : std::vector<const Value*>{};
  };
  for (const Value* rule : rules("fold")) add_fold_rule(*rule, names);
  for (const Value* rule : rules("replace")) add_call_rule(*rule, Handling::Replace, names, settings);
  for (const Value* rule : rules("sample")) add_call_rule(*rule, Handling::Sample, names, settings);
  for (const Value* rule : rules("amend")) add_call_rule(*rule, Handling::Amend, names, settings);
  if (uses.empty() &&
      (root.find("fold") || root.find("replace") || root.find("sample") || root.find("amend")))
    throw InputError(
        format("the profile {} does not fit: the program has none of its functions.\n"
               "Leave out --profile, or keep the program's symbols (no strip, no -s).",
               settings.profile));
  notice(format("using the profile {}{}", settings.profile, purpose));
  at_end_of_run(mention_unused_rules);
}

}  // namespace

bool& watch_use(const Value& rule, const Value& name, std::string_view likely_cause) {
  Use& use = uses.emplace_back();
  if (!is_optional(rule))
    use.complaint = format("{}: the rule for {} never applied. {}", name.place, name.text(), likely_cause);
  return use.used;
}

void apply_profile(Settings& settings, std::string_view text) {
  const std::string asked = settings.profile;
  const Executable program;
  if (asked == "auto") settings.profile = hpl::recognise(program) ? "hpl" : "none";
  if (settings.profile == "hpl") {
    hpl::apply(program, settings);
    if (asked == "auto") notice("recognised HPL: using the profile hpl (--profile none computes for real)");
    return;
  }
  if (settings.stop_after_steps)
    throw InputError(
        format("--stop-after-steps needs a profile that counts steps. Only hpl does, and this run's is {}.\n"
               "Use --stop-at to end the run at a simulated time.",
               settings.profile));
  if (settings.profile != "none") apply_document(*new Value(parse_profile(asked, text)), settings);
  hpl::warn_if_unprofiled(program, settings);
}

}  // namespace emu::shim
