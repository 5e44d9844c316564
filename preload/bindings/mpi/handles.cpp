#include "preload/bindings/mpi/handles.h"

#include <array>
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
    add<char>(Scalar::Int8, {MPI_CHAR, MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INTEGER1, MPI_CHARACTER});
    add<char>(Scalar::UInt8, {MPI_UNSIGNED_CHAR, MPI_UINT8_T});
    add<char>(Scalar::Byte, {MPI_BYTE});
    add<char>(Scalar::None, {MPI_PACKED});
    add<bool>(Scalar::Bool, {MPI_C_BOOL, MPI_CXX_BOOL});
    add<wchar_t>(Scalar::None, {MPI_WCHAR});
    add<short>(Scalar::Int16, {MPI_SHORT, MPI_INT16_T, MPI_INTEGER2});
    add<short>(Scalar::UInt16, {MPI_UNSIGNED_SHORT, MPI_UINT16_T});
    add<short>(Scalar::None, {MPIX_C_FLOAT16});
    add<int>(Scalar::Int32, {MPI_INT, MPI_INT32_T, MPI_INTEGER, MPI_INTEGER4});
    add<int>(Scalar::UInt32, {MPI_UNSIGNED, MPI_UINT32_T});
    add<int>(Scalar::Logical32, {MPI_LOGICAL});
    add<long>(Scalar::Int64,
              {MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_INTEGER8, MPI_AINT, MPI_OFFSET, MPI_COUNT});
    add<long>(Scalar::UInt64, {MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T});
    add<float>(Scalar::Float, {MPI_FLOAT, MPI_REAL, MPI_REAL4});
    add<double>(Scalar::Double, {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8});
    add<long double>(Scalar::LongDouble, {MPI_LONG_DOUBLE});
    add<__float128>(Scalar::Quad, {MPI_REAL16});
    add<float[2]>(Scalar::FloatComplex,
                  {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8});
    add<double[2]>(Scalar::DoubleComplex,
                   {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16});
    add<long double[2]>(Scalar::LongDoubleComplex, {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});
    add<__float128[2]>(Scalar::QuadComplex, {MPI_COMPLEX32});
    add_pair(MPI_2INT, MPI_INT, Scalar::IntInt);
    add_pair(MPI_2INTEGER, MPI_INTEGER, Scalar::IntInt, MPI_INTEGER);
    add_pair(MPI_2REAL, MPI_REAL, Scalar::FloatFloat, MPI_REAL);
    add_pair(MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, Scalar::DoubleDouble, MPI_DOUBLE_PRECISION);
    add_pair(MPI_FLOAT_INT, MPI_FLOAT, Scalar::FloatInt);
    add_pair(MPI_DOUBLE_INT, MPI_DOUBLE, Scalar::DoubleInt);
    add_pair(MPI_LONG_INT, MPI_LONG, Scalar::LongInt);
    add_pair(MPI_SHORT_INT, MPI_SHORT, Scalar::ShortInt);
    add_pair(MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, Scalar::LongDoubleInt);
    for (const MPI_Datatype marker : {MPI_LB, MPI_UB}) add(marker, mpi::make_predefined(0, 1, Scalar::None));
    find(MPI_LONG)->external_size = find(MPI_UNSIGNED_LONG)->external_size = 4;
    find(MPI_WCHAR)->external_size = 2;
  }

  Datatype* find(MPI_Datatype handle) const {
    const Entry& entry = by_slot_[slot_of(handle)];
    return entry.handle == handle ? entry.type : nullptr;
  }

  MPI_Datatype handle_of(const Datatype& type) const { return by_pool_index_[type.pool_index]; }

 private:
  struct Entry {
    MPI_Datatype handle = MPI_DATATYPE_NULL;
    Datatype* type = nullptr;
  };

  // The low byte numbers them; the pairs, whose top bit is set, start again from 0.
  static std::size_t slot_of(MPI_Datatype handle) { return (handle & 0x7f) | (handle < 0 ? 0x80 : 0); }

  void add(MPI_Datatype handle, Datatype& type) {
    by_slot_[slot_of(handle)] = {handle, &type};
    by_pool_index_.resize(std::max<std::size_t>(by_pool_index_.size(), type.pool_index + 1));
    by_pool_index_[type.pool_index] = handle;
  }

  template <typename Like>
  void add(Scalar scalar, std::initializer_list<MPI_Datatype> handles) {
    for (const MPI_Datatype handle : handles)
      add(handle, mpi::make_predefined(sizeof(Like), alignof(Like), scalar));
  }

  void add_pair(MPI_Datatype handle, MPI_Datatype value, Scalar scalar, MPI_Datatype index = MPI_INT) {
    add(handle, mpi::make_predefined_pair(*find(value), *find(index), scalar));
  }

  std::array<Entry, 256> by_slot_;
  std::vector<MPI_Datatype> by_pool_index_;
};

[[gnu::noinline]] const PredefinedTypes& make_predefined_types() { return *new PredefinedTypes; }

const PredefinedTypes& predefined_types() {
  static const PredefinedTypes& types = make_predefined_types();
  return types;
}

}  // namespace

mpi::Datatype& predefined_type_of(MPI_Datatype handle) {
  if (Datatype* type = predefined_types().find(handle)) return *type;
  raise_bad_handle(HandleKind::Datatype, handle);
}

std::vector<int>& datatype_owners = *new std::vector<int>;

bool is_fortran_kind(const Datatype& type) {
  return type.combiner == MPI_COMBINER_F90_INTEGER || type.combiner == MPI_COMBINER_F90_REAL ||
         type.combiner == MPI_COMBINER_F90_COMPLEX;
}

void check_foreign_type(MPI_Datatype handle, const Datatype& type) {
  if (type.predefined || type.handles == 0) raise_bad_handle(HandleKind::Datatype, handle);
  if (!is_fortran_kind(type))
    raise_bad_handle(HandleKind::Datatype, handle, datatype_owners[type.pool_index]);
}

MPI_Datatype to_handle(Ref<mpi::Datatype> type) {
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
