// Reduction operations.
#pragma once

#include "libemu/mpi/datatype/buffer.h"

namespace emu::mpi {

class Op {
 public:
  virtual ~Op() = default;
  virtual bool commutative() const = 0;
  virtual bool predefined() const { return false; }

  // Whether apply() charges the rank for the time that it takes.
  virtual bool is_timed() const { return false; }

  // Raises an error if the operation is not defined on this type.
  virtual void check(const Datatype& type) const = 0;

  // accumulator = operand (op) accumulator, element by element. Both have the same type and count, and are
  // the running actor's or the emulator's own. Folded bytes are left alone.
  virtual void apply(AddressSpaces& spaces, const Buffer& operand, const Buffer& accumulator) const = 0;
};

enum class Builtin : char {
  Max,
  Min,
  Sum,
  Product,
  LogicalAnd,
  BitwiseAnd,
  LogicalOr,
  BitwiseOr,
  LogicalXor,
  BitwiseXor,
  MinLocation,
  MaxLocation,
  Replace,
  Nothing,
};

const Op& builtin_op(Builtin which);

}  // namespace emu::mpi
