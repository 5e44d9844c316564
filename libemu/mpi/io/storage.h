// The simulated file system: the host's files give the contents, and one queue gives the times.
//
// All the ranks share one bandwidth, first come first served, while their latencies overlap. An operation on
// n bytes that starts at time t ends at max(t, when the bytes before it have passed) + n / bandwidth +
// latency.
//
// What a rank finds in a file depends on who came before it, so whatever takes a Job waits for the world
// first.
#pragma once

#include <cstddef>
#include <string>

#include "libemu/mpi/job.h"

namespace emu::mpi {

// The running fiber spends the time of one operation.
void use_storage(Job& job, Bytes size = 0);

void delete_file(Job& job, const std::string& path);

// An open file of the host. Failures are raised with the class that MPICH gives them.
class HostFile {
 public:
  HostFile(Job& job, const std::string& path, int open_flags);
  ~HostFile();
  HostFile(const HostFile&) = delete;
  HostFile& operator=(const HostFile&) = delete;

  // Absolute, so that it survives a change of directory.
  const std::string& path() const { return path_; }

  // These take no simulated time, and never switch fibers.
  Bytes size() const;
  Bytes read(Bytes offset, std::byte* data, Bytes size) const;  // falls short only at the end of the file
  void write(Bytes offset, const std::byte* data, Bytes size) const;
  void resize(Bytes size) const;
  void preallocate(Bytes size) const;
  void flush() const;

 private:
  std::string path_;
  int descriptor_ = -1;
};

}  // namespace emu::mpi
