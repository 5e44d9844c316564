// The rules of a profile in TOML. They throw InputError, and keep pointers into the document.
#pragma once

#include "preload/profiles/names.h"

namespace emu {
struct Settings;
}

namespace emu::shim {

enum class Handling { Replace, Sample, Amend };

void add_fold_rule(const Value& rule, const FunctionNames& names);
void add_call_rule(const Value& rule, Handling handling, const FunctionNames& names, Settings& settings);

// Unless the flag is set by the end of the run, or the rule is optional, a notice then says why it may not
// be.
bool& watch_use(const Value& rule, const Value& name, std::string_view likely_cause);

}  // namespace emu::shim
