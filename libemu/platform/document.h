// The contents of a settings file, as a tree in which every value remembers its file and line.
//
// The accessors check type and range and throw an InputError that says where the value stands, so the code
// which gives the values their meaning has no error handling. The tree also keeps toml++ in one source file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libemu/base/quantities.h"

namespace emu {

inline constexpr int kDeepestNesting = 32;
inline constexpr std::size_t kLongestName = 255;  // of a key with its tables, an element or a prefix
inline constexpr std::size_t kLongestMessage = 2000;

enum class Range { Any, NotNegative, Positive };

struct Value {
  enum class Kind { Table, List, Text, Number, Flag, Date };

  Kind kind = Kind::Table;
  std::string key;              // in its table
  std::string path;             // from the root, as in "network.latency"
  std::string place;            // as in "cluster.toml:12"
  std::string written;          // of a text, a number or a flag
  std::vector<Value> children;  // of a table or a list
  bool inherited = false;

  [[noreturn]] void fail(std::string_view cause_and_remedy) const;

  // Checks that this is a table with no other keys. Call it first, so a typo is not reported as a missing
  // key.
  void allow_keys(const std::vector<std::string_view>& known) const;
  const Value* find(std::string_view name) const;
  const Value& require(std::string_view name, std::string_view example) const;

  // Call it on each file before anything else: in a newer format, any other complaint could be wrong.
  void require_format(int newest) const;

  // Adds what this table lacks, merging tables key by key. Lists are not merged.
  void inherit(Value base);

  const std::vector<Value>& entries() const;
  const std::vector<Value>& list() const;
  // A list of tables, where a lone table stands for a list of one.
  std::vector<const Value*> tables() const;

  const std::string& text() const;
  const std::string& one_of(const std::vector<std::string_view>& choices) const;
  std::string file_path() const;  // a relative one starts from the file that gives it
  bool flag() const;
  std::int64_t integer(std::int64_t lowest, std::int64_t highest) const;
  double factor() const;  // positive
  Seconds time(Range range) const;
  Seconds time_per_byte() const;
  Bytes size() const;
  BytesPerSecond bandwidth() const;
};

// `file` is what messages call the text.
Value parse_toml(std::string_view text, const std::string& file);

}  // namespace emu
