#include "libemu/mpi/datatype/op.h"

#include <complex>
#include <cstring>
#include <type_traits>
#include <vector>

#include "libemu/mpi/error.h"

namespace emu::mpi {
namespace {

// Works on packed elements, which need not be aligned.
using Kernel = void (*)(const std::byte* operand, std::byte* accumulator, Count count);

template <typename T, auto combine>
void elementwise(const std::byte* operand, std::byte* accumulator, Count count) {
  for (Count i = 0; i < count; ++i) {
    T left;
    T right;
    std::memcpy(&left, operand + i * sizeof(T), sizeof(T));
    std::memcpy(&right, accumulator + i * sizeof(T), sizeof(T));
    right = static_cast<T>(combine(left, right));
    std::memcpy(accumulator + i * sizeof(T), &right, sizeof(T));
  }
}

template <typename Value, typename Index>
struct [[gnu::packed]] Located {
  Value value;
  Index index;
};

constexpr auto kMax = [](auto a, auto b) { return a > b ? a : b; };
constexpr auto kMin = [](auto a, auto b) { return a < b ? a : b; };
constexpr auto kSum = [](auto a, auto b) { return a + b; };
constexpr auto kProduct = [](auto a, auto b) { return a * b; };
constexpr auto kWrappingProduct = [](auto a, auto b) { return std::uint64_t{1} * a * b; };  // not as ints
constexpr auto kAnd = [](auto a, auto b) { return a != 0 && b != 0; };
constexpr auto kOr = [](auto a, auto b) { return a != 0 || b != 0; };
constexpr auto kXor = [](auto a, auto b) { return (a != 0) != (b != 0); };
constexpr auto kBitAnd = [](auto a, auto b) { return a & b; };
constexpr auto kBitOr = [](auto a, auto b) { return a | b; };
constexpr auto kBitXor = [](auto a, auto b) { return a ^ b; };
constexpr auto kMinAt = [](auto a, auto b) {
  return a.value < b.value || (a.value == b.value && a.index < b.index) ? a : b;
};
constexpr auto kMaxAt = [](auto a, auto b) {
  return a.value > b.value || (a.value == b.value && a.index < b.index) ? a : b;
};

template <typename T>
Kernel logical_kernel(Builtin op) {
  if (op == Builtin::LogicalAnd) return elementwise<T, kAnd>;
  if (op == Builtin::LogicalOr) return elementwise<T, kOr>;
  return op == Builtin::LogicalXor ? elementwise<T, kXor> : nullptr;
}

template <typename T>
Kernel bitwise_kernel(Builtin op) {
  if (op == Builtin::BitwiseAnd) return elementwise<T, kBitAnd>;
  if (op == Builtin::BitwiseOr) return elementwise<T, kBitOr>;
  return op == Builtin::BitwiseXor ? elementwise<T, kBitXor> : nullptr;
}

template <typename T>
Kernel complex_kernel(Builtin op) {
  if (op == Builtin::Sum) return elementwise<T, kSum>;
  return op == Builtin::Product ? elementwise<T, kProduct> : nullptr;
}

template <typename T>
Kernel real_kernel(Builtin op) {
  if (op == Builtin::Max) return elementwise<T, kMax>;
  if (op == Builtin::Min) return elementwise<T, kMin>;
  const Kernel arithmetic = complex_kernel<T>(op);
  // The standard has no logical operations on reals, but programs rely on libraries that allow them.
  return arithmetic ? arithmetic : logical_kernel<T>(op);
}

// `Unsigned` has the same bits, with overflow defined.
template <typename T, typename Unsigned = std::make_unsigned_t<T>>
Kernel integer_kernel(Builtin op) {
  if (op == Builtin::Max) return elementwise<T, kMax>;
  if (op == Builtin::Min) return elementwise<T, kMin>;
  if (op == Builtin::Sum) return elementwise<Unsigned, kSum>;
  if (op == Builtin::Product) return elementwise<Unsigned, kWrappingProduct>;
  const Kernel logical = logical_kernel<Unsigned>(op);
  return logical ? logical : bitwise_kernel<Unsigned>(op);
}

template <typename Value, typename Index = int>
Kernel location_kernel(Builtin op) {
  if (op == Builtin::MinLocation) return elementwise<Located<Value, Index>, kMinAt>;
  return op == Builtin::MaxLocation ? elementwise<Located<Value, Index>, kMaxAt> : nullptr;
}

Kernel kernel_for(Builtin op, Scalar scalar) {
  switch (scalar) {
    case Scalar::None: return nullptr;
    case Scalar::Byte: return bitwise_kernel<std::uint8_t>(op);
    case Scalar::Bool: return logical_kernel<std::uint8_t>(op);
    case Scalar::Logical16: return logical_kernel<std::uint16_t>(op);
    case Scalar::Logical32: return logical_kernel<std::uint32_t>(op);
    case Scalar::Logical64: return logical_kernel<std::uint64_t>(op);
    case Scalar::Logical128: return logical_kernel<__uint128_t>(op);
    case Scalar::Int8: return integer_kernel<std::int8_t>(op);
    case Scalar::Int16: return integer_kernel<std::int16_t>(op);
    case Scalar::Int32: return integer_kernel<std::int32_t>(op);
    case Scalar::Int64: return integer_kernel<std::int64_t>(op);
    case Scalar::UInt8: return integer_kernel<std::uint8_t>(op);
    case Scalar::UInt16: return integer_kernel<std::uint16_t>(op);
    case Scalar::UInt32: return integer_kernel<std::uint32_t>(op);
    case Scalar::UInt64: return integer_kernel<std::uint64_t>(op);
    case Scalar::Int128: return integer_kernel<__int128_t, __uint128_t>(op);
#ifdef __FLT16_MAX__
    case Scalar::Half: return real_kernel<_Float16>(op);
    case Scalar::HalfComplex: return complex_kernel<std::complex<_Float16>>(op);
#else
    case Scalar::Half:
    case Scalar::HalfComplex: return nullptr;
#endif
    case Scalar::Float: return real_kernel<float>(op);
    case Scalar::Double: return real_kernel<double>(op);
    case Scalar::LongDouble: return real_kernel<long double>(op);
    case Scalar::Quad: return real_kernel<__float128>(op);
    case Scalar::FloatComplex: return complex_kernel<std::complex<float>>(op);
    case Scalar::DoubleComplex: return complex_kernel<std::complex<double>>(op);
    case Scalar::LongDoubleComplex: return complex_kernel<std::complex<long double>>(op);
    case Scalar::QuadComplex: return complex_kernel<std::complex<__float128>>(op);
    case Scalar::FloatInt: return location_kernel<float>(op);
    case Scalar::DoubleInt: return location_kernel<double>(op);
    case Scalar::LongInt: return location_kernel<long>(op);
    case Scalar::ShortInt: return location_kernel<short>(op);
    case Scalar::IntInt: return location_kernel<int>(op);
    case Scalar::LongDoubleInt: return location_kernel<long double>(op);
    case Scalar::FloatFloat: return location_kernel<float, float>(op);
    case Scalar::DoubleDouble: return location_kernel<double, double>(op);
  }
  return nullptr;
}

// Null unless the whole buffer is one private piece.
std::byte* plain_bytes(AddressSpaces& spaces, const Buffer& buffer, Access access) {
  const Piece piece = Cursor(buffer).peek(spaces, buffer.size(), access);
  return static_cast<Bytes>(piece.size) == buffer.size() ? piece.data : nullptr;
}

class BuiltinOp final : public Op {
 public:
  BuiltinOp(Builtin which) : which_(which) {}

  bool commutative() const override { return !moves_only(); }
  bool predefined() const override { return true; }

  void check(const Datatype& type) const override {
    if (!moves_only() && type.size != 0 && !(type.uniform && kernel_for(which_, type.uniform->scalar)))
      raise(ErrorClass::Op, "this predefined operation is not defined on this datatype");
  }

  void apply(AddressSpaces& spaces, const Buffer& operand, const Buffer& accumulator) const override {
    const Bytes size = accumulator.size();
    if (which_ == Builtin::Replace) copy(spaces, accumulator, operand, size);
    if (moves_only() || operand.hollow || accumulator.hollow || size == 0) return;

    const Datatype& element = *accumulator.type->uniform;
    const Kernel kernel = kernel_for(which_, element.scalar);
    const std::byte* left = plain_bytes(spaces, operand, Access::Read);
    std::byte* right = plain_bytes(spaces, accumulator, Access::Write);
    if (left && right) return kernel(left, right, size / element.size);

    // Scattered or partly folded: go through packed copies, a bounded part at a time.
    const Bytes part = std::min<Bytes>(size, 4096 * element.size);
    std::vector<std::byte> packed(2 * part);
    const Buffer packed_left = raw_buffer(packed.data(), part);
    const Buffer packed_right = raw_buffer(packed.data() + part, part);
    for (Bytes done = 0; done < size; done += part) {
      const Bytes length = std::min(part, size - done);
      copy(spaces, packed_left, operand, length, 0, done);
      copy(spaces, packed_right, accumulator, length, 0, done);
      kernel(packed_left.base, packed_right.base, length / element.size);
      copy(spaces, accumulator, packed_right, length, done);
    }
  }

 private:
  bool moves_only() const { return which_ == Builtin::Replace || which_ == Builtin::Nothing; }

  Builtin which_;
};

}  // namespace

const Op& builtin_op(Builtin which) {
  using enum Builtin;
  static const BuiltinOp ops[] = {Max,         Min,         Sum,       Product,    LogicalAnd,
                                  BitwiseAnd,  LogicalOr,   BitwiseOr, LogicalXor, BitwiseXor,
                                  MinLocation, MaxLocation, Replace,   Nothing};
  return ops[static_cast<int>(which)];
}

}  // namespace emu::mpi
