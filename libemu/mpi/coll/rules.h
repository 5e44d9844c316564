// Which algorithm serves which call, as data. docs/reference/collectives.md describes the files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libemu/mpi/coll/catalogue.h"

namespace emu {
struct CollectiveSpec;
}

namespace emu::mpi {

// What rules may ask about a call.
struct Facts {
  unsigned traits = 0;
  int ranks = 0;
  Bytes bytes = 0;  // of the whole buffer
  Bytes block = 0;  // of one rank's part of it, on average
};

struct Rule {
  Condition condition;  // the algorithm's needs included
  int most_ranks = INT32_MAX;
  Bytes most_bytes = INT64_MAX;
  Bytes most_block = INT64_MAX;
  Choice choice;
  std::uint64_t calls = 0;  // that it has served

  bool fits(const Facts& facts) const {
    return facts.ranks <= most_ranks && facts.bytes <= most_bytes && facts.block <= most_block &&
           condition.unmet_by(facts.traits) == 0;
  }
};

struct Rules {
  PerCollective<std::vector<Rule>> listed;  // the first that fits wins, and one always does
  PerCollective<Rule> forced;               // with no algorithm, if none is
};

// All throw InputError.

Rules load_rules(const CollectiveSpec& spec);

// Takes a value of --coll: NAME=ALGORITHM[:K], NAME=auto, or rules=SOURCE.
void apply_choice(CollectiveSpec& spec, const std::string& choice);

// `source` is the name of a shipped set, or a path.
std::string rules_text(const std::string& source);
bool is_shipped_rules(const std::string& source);

}  // namespace emu::mpi
