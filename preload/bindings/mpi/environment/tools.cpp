// The tool interface, MPI_T, with no variables, events or categories, which the standard allows.
// Its errors are returned, and never reach a handler. Its handles are pointers in every ABI.
#include <algorithm>
#include <set>

#include "preload/bindings/mpi/handles.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

struct Tools {
  int initializations = 0;
  std::uintptr_t sessions_made = 0;
  std::set<const void*> sessions;
};

PerRank<Tools> tools;

int answer(int code) { return tools->initializations > 0 ? code : program_abi().tools.not_initialized; }
int no_index() { return answer(program_abi().tools.invalid_index); }
int no_name() { return answer(program_abi().tools.invalid_name); }
int no_handle() { return answer(program_abi().tools.invalid_handle); }

int zero(int* result) {
  if (result) *result = 0;
  return answer(result ? kSuccess : program_abi().tools.invalid);
}

int in_session(const void* session, int code) {
  return answer(tools->sessions.contains(session) ? code : program_abi().tools.invalid_session);
}

int no_handle_in(const void* session) { return in_session(session, program_abi().tools.invalid_handle); }

int on_all_or_one(const void* session, const void* handle) {
  return in_session(
      session, handle == program_abi().tools.all_handles ? kSuccess : program_abi().tools.invalid_handle);
}

int T_init_thread(int wanted, int* provided) {
  ++tools->initializations;
  if (provided) *provided = std::min(wanted, kThreadMultiple);
  return kSuccess;
}

int T_finalize() {
  if (tools->initializations == 0) return program_abi().tools.not_initialized;
  --tools->initializations;
  return kSuccess;
}

int T_category_changed(int* stamp) { return zero(stamp); }
int T_category_get_num(int* count) { return zero(count); }
int T_category_get_categories(int, int, int*) { return no_index(); }
int T_category_get_cvars(int, int, int*) { return no_index(); }
int T_category_get_pvars(int, int, int*) { return no_index(); }
int T_category_get_events(int, int, int*) { return no_index(); }
int T_category_get_num_events(int, int*) { return no_index(); }
int T_category_get_index(const char*, int*) { return no_name(); }
int T_category_get_info(int, auto...) { return no_index(); }

int T_enum_get_info(const void*, auto...) { return no_handle(); }
int T_enum_get_item(const void*, auto...) { return no_handle(); }

int T_cvar_get_num(int* count) { return zero(count); }
int T_cvar_get_index(const char*, int*) { return no_name(); }
int T_cvar_get_info(int, auto...) { return no_index(); }
int T_cvar_handle_alloc(int, auto...) { return no_index(); }
int T_cvar_handle_free(const void*) { return no_handle(); }
int T_cvar_read(const void*, void*) { return no_handle(); }
int T_cvar_write(const void*, const void*) { return no_handle(); }

int T_source_get_num(int* count) { return zero(count); }
int T_source_get_info(int, auto...) { return no_index(); }
int T_source_get_timestamp(int, auto...) { return no_index(); }

int T_event_get_num(int* count) { return zero(count); }
int T_event_get_index(const char*, int*) { return no_name(); }
int T_event_get_info(int, auto...) { return no_index(); }
int T_event_handle_alloc(int, auto...) { return no_index(); }
// Also for every other call that needs the registration or an instance of an event.
int T_event_handle_free(const void*, auto...) { return no_handle(); }

int T_pvar_get_num(int* count) { return zero(count); }
int T_pvar_get_index(const char*, int, int*) { return no_name(); }
int T_pvar_get_info(int, auto...) { return no_index(); }
int T_pvar_handle_alloc(const void* session, auto...) {
  return in_session(session, program_abi().tools.invalid_index);
}
int T_pvar_handle_free(const void* session, const void*) { return no_handle_in(session); }
int T_pvar_read(const void* session, auto...) { return no_handle_in(session); }
int T_pvar_readreset(const void* session, auto...) { return no_handle_in(session); }
int T_pvar_write(const void* session, auto...) { return no_handle_in(session); }
int T_pvar_start(const void* session, const void* handle) { return on_all_or_one(session, handle); }
int T_pvar_stop(const void* session, const void* handle) { return on_all_or_one(session, handle); }
int T_pvar_reset(const void* session, const void* handle) { return on_all_or_one(session, handle); }

template <typename Session>
int T_pvar_session_create(Session* session) {
  if (!session || tools->initializations == 0) return answer(program_abi().tools.invalid);
  *session = reinterpret_cast<Session>(++tools->sessions_made);
  tools->sessions.insert(*session);
  return kSuccess;
}

int T_pvar_session_free(auto* session) {
  const int code = session ? in_session(*session, kSuccess) : answer(program_abi().tools.invalid);
  if (session && code == kSuccess) tools->sessions.erase(std::exchange(*session, nullptr));
  return code;
}

}  // namespace
}  // namespace emu::shim
