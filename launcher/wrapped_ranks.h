// A wrapper script runs once for each rank, but only one process can hold the emulation.
//
// emurun starts the wrapper for rank 0. If a script turns out to be part of it, emurun starts it for the
// others too. Each of them comes to an MPI program, in which the shim tells emurun how it was started. That
// of rank 0 is sent all this and runs the ranks. The others wait for its status, and end with it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace emu {

// The rank that emurun has started a wrapper for. The second is set from a script's interpreter on.
inline constexpr const char* kWrappedRankVariable = "EMURUN_WRAPPED_RANK";
inline constexpr const char* kInScriptVariable = "EMURUN_IN_SCRIPT";
// Names a program that is to run as ranks from its start, although it is not linked with MPI.
inline constexpr const char* kNamingVariable = "EMURUN_LOADS_MPI";

struct WrapperMessage {
  enum class Kind : int {
    ScriptBegins,
    Arrival,  // at an MPI program
    Streams,  // emurun's own, which follow the arrivals
    Status,
  };

  Kind kind = Kind::Status;
  int number = 0;  // the rank, or the status
  std::string file, folder, name_if_restarted;
  std::vector<std::string> command, environment;
  // For 0, 1 and 2. Negative where it is emurun's own, or none is sent.
  std::vector<int> descriptors = {-1, -1, -1};
};

// All of these give false, a negative number or nothing if they fail. Only the same user is let in.
int listen_for_wrapped_ranks(const std::string& ticket);
int accept_wrapped_rank(int listener, pid_t& process);
int connect_to_launcher(const std::string& ticket);

bool send_message(int socket, const WrapperMessage& message);
std::optional<WrapperMessage> receive_message(int socket);

}  // namespace emu
