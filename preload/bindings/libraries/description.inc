// Describes the ABI of the library that this is compiled into. The generated source has defined the
// constants.

namespace emu::shim {

// Outside MPICH, the limits on infos count the terminator.
constexpr unsigned kTerminator = kIsTranslated ? 1 : 0;

extern "C" [[gnu::visibility("hidden"), gnu::used]] const Abi emu_own_abi{
    .library = kLibrary,
    .rules = kRules,
    .version = MPI_VERSION,
    .subversion = MPI_SUBVERSION,
    .abi_version = MPI_ABI_VERSION,
    .abi_subversion = MPI_ABI_SUBVERSION,
    .translation = kTranslation,
    .handle_bytes = kIsTranslated ? sizeof(void*) : sizeof(int),
    .status_bytes = MPI_F_STATUS_SIZE * sizeof(int),
    .limits = {.processor_name = MPI_MAX_PROCESSOR_NAME,
               .library_version = MPI_MAX_LIBRARY_VERSION_STRING,
               .error_string = MPI_MAX_ERROR_STRING,
               .object_name = MPI_MAX_OBJECT_NAME,
               .info_key = MPI_MAX_INFO_KEY - kTerminator,
               .info_value = MPI_MAX_INFO_VAL - kTerminator,
               .data_representation = MPI_MAX_DATAREP_STRING,
               .port_name = MPI_MAX_PORT_NAME,
               .set_name = MPI_MAX_PSET_NAME_LEN,
               .string_tag = MPI_MAX_STRINGTAG_LEN},
    .buffered_send_overhead = MPI_BSEND_OVERHEAD,
    .automatic_buffer = reinterpret_cast<const void*>(MPI_BUFFER_AUTOMATIC),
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
                   .window_flavors = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC,
                                      MPI_WIN_FLAVOR_SHARED},
                   .unified_model = MPI_WIN_UNIFIED},
    .weights = {reinterpret_cast<const int*>(MPI_UNWEIGHTED),
                reinterpret_cast<const int*>(MPI_WEIGHTS_EMPTY)},
    .tools = {.not_initialized = MPI_T_ERR_NOT_INITIALIZED,
              .invalid = MPI_T_ERR_INVALID,
              .invalid_index = MPI_T_ERR_INVALID_INDEX,
              .invalid_name = MPI_T_ERR_INVALID_NAME,
              .invalid_handle = MPI_T_ERR_INVALID_HANDLE,
              .invalid_session = MPI_T_ERR_INVALID_SESSION,
              .all_handles = reinterpret_cast<const void*>(MPI_T_PVAR_ALL_HANDLES)},
};

[[maybe_unused]] const Abi* const announced_on_loading = emu_announced_abi = &emu_own_abi;

}  // namespace emu::shim
