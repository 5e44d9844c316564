// Reduction operations, the program's own among them.
#include "preload/bindings/mpi/coll/ops.h"

#include "libemu/base/pool.h"
#include "libemu/mpi/datatype/own_work.h"
#include "preload/bindings/mpi/handles.h"

namespace emu::shim {
namespace {

class UserOp final : public mpi::Op {
 public:
  UserOp(const Reducer& reducer, bool commutes) : reducer(reducer), commutes_(commutes) {}

  bool commutative() const override { return commutes_; }
  bool is_timed() const override { return detail::measuring; }
  void check(const mpi::Datatype& /*type*/) const override {}

  void apply(AddressSpaces& /*spaces*/, const mpi::Buffer& operand,
             const mpi::Buffer& accumulator) const override {
    if (operand.hollow || accumulator.hollow) return;
    mpi::Datatype* type = accumulator.type;
    const TypeHandle handle =
        type->predefined ? to_handle(type) : make_handle(HandleKind::Datatype, type->pool_index);
    const Count most = reducer.takes_large_counts ? accumulator.count : INT32_MAX;
    for (Count done = 0; done < accumulator.count; done += most) {
      const Count count = std::min(most, accumulator.count - done);
      void* from = operand.slice(done, count).base;
      void* into = accumulator.slice(done, count).base;
      const ApplicationScope scope;
      reducer(from, into, count, handle);
    }
  }

  Reducer reducer;

 private:
  bool commutes_;
};

struct OpSlot {
  std::shared_ptr<UserOp> op;  // null once freed
  int owner = 0;
  std::uint32_t pool_index = 0;
};

Pool<OpSlot>& slots() {
  static auto& pool = *new Pool<OpSlot>;
  return pool;
}

OpSlot& slot_of(OpHandle handle) {
  OpSlot* slot = slots().find(index_in(handle, HandleKind::Op));
  const int owner = slot && slot->op ? slot->owner : mpi::kNobody;
  if (!slot || owner != current_rank()) raise_bad_handle(HandleKind::Op, handle, owner);
  return *slot;
}

static_assert(kOpNothing - kOpMax == static_cast<int>(mpi::Builtin::Nothing));
bool is_predefined(OpHandle handle) { return handle >= kOpMax && handle <= kOpNothing; }

std::shared_ptr<const mpi::Op> unowned(const mpi::Op& op) { return {std::shared_ptr<void>(), &op}; }

void Op_free(OpHandle* handle) {
  if (is_predefined(required(handle))) raise(ErrorClass::Op, "a predefined operation cannot be freed");
  OpSlot& slot = slot_of(*handle);
  // A collective that is still under way needs the state, which is then left to the end of the run.
  if (slot.op.use_count() == 1) slot.op->reducer.destroy_closure();
  slot.op = nullptr;
  slots().release(slot);
  *handle = kOpNull;
}

// MPICH says yes for all the predefined ones, MPI_REPLACE included.
void Op_commutative(OpHandle handle, int* commutes) {
  required(commutes) = is_predefined(handle) || op_of(handle)->commutative();
}

void Reduce_local(const void* operand, void* accumulator, Count count, TypeHandle type, OpHandle op) {
  const auto reduction = reduction_of(op, type);
  if (count > 0 &&
      (operand == in_place() || accumulator == in_place() || (operand && operand == accumulator)))
    raise(ErrorClass::Buffer, "a local reduction needs two separate buffers");
  mpi::apply_at_cost(job(), *reduction, buffer_of(operand, count, type), buffer_of(accumulator, count, type));
}

}  // namespace

void Op_create(const Reducer& reducer, int commutes, OpHandle* handle) {
  OpHandle& result = required(handle);
  if (!reducer) raise(ErrorClass::Argument, "the function is a null pointer");
  OpSlot& slot = slots().acquire();
  slot.op = std::make_shared<UserOp>(reducer, commutes != 0);
  slot.owner = current_rank();
  result = make_handle(HandleKind::Op, slot.pool_index);
}

Reducer& reducer_of(OpHandle handle) { return slot_of(handle).op->reducer; }

std::shared_ptr<const mpi::Op> op_of(OpHandle handle) {
  if (is_predefined(handle)) return unowned(mpi::builtin_op(static_cast<mpi::Builtin>(handle - kOpMax)));
  return slot_of(handle).op;
}

std::shared_ptr<const mpi::Op> reduction_of(OpHandle handle, TypeHandle type) {
  if (handle == kOpReplace || handle == kOpNothing)
    raise(ErrorClass::Op, "MPI_REPLACE and MPI_NO_OP are only for one-sided communication");
  auto op = op_of(handle);
  op->check(type_of(type));
  return op;
}

}  // namespace emu::shim
