// Operations on windows, and their synchronisation.
#include "preload/bindings/mpi/coll/ops.h"
#include "preload/bindings/mpi/comm/groups.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/window_records.h"
#include "preload/bindings/mpi/p2p/requests.h"
#include "preload/bindings/mpi/polls.h"
#include "preload/libc/threads/preemption.h"

namespace emu::shim {
namespace {

using mpi::Buffer;
using mpi::Completion;

// The arguments that name the far side of an operation.
struct Target {
  int rank;
  Bytes displacement;
  Count count;
  TypeHandle type;
  WindowHandle window;
};

mpi::Datatype& committed_type(TypeHandle handle) { return *buffer_of(nullptr, 0, handle).type; }

void check_sizes(const mpi::Operation& operation) {
  const Bytes size = operation.target.size();
  if (operation.result && operation.result->size() < size)
    raise(ErrorClass::Type, "the target's {} bytes do not fit in the origin's {}", size,
          operation.result->size());
  if (operation.operand &&
      (operation.op ? operation.operand->size() != size : operation.operand->size() > size))
    raise(ErrorClass::Type, "the origin's {} bytes do not match the target's {}", operation.operand->size(),
          size);
}

// Fills in the operation's target. Returns false if there is nothing to do.
bool aim(mpi::Operation& operation, const Target& target) {
  const mpi::Window& window = window_of(target.window);
  mpi::Datatype& type = committed_type(target.type);
  checked_count(target.count);
  if (target.rank == mpi::kNobody) return false;
  operation.target = window.locate(target.rank, target.displacement, target.count, type);
  if (operation.operand && operation.operand->size() == 0) operation.operand.reset();
  if (operation.target.size() == 0 && !operation.operand) return false;
  check_sizes(operation);
  if (!operation.operand && !operation.result) return false;
  window.check_epoch(target.rank);
  return true;
}

void start(mpi::Operation operation, const Target& target) {
  if (aim(operation, target)) window_of(target.window).start(operation, nullptr);
}

void start(mpi::Operation operation, const Target& target, RequestHandle* result) {
  RequestHandle& handle = required(result);
  const bool has_work = aim(operation, target);
  mpi::Request& request = mpi::make_request(current_rank());
  handle = to_handle(request, target.window);
  mpi::Window& window = window_of(target.window);
  has_work ? window.start(operation, &request) : mpi::complete(window.comm().job(), request);
}

mpi::Operation writing(const void* origin, Count count, TypeHandle type) {
  return {.target = {}, .operand = buffer_of(origin, count, type)};
}

mpi::Operation reading(void* origin, Count count, TypeHandle type) {
  return {.target = {}, .result = buffer_of(origin, count, type)};
}

mpi::Operation combining(const void* origin, Count count, TypeHandle type, OpHandle op,
                         TypeHandle target_type) {
  if (op < kOpMax || op > kOpReplace)
    raise(ErrorClass::Op, "{:#x} is not a predefined operation that accumulates", static_cast<unsigned>(op));
  mpi::Operation operation = writing(origin, count, type);
  if (op == kOpReplace) return operation;
  operation.op = op_of(op).get();
  if (count > 0) operation.op->check(type_of(target_type));  // MPICH lets mpi4py sum no bytes
  return operation;
}

mpi::Operation fetching(const void* origin, Count count, TypeHandle type, const Buffer& result, OpHandle op,
                        TypeHandle target_type) {
  mpi::Operation operation =
      op == kOpNothing ? mpi::Operation{} : combining(origin, count, type, op, target_type);
  operation.result = result;
  return operation;
}

void Put(const void* origin, Count count, TypeHandle type, int rank, Bytes displacement, Count target_count,
         TypeHandle target_type, WindowHandle window) {
  start(writing(origin, count, type), {rank, displacement, target_count, target_type, window});
}

void Rput(const void* origin, Count count, TypeHandle type, int rank, Bytes displacement, Count target_count,
          TypeHandle target_type, WindowHandle window, RequestHandle* request) {
  start(writing(origin, count, type), {rank, displacement, target_count, target_type, window}, request);
}

void Get(void* origin, Count count, TypeHandle type, int rank, Bytes displacement, Count target_count,
         TypeHandle target_type, WindowHandle window) {
  start(reading(origin, count, type), {rank, displacement, target_count, target_type, window});
}

void Rget(void* origin, Count count, TypeHandle type, int rank, Bytes displacement, Count target_count,
          TypeHandle target_type, WindowHandle window, RequestHandle* request) {
  start(reading(origin, count, type), {rank, displacement, target_count, target_type, window}, request);
}

void Accumulate(const void* origin, Count count, TypeHandle type, int rank, Bytes displacement,
                Count target_count, TypeHandle target_type, OpHandle op, WindowHandle window) {
  start(combining(origin, count, type, op, target_type),
        {rank, displacement, target_count, target_type, window});
}

void Raccumulate(const void* origin, Count count, TypeHandle type, int rank, Bytes displacement,
                 Count target_count, TypeHandle target_type, OpHandle op, WindowHandle window,
                 RequestHandle* request) {
  start(combining(origin, count, type, op, target_type),
        {rank, displacement, target_count, target_type, window}, request);
}

void Get_accumulate(const void* origin, Count count, TypeHandle type, void* result, Count result_count,
                    TypeHandle result_type, int rank, Bytes displacement, Count target_count,
                    TypeHandle target_type, OpHandle op, WindowHandle window) {
  start(fetching(origin, count, type, buffer_of(result, result_count, result_type), op, target_type),
        {rank, displacement, target_count, target_type, window});
}

void Rget_accumulate(const void* origin, Count count, TypeHandle type, void* result, Count result_count,
                     TypeHandle result_type, int rank, Bytes displacement, Count target_count,
                     TypeHandle target_type, OpHandle op, WindowHandle window, RequestHandle* request) {
  start(fetching(origin, count, type, buffer_of(result, result_count, result_type), op, target_type),
        {rank, displacement, target_count, target_type, window}, request);
}

void Fetch_and_op(const void* origin, void* result, TypeHandle type, int rank, Bytes displacement,
                  OpHandle op, WindowHandle window) {
  Get_accumulate(origin, 1, type, result, 1, type, rank, displacement, 1, type, op, window);
}

void Compare_and_swap(const void* origin, const void* expected, void* result, TypeHandle type, int rank,
                      Bytes displacement, WindowHandle window) {
  const mpi::Datatype& element = type_of(type);
  if (!element.predefined || element.scalar < mpi::Scalar::Byte || element.scalar > mpi::Scalar::UInt64)
    raise(ErrorClass::Type, "only integers, logicals and bytes can be compared and swapped");
  start({{}, buffer_of(origin, 1, type), buffer_of(result, 1, type), buffer_of(expected, 1, type)},
        {rank, displacement, 1, type, window});
}

bool asserts(int assertions, int wanted, int allowed) {
  if (assertions & ~allowed)
    raise(ErrorClass::Assert, "the assertion {} does not suit this call", assertions);
  return assertions & wanted;
}

bool is_unchecked(int assertions) { return asserts(assertions, kAssertNoCheck, kAssertNoCheck); }

void Win_fence(int assertions, WindowHandle window) {
  constexpr int kAllowed = kAssertNoStore | kAssertNoPut | kAssertNoPrecede | kAssertNoSucceed;
  window_of(window).fence(!asserts(assertions, kAssertNoSucceed, kAllowed));
}

void Win_post(GroupHandle group, int assertions, WindowHandle window) {
  constexpr int kAllowed = kAssertNoCheck | kAssertNoStore | kAssertNoPut;
  window_of(window).post(*group_of(group), asserts(assertions, kAssertNoCheck, kAllowed));
}

void Win_start(GroupHandle group, int assertions, WindowHandle window) {
  window_of(window).start_access(*group_of(group), is_unchecked(assertions));
}

void Win_complete(WindowHandle window) { window_of(window).complete_access(); }

void Win_wait(WindowHandle window) { window_of(window).wait_for_origins(); }

void Win_test(WindowHandle window, int* flag) {
  required(flag) = window_of(window).test_origins();
  *flag ? job().stir(current_rank()) : after_fruitless_poll();
}

void Win_lock(int type, int rank, int assertions, WindowHandle handle) {
  keep_ranks_in_step();
  mpi::Window& window = window_of(handle);
  if (type != kLockShared && type != kLockExclusive)
    raise(ErrorClass::LockType, "{} is neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE", type);
  const mpi::LockMode mode = type == kLockShared ? mpi::LockMode::Shared : mpi::LockMode::Exclusive;
  if (rank != mpi::kNobody) window.lock(rank, mode, is_unchecked(assertions));
}

void Win_lock_all(int assertions, WindowHandle window) {
  keep_ranks_in_step();
  window_of(window).lock_all(is_unchecked(assertions));
}

// The calls below are those with which a program spins on memory. A plain store, or a write at another rank,
// can end such a loop, and wakes nobody.
template <typename Call>
void poll(WindowHandle window, Call call) {
  call(window_of(window));
  job().after_fruitless_poll(true);
}

void flush(int rank, WindowHandle handle, Completion completion) {
  poll(handle,
       [=](mpi::Window& window) { rank == mpi::kNobody ? window.sync() : window.flush(rank, completion); });
}

void Win_flush(int rank, WindowHandle handle) { flush(rank, handle, Completion::Remote); }

void Win_flush_local(int rank, WindowHandle handle) { flush(rank, handle, Completion::Local); }

void Win_flush_all(WindowHandle handle) {
  poll(handle, [](mpi::Window& window) { window.flush_all(Completion::Remote); });
}

void Win_flush_local_all(WindowHandle handle) {
  poll(handle, [](mpi::Window& window) { window.flush_all(Completion::Local); });
}

void Win_unlock(int rank, WindowHandle handle) {
  poll(handle, [=](mpi::Window& window) { rank == mpi::kNobody ? window.sync() : window.unlock(rank); });
}

void Win_unlock_all(WindowHandle handle) {
  poll(handle, [](mpi::Window& window) { window.unlock_all(); });
}

void Win_sync(WindowHandle handle) {
  poll(handle, [](mpi::Window& window) { window.sync(); });
}

}  // namespace
}  // namespace emu::shim
