// Reduction operations, the program's own among them.
#include "preload/bindings/mpi/coll/ops.h"

#include <array>
#include <variant>

#include "libemu/base/pool.h"
#include "preload/bindings/mpi/binding.h"

namespace emu::shim {
namespace {

// MPICH's C++ library gives one of these, to turn the handle into an MPI::Datatype.
using CxxCaller = void(void* operand, void* accumulator, int count, MPI_Datatype type,
                       MPI_User_function* function);

// From 5.0 on, MPICH's Fortran and C++ libraries pass their users' functions as the state of one of their
// own.
struct Closure {
  void (*function)(void* operand, void* accumulator, MPI_Count count, MPI_Datatype type, void* state);
  void (*destroy)(void* state);
  void* state;
};

class UserOp final : public mpi::Op {
 public:
  using Function = std::variant<MPI_User_function*, MPI_User_function_c*, Closure>;

  UserOp(Function function, bool commutes) : function_(function), commutes_(commutes) {}

  bool commutative() const override { return commutes_; }
  void check(const mpi::Datatype& /*type*/) const override {}

  void apply(AddressSpaces& /*spaces*/, const mpi::Buffer& operand,
             const mpi::Buffer& accumulator) const override {
    if (operand.hollow || accumulator.hollow) return;
    mpi::Datatype* type = accumulator.type;
    const MPI_Datatype handle =
        type->predefined ? to_handle(type) : make_handle(HandleKind::Datatype, type->pool_index);
    const Count most = std::holds_alternative<MPI_User_function*>(function_) ? INT32_MAX : accumulator.count;
    for (Count done = 0; done < accumulator.count; done += most) {
      const Count count = std::min(most, accumulator.count - done);
      call(operand.slice(done, count).base, accumulator.slice(done, count).base, count, handle);
    }
  }

  void call_through(CxxCaller* caller) { cxx_caller_ = caller; }

  void destroy_state() const {
    const auto* closure = std::get_if<Closure>(&function_);
    if (!closure || !closure->destroy) return;
    const ApplicationScope scope;
    closure->destroy(closure->state);
  }

 private:
  void call(void* operand, void* accumulator, MPI_Count count, MPI_Datatype type) const {
    const ApplicationScope scope;
    if (const auto* wide = std::get_if<MPI_User_function_c*>(&function_))
      return (*wide)(operand, accumulator, &count, &type);
    if (const auto* closure = std::get_if<Closure>(&function_))
      return closure->function(operand, accumulator, count, type, closure->state);
    MPI_User_function* function = std::get<MPI_User_function*>(function_);
    auto narrow_count = static_cast<int>(count);
    if (cxx_caller_) return cxx_caller_(operand, accumulator, narrow_count, type, function);
    function(operand, accumulator, &narrow_count, &type);
  }

  Function function_;
  CxxCaller* cxx_caller_ = nullptr;
  bool commutes_;
};

// A predefined operation that is timed like the program's own code.
class MeasuredOp final : public mpi::Op {
 public:
  MeasuredOp(mpi::Builtin which) : op_(mpi::builtin_op(which)) {}

  bool commutative() const override { return op_.commutative(); }
  bool predefined() const override { return true; }
  void check(const mpi::Datatype& type) const override { op_.check(type); }

  void apply(AddressSpaces& spaces, const mpi::Buffer& operand,
             const mpi::Buffer& accumulator) const override {
    if (operand.hollow || accumulator.hollow) return;
    const ApplicationScope scope;
    op_.apply(spaces, operand, accumulator);
  }

 private:
  const mpi::Op& op_;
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

OpSlot& slot_of(MPI_Op handle) {
  OpSlot* slot = slots().find(index_in(handle, HandleKind::Op));
  const int owner = slot && slot->op ? slot->owner : mpi::kNobody;
  if (!slot || owner != current_rank()) raise_bad_handle(HandleKind::Op, handle, owner);
  return *slot;
}

// Builtin lists them in the order of their handles.
static_assert(MPI_NO_OP - MPI_MAX == static_cast<int>(mpi::Builtin::Nothing));
bool is_predefined(MPI_Op handle) { return handle >= MPI_MAX && handle <= MPI_NO_OP; }

std::shared_ptr<const mpi::Op> unowned(const mpi::Op& op) { return {std::shared_ptr<void>(), &op}; }

const mpi::Op& measured_op(MPI_Op handle) {
  using enum mpi::Builtin;
  static const auto& ops =
      *new std::array<MeasuredOp, 12>{Max,       Min,       Sum,        Product,    LogicalAnd,  BitwiseAnd,
                                      LogicalOr, BitwiseOr, LogicalXor, BitwiseXor, MinLocation, MaxLocation};
  return ops[handle - MPI_MAX];
}

void create(UserOp::Function function, bool is_null, int commutes, MPI_Op* handle) {
  MPI_Op& result = required(handle);
  if (is_null) raise(ErrorClass::Argument, "the function is a null pointer");
  OpSlot& slot = slots().acquire();
  slot.op = std::make_shared<UserOp>(function, commutes != 0);
  slot.owner = current_rank();
  result = make_handle(HandleKind::Op, slot.pool_index);
}

template <typename Function>
void Op_create(Function* function, int commutes, MPI_Op* handle) {
  create(function, !function, commutes, handle);
}

void Op_free(MPI_Op* handle) {
  if (is_predefined(required(handle))) raise(ErrorClass::Op, "a predefined operation cannot be freed");
  OpSlot& slot = slot_of(*handle);
  // A collective that is still under way needs the state, which is then left to the end of the run.
  if (slot.op.use_count() == 1) slot.op->destroy_state();
  slot.op = nullptr;
  slots().release(slot);
  *handle = MPI_OP_NULL;
}

// MPICH says yes for all the predefined ones, MPI_REPLACE included.
void Op_commutative(MPI_Op handle, int* commutes) {
  required(commutes) = is_predefined(handle) || op_of(handle)->commutative();
}

void Reduce_local(const void* operand, void* accumulator, Count count, MPI_Datatype type, MPI_Op op) {
  const auto reduction = reduction_of(op, type);
  if (count > 0 &&
      (operand == MPI_IN_PLACE || accumulator == MPI_IN_PLACE || (operand && operand == accumulator)))
    raise(ErrorClass::Buffer, "a local reduction needs two separate buffers");
  reduction->apply(job().spaces, buffer_of(operand, count, type), buffer_of(accumulator, count, type));
}

}  // namespace

std::shared_ptr<const mpi::Op> op_of(MPI_Op handle) {
  if (is_predefined(handle)) return unowned(mpi::builtin_op(static_cast<mpi::Builtin>(handle - MPI_MAX)));
  return slot_of(handle).op;
}

std::shared_ptr<const mpi::Op> reduction_of(MPI_Op handle, MPI_Datatype type) {
  if (handle == MPI_REPLACE || handle == MPI_NO_OP)
    raise(ErrorClass::Op, "MPI_REPLACE and MPI_NO_OP are only for one-sided communication");
  auto op = is_predefined(handle) ? unowned(measured_op(handle)) : op_of(handle);
  op->check(type_of(type));
  return op;
}

EMU_EXPORT int MPIX_Op_create_x(decltype(Closure::function) function, void (*destroy)(void*), int commutes,
                                void* state, MPI_Op* handle) {
  return serve<When::Initialized>("MPI_Op_create", MPI_COMM_WORLD, [&] {
    create(Closure{function, destroy, state}, !function, commutes, handle);
  });
}
EMU_EXPORT decltype(MPIX_Op_create_x) PMPIX_Op_create_x __attribute__((alias("MPIX_Op_create_x")));

EMU_EXPORT void MPII_Op_set_cxx(MPI_Op handle, void (*caller)()) {
  serve<When::Initialized>("MPII_Op_set_cxx", MPI_COMM_WORLD,
                           [&] { slot_of(handle).op->call_through(reinterpret_cast<CxxCaller*>(caller)); });
}

}  // namespace emu::shim

#include "preload/bindings/mpi/ops.exports.inc"
