#include "launcher/error_report.h"

#include <algorithm>

#include "launcher/summary.h"
#include "libemu/base/format.h"

namespace emu {
namespace {

std::string describe_range(CheckedRange range) {
  return range.least == range.most ? format("{}", range.most) : format("{} to {}", range.least, range.most);
}

std::string describe_error(const KnownError& error) {
  const auto percent = [](double fraction) {
    return format("{:.{}f}%", 100 * fraction, fraction < 0.095 ? 1 : 0);
  };
  return format("{} on {} ({} at the 90th percentile; {} ranks, {} to a host, messages up to {})",
                percent(error.median), error.workload, percent(error.ninetieth), describe_range(error.ranks),
                describe_range(error.ranks_per_host), describe_size(error.message_bytes.most));
}

}  // namespace

std::vector<std::string> ranges_left(const KnownError& error, const RunExtent& run) {
  std::vector<std::string> keys;
  if (!error.ranks.holds(run.ranks)) keys.emplace_back("ranks");
  if (!error.ranks_per_host.holds(run.ranks_per_host)) keys.emplace_back("ranks_per_host");
  if (!error.message_bytes.holds(run.largest_message)) keys.emplace_back("message_bytes");
  return keys;
}

std::string describe_errors(std::span<const KnownError> errors, const RunExtent& run) {
  if (errors.empty()) return "";
  std::string text = "; the platform's median error is ";
  for (const KnownError& error : errors)
    text += (&error == errors.data() ? "" : ", ") + describe_error(error);
  if (std::ranges::none_of(errors, [&](const KnownError& error) { return ranges_left(error, run).empty(); }))
    text +=
        format("; this run lies outside what was checked, with {} rank{}, {} to a host, messages up to {}",
               run.ranks, run.ranks == 1 ? "" : "s", run.ranks_per_host, describe_size(run.largest_message));
  return text;
}

}  // namespace emu
