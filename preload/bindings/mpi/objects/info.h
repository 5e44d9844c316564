// Info objects.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "preload/bindings/mpi/constants.h"

namespace emu::shim {

struct Info {
  std::vector<std::pair<std::string, std::string>> entries;  // in the order of their first setting

  const std::string* find(std::string_view key) const;
  void set(std::string_view key, std::string_view value);
};

// Empty for MPI_INFO_NULL.
const Info& info_of(InfoHandle handle);

InfoHandle to_handle(Info info);

}  // namespace emu::shim
