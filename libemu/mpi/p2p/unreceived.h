// For reports: the messages that no receive has matched. messages.cpp has the definition.
#pragma once

#include <vector>

#include "libemu/mpi/p2p/mailbox.h"

namespace emu::mpi {

struct Unreceived {
  int world_source;
  int tag;
  const Request* sender;  // null if the sender has gone on
};

std::vector<Unreceived> unreceived_in(Mailbox& mailbox);

}  // namespace emu::mpi
