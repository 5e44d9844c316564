#include "preload/bindings/mpich/abi.h"

#include "preload/bindings/mpich/header.h"

namespace emu::shim {
namespace {

using mpi::ErrorClass;

constexpr auto kErrorClasses = std::to_array<Abi::ClassNumber>({
    {ErrorClass::Access, MPI_ERR_ACCESS},
    {ErrorClass::Amode, MPI_ERR_AMODE},
    {ErrorClass::Argument, MPI_ERR_ARG},
    {ErrorClass::Assert, MPI_ERR_ASSERT},
    {ErrorClass::BadFile, MPI_ERR_BAD_FILE},
    {ErrorClass::Base, MPI_ERR_BASE},
    {ErrorClass::Buffer, MPI_ERR_BUFFER},
    {ErrorClass::Comm, MPI_ERR_COMM},
    {ErrorClass::Conversion, MPI_ERR_CONVERSION},
    {ErrorClass::Count, MPI_ERR_COUNT},
    {ErrorClass::Dims, MPI_ERR_DIMS},
    {ErrorClass::Displacement, MPI_ERR_DISP},
    {ErrorClass::DuplicateDatarep, MPI_ERR_DUP_DATAREP},
    {ErrorClass::File, MPI_ERR_FILE},
    {ErrorClass::FileExists, MPI_ERR_FILE_EXISTS},
    {ErrorClass::FileInUse, MPI_ERR_FILE_IN_USE},
    {ErrorClass::Group, MPI_ERR_GROUP},
    {ErrorClass::InStatus, MPI_ERR_IN_STATUS},
    {ErrorClass::Info, MPI_ERR_INFO},
    {ErrorClass::InfoKey, MPI_ERR_INFO_KEY},
    {ErrorClass::InfoNoKey, MPI_ERR_INFO_NOKEY},
    {ErrorClass::InfoValue, MPI_ERR_INFO_VALUE},
    {ErrorClass::Internal, MPI_ERR_INTERN},
    {ErrorClass::Io, MPI_ERR_IO},
    {ErrorClass::Keyval, MPI_ERR_KEYVAL},
    {ErrorClass::LockType, MPI_ERR_LOCKTYPE},
    {ErrorClass::Name, MPI_ERR_NAME},
    {ErrorClass::NoMemory, MPI_ERR_NO_MEM},
    {ErrorClass::NoSpace, MPI_ERR_NO_SPACE},
    {ErrorClass::NoSuchFile, MPI_ERR_NO_SUCH_FILE},
    {ErrorClass::None, MPI_SUCCESS},
    {ErrorClass::NotSame, MPI_ERR_NOT_SAME},
    {ErrorClass::Op, MPI_ERR_OP},
    {ErrorClass::Other, MPI_ERR_OTHER},
    {ErrorClass::Pending, MPI_ERR_PENDING},
    {ErrorClass::Port, MPI_ERR_PORT},
    {ErrorClass::Quota, MPI_ERR_QUOTA},
    {ErrorClass::Rank, MPI_ERR_RANK},
    {ErrorClass::ReadOnly, MPI_ERR_READ_ONLY},
    {ErrorClass::Request, MPI_ERR_REQUEST},
    {ErrorClass::RmaAttach, MPI_ERR_RMA_ATTACH},
    {ErrorClass::RmaConflict, MPI_ERR_RMA_CONFLICT},
    {ErrorClass::RmaFlavor, MPI_ERR_RMA_FLAVOR},
    {ErrorClass::RmaRange, MPI_ERR_RMA_RANGE},
    {ErrorClass::RmaShared, MPI_ERR_RMA_SHARED},
    {ErrorClass::RmaSync, MPI_ERR_RMA_SYNC},
    {ErrorClass::Root, MPI_ERR_ROOT},
    {ErrorClass::Service, MPI_ERR_SERVICE},
    {ErrorClass::Size, MPI_ERR_SIZE},
    {ErrorClass::Spawn, MPI_ERR_SPAWN},
    {ErrorClass::Tag, MPI_ERR_TAG},
    {ErrorClass::Topology, MPI_ERR_TOPOLOGY},
    {ErrorClass::Truncate, MPI_ERR_TRUNCATE},
    {ErrorClass::Type, MPI_ERR_TYPE},
    {ErrorClass::Unknown, MPI_ERR_UNKNOWN},
    {ErrorClass::UnsupportedDatarep, MPI_ERR_UNSUPPORTED_DATAREP},
    {ErrorClass::UnsupportedOperation, MPI_ERR_UNSUPPORTED_OPERATION},
    {ErrorClass::Win, MPI_ERR_WIN},
});

}  // namespace

const Abi& mpich_abi() {
  static const Abi abi{
      .library = "MPICH " MPICH_VERSION,
      .version = MPI_VERSION,
      .subversion = MPI_SUBVERSION,
      .limits = {.processor_name = MPI_MAX_PROCESSOR_NAME,
                 .library_version = MPI_MAX_LIBRARY_VERSION_STRING,
                 .error_string = MPI_MAX_ERROR_STRING,
                 .object_name = MPI_MAX_OBJECT_NAME,
                 .info_key = MPI_MAX_INFO_KEY,
                 .info_value = MPI_MAX_INFO_VAL,
                 .data_representation = MPI_MAX_DATAREP_STRING},
      .buffered_send_overhead = MPI_BSEND_OVERHEAD,
      .automatic_buffer = reinterpret_cast<const void*>(-2),  // the header of 4.0 lacks MPI_BUFFER_AUTOMATIC
      .error_classes = kErrorClasses,
      .last_error_code = MPI_ERR_LASTCODE,
      .arrays = {.c_order = MPI_ORDER_C,
                 .fortran_order = MPI_ORDER_FORTRAN,
                 .by_block = MPI_DISTRIBUTE_BLOCK,
                 .cyclic = MPI_DISTRIBUTE_CYCLIC,
                 .undistributed = MPI_DISTRIBUTE_NONE,
                 .default_block = MPI_DISTRIBUTE_DFLT_DARG},
      .attributes = {.no_rank = MPI_PROC_NULL,
                     .any_rank = MPI_ANY_SOURCE,
                     .window_flavors = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE,
                                        MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_SHARED},
                     .unified_model = MPI_WIN_UNIFIED},
      .tools = {.not_initialized = MPI_T_ERR_NOT_INITIALIZED,
                .invalid = MPI_T_ERR_INVALID,
                .invalid_index = MPI_T_ERR_INVALID_INDEX,
                .invalid_name = MPI_T_ERR_INVALID_NAME,
                .invalid_handle = MPI_T_ERR_INVALID_HANDLE,
                .invalid_session = MPI_T_ERR_INVALID_SESSION,
                .all_handles = MPI_T_PVAR_ALL_HANDLES},
  };
  return abi;
}

std::array<std::span<std::byte>, 2> abi_variables_set_by_ranks() {
  return {std::as_writable_bytes(std::span(&MPI_F_STATUS_IGNORE, 1)),
          std::as_writable_bytes(std::span(&MPI_F_STATUSES_IGNORE, 1))};
}

}  // namespace emu::shim
