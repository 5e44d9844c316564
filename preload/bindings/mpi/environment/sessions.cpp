// Sessions, through which a rank uses MPI without MPI_Init, or beside it.
#include <algorithm>
#include <array>
#include <string>

#include "preload/bindings/mpi/comm/groups.h"
#include "preload/bindings/mpi/environment/usage.h"
#include "preload/bindings/mpi/objects/error_handlers.h"
#include "preload/bindings/mpi/objects/info.h"
#include "preload/bindings/mpi/objects/session_records.h"
#include "preload/bindings/mpi/p2p/buffered.h"

namespace emu::shim {
namespace {

// By the levels' neutral values.
constexpr std::array<std::string_view, 4> kThreadLevelNames{"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED",
                                                            "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"};

// As in MPICH, a session that does not say gets the highest.
int thread_level_in(const Info& info) {
  const std::string* name = info.find("thread_level");
  const auto* level = name ? std::ranges::find(kThreadLevelNames, *name) : &kThreadLevelNames.back();
  if (level == kThreadLevelNames.end())
    raise(ErrorClass::Argument, "\"{}\" is not a thread_level.\nGive a name such as MPI_THREAD_FUNNELED",
          *name);
  return static_cast<int>(level - kThreadLevelNames.begin());
}

mpi::SharedGroup process_set_of(SessionHandle session, const char* name) {
  session_of(session);
  if (mpi::SharedGroup group = find_process_set(&required(name))) return group;
  raise(ErrorClass::Argument, "there is no process set \"{}\".\nUse {} or {}", name, kWorldSet, kSelfSet);
}

int Session_init(InfoHandle info, ErrhandlerHandle handler, SessionHandle* result) {
  return construct_with_handler(HandleKind::Session, handler, result, [&] {
    const int wanted = thread_level_in(info_of(info));
    begin_using_mpi();
    return add_session({ask_for_thread_level(wanted)});
  });
}

// It sends nothing, and does not wait for the other ranks.
void Session_finalize(SessionHandle* handle) {
  forget_buffer(checked_session(required(handle)));
  forget_error_handler(*handle);
  remove_session(std::exchange(*handle, kSessionNull));
  end_using_mpi();
}

void Session_get_info(SessionHandle handle, InfoHandle* result) {
  Info info;
  info.set("thread_level", kThreadLevelNames[session_of(handle).thread_level]);
  required(result) = to_handle(std::move(info));
}

void Session_get_num_psets(SessionHandle handle, InfoHandle info, int* count) {
  session_of(handle);
  info_of(info);
  required(count) = kProcessSets.size();
}

void Session_get_nth_pset(SessionHandle handle, InfoHandle info, int n, int* room, char* name) {
  session_of(handle);
  info_of(info);
  if (n < 0 || n >= std::ssize(kProcessSets))
    raise(ErrorClass::Argument, "there is no process set number {} among {}", n, kProcessSets.size());
  if (required(room) < 0) raise(ErrorClass::Argument, "the length {} is negative", *room);
  if (*room == 0)
    *room = static_cast<int>(kProcessSets[n].size()) + 1;
  else
    write_text(kProcessSets[n], name, *room);
}

void Session_get_pset_info(SessionHandle handle, const char* name, InfoHandle* result) {
  Info info;
  info.set("mpi_size", std::to_string(process_set_of(handle, name)->size()));
  required(result) = to_handle(std::move(info));
}

void Group_from_session_pset(SessionHandle handle, const char* name, GroupHandle* group) {
  required(group) = to_handle(process_set_of(handle, name), handle);
}

}  // namespace
}  // namespace emu::shim
