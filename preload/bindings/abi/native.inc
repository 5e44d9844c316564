// The functions that are about the ABI itself, and so take their arguments unconverted.

#define FORMS_OF_HANDLE(Kind, Type, Conversion)        \
  ENTRY(int, PMPI_##Kind##_c2f, Type handle) {         \
    follow_announced_abi();                            \
    return convert::Conversion::to_integer(handle);    \
  }                                                    \
  ENTRY(Type, PMPI_##Kind##_f2c, int integer) {        \
    follow_announced_abi();                            \
    return convert::Conversion::from_integer(integer); \
  }

FORMS_OF_HANDLE(Comm, MPI_Comm, Comm)
FORMS_OF_HANDLE(Errhandler, MPI_Errhandler, Errhandler)
FORMS_OF_HANDLE(File, MPI_File, File)
FORMS_OF_HANDLE(Group, MPI_Group, Group)
FORMS_OF_HANDLE(Info, MPI_Info, Info)
FORMS_OF_HANDLE(Message, MPI_Message, Message)
FORMS_OF_HANDLE(Op, MPI_Op, Op)
FORMS_OF_HANDLE(Request, MPI_Request, Request)
FORMS_OF_HANDLE(Session, MPI_Session, Session)
FORMS_OF_HANDLE(Type, MPI_Datatype, Datatype)
FORMS_OF_HANDLE(Win, MPI_Win, Window)
#undef FORMS_OF_HANDLE

namespace {

// A status is laid out alike in C and in both Fortran interfaces.
void Status_c2f(const void* from, void* to) {
  for (const void* status : {from, static_cast<const void*>(to)})
    if (!status || convert::status(static_cast<const MPI_Status*>(status)).ignored() ||
        status == MPI_F_STATUS_IGNORE || status == MPI_F08_STATUS_IGNORE)
      raise(ErrorClass::Other, "an ignored status cannot be converted");
  std::memmove(to, from, program_abi().status_bytes);
}

convert::Status filled(const MPI_Status* status) {
  if (convert::status(status).ignored()) raise(ErrorClass::Argument, "the status is the one that is ignored");
  return required(convert::status(status));
}

void Status_get_source(const MPI_Status* status, int* source) { required(source) = filled(status).source(); }
void Status_get_tag(const MPI_Status* status, int* tag) { required(tag) = filled(status).tag(); }
void Status_get_error(const MPI_Status* status, int* error) { required(error) = filled(status).error(); }
void Status_set_source(MPI_Status* status, int source) { filled(status).source() = source; }
void Status_set_tag(MPI_Status* status, int tag) { filled(status).tag() = tag; }
void Status_set_error(MPI_Status* status, int error) { filled(status).error() = error; }

void Abi_get_version(int* version, int* subversion) {
  required(version) = program_abi().abi_version;
  required(subversion) = program_abi().abi_subversion;
}

// We are tied to no Fortran compiler, and the null info says so.
void Abi_get_fortran_info(MPI_Info* result) { required(result) = convert::Info::from_neutral(kInfoNull); }

void Abi_get_info(MPI_Info* result) {
  Info sizes;
  sizes.set("mpi_aint_size", std::to_string(sizeof(MPI_Aint)));
  sizes.set("mpi_count_size", std::to_string(sizeof(MPI_Count)));
  sizes.set("mpi_offset_size", std::to_string(sizeof(MPI_Offset)));
  required(result) = convert::Info::from_neutral(to_handle(std::move(sizes)));
}

}  // namespace

// No buffer on a device can be sent.
ENTRY(int, PMPIX_Query_cuda_support) { return 0; }
ENTRY(int, PMPIX_Query_hip_support) { return 0; }
ENTRY(int, PMPIX_Query_rocm_support) { return 0; }
ENTRY(int, PMPIX_Query_ze_support) { return 0; }
