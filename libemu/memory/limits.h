// How much more memory this process can touch before the kernel kills it.
//
// Allocating says nothing of that: Linux grants far more than it has, and a program may never touch most of
// it. So we ask the kernel what is left, on the host and in each control group that we belong to.
#pragma once

#include <string>
#include <vector>

#include "libemu/base/quantities.h"

namespace emu {

struct Headroom {
  const char* bound_by;  // as in "the limit of ..."
  Bytes limit;
  Bytes left;
  Bytes held;  // by this process, with each folded page as often as it is mapped

  // Whether to stop now, while there is still room to say why.
  bool is_short() const;
};

class MemoryLimits {
 public:
  // `root` is the folder that holds proc and sys.
  explicit MemoryLimits(const std::string& root = "");

  // Under the tightest limit. Safe in a signal handler.
  Headroom headroom() const;

  // vm.max_map_count if the process has used nearly all of it, or else 0.
  std::int64_t exhausted_mappings() const;

 private:
  struct Group {
    Bytes limit;
    Bytes swap_limit;
    bool is_version_1;
    std::string usage_file, swap_usage_file, statistics_file;
  };

  void add_groups(const std::string& mount, std::string path, bool is_version_1);

  std::string root_, host_file_, process_file_;
  std::vector<Group> groups_;
  Bytes resident_limit_;
};

}  // namespace emu
