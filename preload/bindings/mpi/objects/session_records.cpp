#include "preload/bindings/mpi/objects/session_records.h"

#include <algorithm>

#include "preload/bindings/mpi/objects/handle_table.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

struct Sessions {
  HandleTable<SessionRecord, HandleKind::Session> table;
  int open = 0;
};

PerRank<Sessions> sessions;

}  // namespace

SessionHandle add_session(SessionRecord record) {
  ++sessions->open;
  return sessions->table.add(record);
}

void remove_session(SessionHandle handle) {
  --sessions->open;
  sessions->table.remove(handle);
}

const SessionRecord& session_of(SessionHandle handle) {
  if (const SessionRecord* record = sessions->table.find(handle)) return *record;
  raise_bad_handle(HandleKind::Session, handle);
}

SessionHandle checked_session(SessionHandle handle) {
  session_of(handle);
  return handle;
}

bool has_open_session() {
  const Sessions* own = sessions.find(current_rank());
  return own && own->open > 0;
}

mpi::SharedGroup find_process_set(std::string_view name) {
  // MPICH ignores the case. Not toupper(), which follows the rank's locale.
  const auto in_upper_case = [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; };
  const auto is = [&](std::string_view known) {
    return std::ranges::equal(name, known, {}, in_upper_case, in_upper_case);
  };
  if (is(kWorldSet)) return current_process().world->local->group;
  return is(kSelfSet) ? mpi::Group::range(current_rank(), 1) : nullptr;
}

}  // namespace emu::shim
