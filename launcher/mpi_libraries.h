// The names of the MPI libraries, and of the files that emurun has in their place.
#pragma once

#include <initializer_list>
#include <string_view>

namespace emu {

inline constexpr std::string_view kMpichLibrary = "libmpich.so.12";
inline constexpr std::string_view kOpenMpiLibrary = "libmpi.so.40";
inline constexpr std::string_view kStandardLibrary = "libmpi_abi.so.1";

// This one reaches into Open MPI's objects, so it is replaced too.
inline constexpr std::string_view kOpenMpiFortranLibrary = "libmpi_mpifh.so.40";

// Which of the three above has the ABI of the library with this SONAME; empty if it is no MPI library.
inline std::string_view mpi_library_like(std::string_view soname) {
  if (soname == kMpichLibrary || soname == kOpenMpiLibrary || soname == kStandardLibrary) return soname;
  // Cray adds the name of a compiler. Open MPI 1.10 used these version numbers for its own parts.
  const bool is_relative = soname == "libmpi.so.12" ||
                           (soname.starts_with("libmpi_") && soname.ends_with(".so.12") &&
                            !soname.starts_with("libmpi_mpifh") && !soname.starts_with("libmpi_usempi"));
  return is_relative ? kMpichLibrary : "";
}

inline bool is_mpi_library(std::string_view soname) { return !mpi_library_like(soname).empty(); }

// The file of ours that must be used in place of this library; empty if the library itself may be.
inline std::string_view stand_in_for(std::string_view soname) {
  return soname == kOpenMpiFortranLibrary ? kOpenMpiFortranLibrary : mpi_library_like(soname);
}

inline constexpr std::string_view kRecorderPrefix = "libemu-record";

// The file of the recorder for programs of that library; empty if there is none.
inline std::string_view recorder_for(std::string_view library) {
  if (library == kOpenMpiLibrary) return "libemu-record-openmpi.so";
  if (library == kStandardLibrary) return "libemu-record-standard.so";
  return library == kMpichLibrary ? "libemu-record.so" : "";
}

inline constexpr const char* kNoRecorder =
    "there is no recorder for this program. If it loads MPI late, unset EMURUN_LOADS_MPI.";

// These import every function, whether or not the program uses it.
inline bool is_language_binding(std::string_view soname) {
  for (const char* prefix : {"libmpichfort.", "libmpichcxx.", "libmpifort", "libmpicxx", "libmpi_mpifh.",
                             "libmpi_usempi", "libmpi_cxx."})
    if (soname.starts_with(prefix)) return true;
  return false;
}

}  // namespace emu
