#include "libemu/mpi/datatype/external32.h"

#include <cstring>
#include <vector>

namespace emu::mpi {
namespace {

// A basic type, or half of a complex one.
struct Number {
  Bytes native_size;
  Bytes external_size;
  bool is_signed;
  bool is_long_double;  // which travels as an IEEE quadruple
};

template <typename From, typename To>
void convert_in_place(std::byte* bytes) {
  From from;
  std::memcpy(&from, bytes, sizeof from);
  const auto to = static_cast<To>(from);
  std::memcpy(bytes, &to, sizeof to);
}

bool is_complex(Scalar scalar) {
  return scalar == Scalar::HalfComplex || scalar == Scalar::FloatComplex || scalar == Scalar::DoubleComplex ||
         scalar == Scalar::LongDoubleComplex || scalar == Scalar::QuadComplex;
}

// Calls visit(number) for each number in the signature of an array, in order.
template <typename Visit>
void for_each_number(const Datatype& type, Count count, const Visit& visit) {
  if (type.size == 0) return;
  if (type.uniform && type.uniform != &type) {
    for_each_number(*type.uniform, count * (type.size / type.uniform->size), visit);
  } else if (type.fields.empty()) {
    const int parts = is_complex(type.scalar) ? 2 : 1;
    const Number number{type.size / parts, type.external_size / parts, type.scalar == Scalar::Int64,
                        type.scalar == Scalar::LongDouble || type.scalar == Scalar::LongDoubleComplex};
    for (Count i = 0; i < count * parts; ++i) visit(number);
  } else {
    for (Count i = 0; i < count; ++i)
      for (const Datatype::Field& field : type.fields) for_each_number(*field.type, field.count, visit);
  }
}

}  // namespace

Bytes external_size(const Datatype& type) {
  if (type.size == 0) return 0;
  if (type.uniform && type.uniform != &type)
    return type.size / type.uniform->size * external_size(*type.uniform);
  if (type.fields.empty()) return type.external_size;
  Bytes size = 0;
  for (const Datatype::Field& field : type.fields) size += field.count * external_size(*field.type);
  return size;
}

void pack_external(AddressSpaces& spaces, const Buffer& from, std::byte* to) {
  std::vector<std::byte> native(from.size());
  copy(spaces, raw_buffer(native.data(), from.size()), from, from.size());
  std::byte* next = native.data();
  for_each_number(*from.type, from.count, [&](const Number& number) {
    if (number.is_long_double) convert_in_place<long double, __float128>(next);
    to = std::reverse_copy(next, next + number.external_size, to);
    next += number.native_size;
  });
}

void unpack_external(AddressSpaces& spaces, const std::byte* from, const Buffer& to) {
  if (to.hollow) return;
  std::vector<std::byte> native(to.size());
  std::byte* next = native.data();
  for_each_number(*to.type, to.count, [&](const Number& number) {
    const bool negative = number.is_signed && *from >= std::byte{0x80};
    next = std::reverse_copy(from, from + number.external_size, next);
    if (number.is_long_double) convert_in_place<__float128, long double>(next - number.external_size);
    next = std::fill_n(next, number.native_size - number.external_size,
                       negative ? std::byte{0xff} : std::byte{0});
    from += number.external_size;
  });
  copy(spaces, to, raw_buffer(native.data(), to.size()), to.size());
}

}  // namespace emu::mpi
