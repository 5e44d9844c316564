// The tool interface, MPI_T, with no variables and no categories, which the standard allows.
// Its errors are returned, and never reach a handler.
#include <set>

#include "preload/bindings/mpi/binding.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

struct Tools {
  int initializations = 0;
  std::uintptr_t sessions_made = 0;
  std::set<MPI_T_pvar_session> sessions;
};

PerRank<Tools> tools;

int answer(int code) { return tools->initializations > 0 ? code : MPI_T_ERR_NOT_INITIALIZED; }
int no_index() { return answer(MPI_T_ERR_INVALID_INDEX); }
int no_name() { return answer(MPI_T_ERR_INVALID_NAME); }
int no_handle() { return answer(MPI_T_ERR_INVALID_HANDLE); }

int zero(int* result) {
  if (result) *result = 0;
  return answer(result ? MPI_SUCCESS : MPI_T_ERR_INVALID);
}

int in_session(MPI_T_pvar_session session, int code) {
  return answer(tools->sessions.contains(session) ? code : MPI_T_ERR_INVALID_SESSION);
}

int no_handle_in(MPI_T_pvar_session session) { return in_session(session, MPI_T_ERR_INVALID_HANDLE); }

int on_all_or_one(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  return in_session(session, handle == MPI_T_PVAR_ALL_HANDLES ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE);
}

int T_init_thread(int wanted, int* provided) {
  ++tools->initializations;
  if (provided) *provided = std::min(wanted, MPI_THREAD_FUNNELED);
  return MPI_SUCCESS;
}

int T_finalize() {
  if (tools->initializations == 0) return MPI_T_ERR_NOT_INITIALIZED;
  --tools->initializations;
  return MPI_SUCCESS;
}

int T_category_changed(int* stamp) { return zero(stamp); }
int T_category_get_num(int* count) { return zero(count); }
int T_category_get_categories(int, int, int*) { return no_index(); }
int T_category_get_cvars(int, int, int*) { return no_index(); }
int T_category_get_pvars(int, int, int*) { return no_index(); }
int T_category_get_index(const char*, int*) { return no_name(); }
int T_category_get_info(int, auto...) { return no_index(); }

int T_enum_get_info(MPI_T_enum, auto...) { return no_handle(); }
int T_enum_get_item(MPI_T_enum, auto...) { return no_handle(); }

int T_cvar_get_num(int* count) { return zero(count); }
int T_cvar_get_index(const char*, int*) { return no_name(); }
int T_cvar_get_info(int, auto...) { return no_index(); }
int T_cvar_handle_alloc(int, auto...) { return no_index(); }
int T_cvar_handle_free(MPI_T_cvar_handle*) { return no_handle(); }
int T_cvar_read(MPI_T_cvar_handle, void*) { return no_handle(); }
int T_cvar_write(MPI_T_cvar_handle, const void*) { return no_handle(); }

int T_pvar_get_num(int* count) { return zero(count); }
int T_pvar_get_index(const char*, int, int*) { return no_name(); }
int T_pvar_get_info(int, auto...) { return no_index(); }
int T_pvar_handle_alloc(MPI_T_pvar_session session, auto...) {
  return in_session(session, MPI_T_ERR_INVALID_INDEX);
}
int T_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle*) { return no_handle_in(session); }
int T_pvar_read(MPI_T_pvar_session session, auto...) { return no_handle_in(session); }
int T_pvar_readreset(MPI_T_pvar_session session, auto...) { return no_handle_in(session); }
int T_pvar_write(MPI_T_pvar_session session, auto...) { return no_handle_in(session); }
int T_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  return on_all_or_one(session, handle);
}
int T_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  return on_all_or_one(session, handle);
}
int T_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  return on_all_or_one(session, handle);
}

int T_pvar_session_create(MPI_T_pvar_session* session) {
  if (!session || tools->initializations == 0) return answer(MPI_T_ERR_INVALID);
  *session = reinterpret_cast<MPI_T_pvar_session>(++tools->sessions_made);
  tools->sessions.insert(*session);
  return MPI_SUCCESS;
}

int T_pvar_session_free(MPI_T_pvar_session* session) {
  const int code = session ? in_session(*session, MPI_SUCCESS) : answer(MPI_T_ERR_INVALID);
  if (session && code == MPI_SUCCESS) tools->sessions.erase(std::exchange(*session, MPI_T_PVAR_SESSION_NULL));
  return code;
}

}  // namespace
}  // namespace emu::shim

#include "preload/bindings/mpi/tools.exports.inc"
