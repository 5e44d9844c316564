// Starting, ending, and asking about the machine.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>

#include "libemu/mpi/coll/agenda.h"
#include "preload/bindings/mpi/dynamic/connections.h"
#include "preload/bindings/mpi/environment/on_thread.h"
#include "preload/bindings/mpi/environment/usage.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/attributes.h"
#include "preload/bindings/mpi/objects/error_handlers.h"
#include "preload/bindings/mpi/objects/info.h"
#include "preload/bindings/mpi/objects/session_records.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"
#include "preload/core/ranks.h"
#include "preload/core/regions.h"
#include "preload/image/stacks/backtrace.h"
#include "preload/image/stacks/call_stack.h"
#include "preload/libc/memory/allocation.h"
#include "preload/libc/threads/adoption.h"
#include "preload/libc/threads/parking.h"
#include "preload/libc/time/rank_time.h"

namespace emu::shim {
namespace {

static_assert(kThreadSingle == 0, "a rank that does not ask has the level that PerRank starts it with");
PerRank<int> thread_level;
PerRank<pthread_t> initializing_thread;  // if that is not the one that runs main()

std::string abort_message(int code) {
  std::string frames = describe_backtrace(current_call_stack()).text;
  if (frames.ends_with('\n')) frames.pop_back();
  return format("rank {} calls MPI_Abort with code {}.{}{}", current_rank(), code, frames.empty() ? "" : "\n",
                frames);
}

// MPIEXEC_TIMEOUT, in simulated seconds.
class TimeLimit {
 public:
  void start() {
    if (std::exchange(started_, true)) return;
    const char* text = std::getenv("MPIEXEC_TIMEOUT");
    const long seconds = text ? std::strtol(text, nullptr, 10) : 0;
    if (seconds <= 0) return;
    end_ = std::max(static_cast<Seconds>(seconds), job().engine.now());
    event_.fire = expire;
    job().engine.schedule(event_, end_);
  }

  // A rank that has run ahead of the world must not finish unnoticed.
  void check() const {
    if (job().clock() > end_) job().engine.catch_up();
  }

 private:
  // With nothing else to happen, the run has finished or is about to be reported as a deadlock.
  static void expire(Event&) {
    if (all_ranks_ended() || job().engine.pending_events() == 0) return;
    abort_run(kStatusFailure, format("the run has reached MPIEXEC_TIMEOUT, {} simulated seconds.\n"
                                     "Raise or unset that variable to let it go on.",
                                     job().engine.now()));
  }

  bool started_ = false;
  Seconds end_ = kInfinity;
  Event event_;
};

// Programs count on MPI_Finalize to wait for their whole world. It sends no message: all leave when the last
// has come. A rank that has ended without it counts as having come.
struct LastMeeting {
  int awaited = -1;
  Seconds latest = 0;
};

TimeLimit time_limit;
auto& last_meetings = *new std::map<const mpi::Comm*, LastMeeting>;  // by the world of a rank 0

std::span<mpi::Process> own_world() {
  const mpi::Comm& world = *current_process().world;
  return job().processes().subspan(world.world_rank - world.rank, world.size);
}

LastMeeting& own_last_meeting() { return last_meetings[own_world().front().world.get()]; }

void come_to_last_meeting() {
  if (current_process().world_stage == mpi::Stage::Finalized) return;
  LastMeeting& last_meeting = own_last_meeting();
  if (last_meeting.awaited < 0) return;
  last_meeting.latest = std::max(last_meeting.latest, job().clock());
  if (job().causes) job().causes->leaves_mark(&last_meeting, current_actor());
  if (--last_meeting.awaited > 0) return;
  for (mpi::Process& process : own_world())
    if (!process.main.finished) mpi::wake_with_siblings(process.main);
}

void open_last_meeting(LastMeeting& last_meeting) {
  last_meeting.awaited = 0;
  for (const mpi::Process& process : own_world()) last_meeting.awaited += !process.main.finished;
  if (static bool hooked = false; !std::exchange(hooked, true)) at_rank_end(come_to_last_meeting);
}

void Init(int*, char***) {
  mpi::Stage& stage = current_process().world_stage;
  if (stage != mpi::Stage::Starting) raise(ErrorClass::Other, "MPI may be initialized only once");
  stage = mpi::Stage::Initialized;
  if (on_adopted_thread()) *initializing_thread = pthread_self();
  begin_using_mpi();
  meet_parents();
}

void Init_thread(int* count, char*** arguments, int required_level, int* provided) {
  Init(count, arguments);
  ask_for_thread_level(required_level);
  if (provided) *provided = *thread_level;
}

void Query_thread(int* provided) { required(provided) = *thread_level; }

void Is_thread_main(int* flag) {
  const pthread_t* first = initializing_thread.find(current_rank());
  required(flag) = first ? *first == pthread_self() : !on_rank_thread() && !on_adopted_thread();
}

void Initialized(int* flag) { required(flag) = current_process().world_stage != mpi::Stage::Starting; }

void Finalize() {
  if (current_process().world_stage != mpi::Stage::Initialized)
    raise(ErrorClass::Other, "MPI_Init is not in force.\nEnd a session with MPI_Session_finalize");
  mpi::Actor& actor = current_actor();
  const mpi::Call* finalize = actor.last_call;
  delete_attributes_at_finalize();
  actor.last_call = finalize;  // their callbacks may have made calls
  time_limit.check();
  LastMeeting& last_meeting = own_last_meeting();
  if (last_meeting.awaited < 0) open_last_meeting(last_meeting);
  come_to_last_meeting();
  current_process().world_stage = mpi::Stage::Finalized;
  end_using_mpi();
  while (last_meeting.awaited > 0) job().engine.suspend();
  actor.clock = std::max(actor.clock, last_meeting.latest);
  if (job().causes) job().causes->reads_mark(&last_meeting);
}

void Finalized(int* flag) { required(flag) = current_process().world_stage == mpi::Stage::Finalized; }

void Abort(CommHandle, int code) {
  // Whatever the others do before this moment, such as saying what is wrong, still happens.
  job().engine.catch_up();
  abort_run(code & 0xff, abort_message(code));
}

double Wtime() { return job().read_clock(); }

double Wtick() { return 1e-9; }

void Get_processor_name(char* name, int* length) {
  required(length) =
      write_text(platform().host_name(current_process().host), name, program_abi().limits.processor_name);
}

// A rank's host is all that MPI_Comm_split_type can tell apart.
void Get_hw_resource_info(InfoHandle* result) {
  Info info;
  info.set("hwloc://Machine", "true");
  required(result) = to_handle(std::move(info));
}

// The header's, since programs check that the two agree.
void Get_version(int* version, int* subversion) {
  required(version) = program_abi().version;
  required(subversion) = program_abi().subversion;
}

void Get_library_version(char* text, int* length) {
  required(length) =
      write_text(format("emurun " EMURUN_VERSION ", with the ABI of {}", program_abi().library), text,
                 program_abi().limits.library_version);
}

void Alloc_mem(Bytes size, InfoHandle info, void* result) {
  if (size < 0) raise(ErrorClass::Argument, "the size {} is negative", size);
  const std::string* hint = info_of(info).find("mpi_minimum_memory_alignment");
  const std::size_t wanted = hint ? std::strtoul(hint->c_str(), nullptr, 10) : 0;
  void*& memory = required(static_cast<void**>(result));
  memory = allocate_for_program(
      size, std::max(std::has_single_bit(wanted) ? wanted : 0, alignof(std::max_align_t)));
  if (!memory) raise(ErrorClass::NoMemory, "{} bytes cannot be allocated", size);
}

void Free_mem(void* memory) { std::free(memory); }

// The levels are a switch, and do not nest. IPM ends its regions with -1; the standard's 2 only flushes.
void Pcontrol(int level) {
  if (level < -1 || level > 1 || !in_application() || on_adopted_thread()) return;
  const EmulatorScope scope;
  if (level == 1)
    enter_region(kProfiledRegion);
  else
    leave_region(kProfiledRegion);
}

}  // namespace

void begin_using_mpi() {
  current_process().stage = mpi::Stage::Initialized;
  time_limit.start();
  mpi::on_disagreement = report_disagreement;
}

void end_using_mpi() {
  if (current_process().world_stage == mpi::Stage::Initialized || has_open_session()) return;
  time_limit.check();
  current_process().stage = mpi::Stage::Finalized;
}

// The rank keeps the highest level that it has been given.
int ask_for_thread_level(int wanted) {
  const int provided = std::min(wanted, kThreadMultiple);
  if (provided >= kThreadSerialized) expect_calls_from_threads();
  *thread_level = std::max(*thread_level, provided);
  return provided;
}

void on_thread::Initialized(int* flag) { shim::Initialized(flag); }
void on_thread::Finalized(int* flag) { shim::Finalized(flag); }
void on_thread::Query_thread(int* provided) { shim::Query_thread(provided); }
void on_thread::Is_thread_main(int* flag) { shim::Is_thread_main(flag); }
void on_thread::Get_processor_name(char* name, int* length) { shim::Get_processor_name(name, length); }
void on_thread::Abort(CommHandle comm, int code) {
  become_actor();
  const EmulatorScope scope;
  shim::Abort(comm, code);
  __builtin_unreachable();
}
double on_thread::Wtime() { return to_seconds(read_clock(CLOCK_MONOTONIC)); }

// MPI_COMM_SELF is made on its first use, which is for the main thread to do.
void on_thread::Comm_rank(CommHandle comm, int* rank) {
  required(rank) = comm == kCommSelf ? 0 : comm_of(comm).rank;
}

void on_thread::Comm_size(CommHandle comm, int* size) {
  required(size) = comm == kCommSelf ? 1 : comm_of(comm).size;
}

}  // namespace emu::shim
