// The sessions that a rank has open, and the process sets that they offer.
#pragma once

#include <array>
#include <string_view>

#include "libemu/mpi/group.h"
#include "preload/bindings/mpi/constants.h"

namespace emu::shim {

struct SessionRecord {
  int thread_level;
};

SessionHandle add_session(SessionRecord record);
void remove_session(SessionHandle handle);
bool has_open_session();

// Both raise an error unless the running rank has that session open.
const SessionRecord& session_of(SessionHandle handle);
SessionHandle checked_session(SessionHandle handle);

inline constexpr std::string_view kWorldSet = "mpi://WORLD";
inline constexpr std::string_view kSelfSet = "mpi://SELF";
inline constexpr std::array kProcessSets{kWorldSet, kSelfSet};

// Null if there is none of that name.
mpi::SharedGroup find_process_set(std::string_view name);

}  // namespace emu::shim
