// One rank's side of a file that a communicator has opened. The descriptor and the shared pointer exist once.
//
// A collective access is an independent one between two barriers. Any other collective call is a barrier, one
// operation on the storage by rank 0, and a broadcast of its outcome.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "libemu/mpi/coll/collective.h"
#include "libemu/mpi/io/view.h"

namespace emu::mpi {

struct FileMode {
  bool readable = false;
  bool writable = false;
  bool create = false;
  bool exclusive = false;
  bool append = false;
  bool sequential = false;
  bool delete_on_close = false;
  int bindings_code = 0;  // all the ranks must give the same
};

enum class Whence : char { Start, Current, End };

struct FileAccess {
  enum class Direction : char { Read, Write };
  enum class Pointer : char { Explicit, Individual, Shared };

  Direction direction;
  Pointer pointer;
  bool collective;  // with the shared pointer, this means in the order of the ranks
  Buffer buffer;
  Count offset = 0;  // in etypes, if explicit
};

class File : public std::enable_shared_from_this<File> {
 public:
  // These are collective.
  File(Comm& comm, const std::string& path, const FileMode& mode);
  void close();
  void resize(Bytes size);
  void preallocate(Bytes size);
  void sync();
  void set_atomic(bool atomic);
  void seek_shared(Count offset, Whence whence);
  // No displacement means that of the shared pointer, as a sequential file requires.
  void set_view(std::optional<Bytes> displacement, Datatype& etype, Datatype& filetype,
                Representation representation);

  Status access(const FileAccess& access);
  Request& start(const FileAccess& access);  // not for an ordered one

  void seek(Count offset, Whence whence);
  Count position() const;
  Count shared_position();
  Bytes byte_offset(Count offset) const;
  Bytes size();

  Comm& comm() const { return *comm_; }
  const FileMode& mode() const { return mode_; }
  const View& view() const { return view_; }
  // Only remembered: an access happens at one instant, so it is always atomic.
  bool atomic() const { return atomic_; }

 private:
  struct Common {
    std::optional<HostFile> host;
    Bytes pointer = 0;
  };

  // The barriers of a collective access, which take their tags when it starts.
  struct Rounds {
    explicit Rounds(Comm& comm) : before(comm), after(comm) {}
    Collective before, after;
  };

  Job& job() const { return comm_->job(); }
  void require_random_access() const;
  void require_writable() const;
  Bytes sought(Bytes pointer, Count offset, Whence whence) const;
  Bytes claim(const FileAccess& access);
  Bytes claim_in_order(Bytes size);
  Bytes transfer(const FileAccess& access, Bytes position);
  Bytes transfer_together(Rounds rounds, const FileAccess& access, Bytes position);
  Status status_of(const FileAccess& access, Bytes transferred) const;

  Ref<Comm> comm_;
  FileMode mode_;
  std::shared_ptr<Common> common_;
  View view_;
  Bytes pointer_ = 0;
  bool atomic_ = false;
};

}  // namespace emu::mpi
