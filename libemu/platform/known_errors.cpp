#include "libemu/platform/known_errors.h"

#include "libemu/base/format.h"
#include "libemu/platform/document.h"

namespace emu {
namespace {

std::int64_t count_in(const Value& value) { return value.integer(1, INT32_MAX); }
std::int64_t size_in(const Value& value) { return value.size(); }

CheckedRange read_range(const Value& table, std::string_view key, std::int64_t (*read)(const Value&)) {
  const Value& value = table.require(key, format("{} = [2, 1024]", key));
  const std::vector<Value>& ends = value.list();
  if (ends.size() != 2 || read(ends[0]) > read(ends[1]))
    value.fail("this is no range. Write the least and the most that were checked, as in [2, 1024].");
  return {read(ends[0]), read(ends[1])};
}

}  // namespace

std::vector<KnownError> read_known_errors(const Value& list) {
  std::vector<KnownError> errors;
  for (const Value* table : list.tables()) {
    table->allow_keys(
        {"workload", "runs", "median", "ninetieth", "ranks", "ranks_per_host", "message_bytes"});
    errors.push_back(
        {table->require("workload", "workload = \"collectives\"").text(),
         count_in(table->require("runs", "runs = 20")), table->require("median", "median = 0.1").factor(),
         table->require("ninetieth", "ninetieth = 0.3").factor(), read_range(*table, "ranks", count_in),
         read_range(*table, "ranks_per_host", count_in), read_range(*table, "message_bytes", size_in)});
  }
  return errors;
}

}  // namespace emu
