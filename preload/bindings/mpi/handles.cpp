#include "preload/bindings/mpi/handles.h"

#include <complex>
#include <vector>

#include "preload/core/sides.h"

namespace emu::shim {
namespace {

using mpi::Datatype;
using mpi::Scalar;

class PredefinedTypes {
 public:
  PredefinedTypes() {
    add<char>(Scalar::Int8,
              {types::kChar, types::kSignedChar, types::kInt8, types::kInteger1, types::kCharacter});
    add<char>(Scalar::UInt8, {types::kUnsignedChar, types::kUint8});
    add<char>(Scalar::Byte, {types::kByte});
    add<char>(Scalar::None, {types::kPacked});
    add<bool>(Scalar::Bool, {types::kCBool, types::kCxxBool, types::kLogical1});
    add<wchar_t>(Scalar::None, {types::kWchar});
    add<short>(Scalar::Int16, {types::kShort, types::kInt16, types::kInteger2});
    add<short>(Scalar::UInt16, {types::kUnsignedShort, types::kUint16});
    add<short>(Scalar::Half, {types::kCFloat16, types::kReal2});
    add<short>(Scalar::Logical16, {types::kLogical2});
    add<int>(Scalar::Int32, {types::kInt, types::kInt32, types::kInteger, types::kInteger4});
    add<int>(Scalar::UInt32, {types::kUnsigned, types::kUint32});
    add<int>(Scalar::Logical32, {types::kLogical, types::kLogical4});
    add<long>(Scalar::Logical64, {types::kLogical8});
    add<__int128_t>(Scalar::Logical128, {types::kLogical16});
    add<__int128_t>(Scalar::Int128, {types::kInteger16});
    add<long>(Scalar::Int64, {types::kLong, types::kLongLongInt, types::kInt64, types::kInteger8,
                              types::kAint, types::kOffset, types::kCount});
    add<long>(Scalar::UInt64, {types::kUnsignedLong, types::kUnsignedLongLong, types::kUint64});
    add<float>(Scalar::Float, {types::kFloat, types::kReal, types::kReal4});
    add<double>(Scalar::Double, {types::kDouble, types::kDoublePrecision, types::kReal8});
    add<long double>(Scalar::LongDouble, {types::kLongDouble});
    add<__float128>(Scalar::Quad, {types::kReal16});
    add<short[2]>(Scalar::HalfComplex, {types::kComplex4});
    add<float[2]>(Scalar::FloatComplex,
                  {types::kCComplex, types::kCxxFloatComplex, types::kComplex, types::kComplex8});
    add<double[2]>(Scalar::DoubleComplex, {types::kCDoubleComplex, types::kCxxDoubleComplex,
                                           types::kDoubleComplex, types::kComplex16});
    add<long double[2]>(Scalar::LongDoubleComplex,
                        {types::kCLongDoubleComplex, types::kCxxLongDoubleComplex});
    add<__float128[2]>(Scalar::QuadComplex, {types::kComplex32});
    add_pair(types::kTwoInt, types::kInt, Scalar::IntInt);
    add_pair(types::kTwoInteger, types::kInteger, Scalar::IntInt, types::kInteger);
    add_pair(types::kTwoReal, types::kReal, Scalar::FloatFloat, types::kReal);
    add_pair(types::kTwoDoublePrecision, types::kDoublePrecision, Scalar::DoubleDouble,
             types::kDoublePrecision);
    // Complex numbers have no order, so these can only be moved.
    add_pair(types::kTwoComplex, types::kComplex, Scalar::None, types::kComplex);
    add_pair(types::kTwoDoubleComplex, types::kDoubleComplex, Scalar::None, types::kDoubleComplex);
    add_pair(types::kFloatInt, types::kFloat, Scalar::FloatInt);
    add_pair(types::kDoubleInt, types::kDouble, Scalar::DoubleInt);
    add_pair(types::kLongInt, types::kLong, Scalar::LongInt);
    add_pair(types::kShortInt, types::kShort, Scalar::ShortInt);
    add_pair(types::kLongDoubleInt, types::kLongDouble, Scalar::LongDoubleInt);
    for (const TypeHandle marker : {types::kLb, types::kUb})
      add(marker, mpi::make_predefined(0, 1, Scalar::None));
    find(types::kLong)->external_size = find(types::kUnsignedLong)->external_size = 4;
    find(types::kWchar)->external_size = 2;
  }

  Datatype* find(TypeHandle handle) const {
    const PredefinedType& entry = predefined_by_slot[PredefinedType::slot_of(handle)];
    return entry.handle == handle ? entry.type : nullptr;
  }

  TypeHandle handle_of(const Datatype& type) const { return by_pool_index_[type.pool_index]; }

 private:
  void add(TypeHandle handle, Datatype& type) {
    predefined_by_slot[PredefinedType::slot_of(handle)] = {handle, &type};
    by_pool_index_.resize(std::max<std::size_t>(by_pool_index_.size(), type.pool_index + 1));
    by_pool_index_[type.pool_index] = handle;
  }

  template <typename Like>
  void add(Scalar scalar, std::initializer_list<TypeHandle> handles) {
    for (const TypeHandle handle : handles)
      add(handle, mpi::make_predefined(sizeof(Like), alignof(Like), scalar));
  }

  void add_pair(TypeHandle handle, TypeHandle value, Scalar scalar, TypeHandle index = types::kInt) {
    add(handle, mpi::make_predefined_pair(*find(value), *find(index), scalar));
  }

  std::vector<TypeHandle> by_pool_index_;
};

[[gnu::noinline]] const PredefinedTypes& make_predefined_types() { return *new PredefinedTypes; }

const PredefinedTypes& predefined_types() {
  static const PredefinedTypes& types = make_predefined_types();
  return types;
}

}  // namespace

mpi::Datatype& predefined_type_of(TypeHandle handle) {
  if (Datatype* type = predefined_types().find(handle)) return *type;
  raise_bad_handle(HandleKind::Datatype, handle);
}

std::vector<int>& datatype_owners = *new std::vector<int>;

bool is_fortran_kind(const Datatype& type) {
  return type.combiner == kCombinerF90Integer || type.combiner == kCombinerF90Real ||
         type.combiner == kCombinerF90Complex;
}

void check_foreign_type(TypeHandle handle, const Datatype& type) {
  if (type.predefined || type.handles == 0) raise_bad_handle(HandleKind::Datatype, handle);
  if (!is_fortran_kind(type))
    raise_bad_handle(HandleKind::Datatype, handle, datatype_owners[type.pool_index]);
}

TypeHandle to_handle(Ref<mpi::Datatype> type) {
  if (type->predefined) return predefined_types().handle_of(*type);
  ++type->handles;
  if (type->pool_index >= datatype_owners.size()) [[unlikely]]
    datatype_owners.resize(type->pool_index + 1, mpi::kNobody);
  datatype_owners[type->pool_index] = current_rank();
  return make_handle(HandleKind::Datatype, type.leak()->pool_index);
}

mpi::Error error_in(const mpi::Status& status) {
  const auto [sender, size] = mpi::truncation_in(status);
  const std::string alias = sender == status.source ? "" : format(" ({} in its communicator)", status.source);
  return {status.error,
          format("the message from rank {}{} with tag {} has {} bytes, and its receive has room for {}.\n"
                 "Raise the receive's count, or learn the size first with MPI_Probe and MPI_Get_count",
                 sender, alias, status.tag, size, status.size)};
}

}  // namespace emu::shim
