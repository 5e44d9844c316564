#include "libemu/mpi/io/file.h"

#include <fcntl.h>

#include <functional>
#include <vector>

#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/constructors/communicators.h"
#include "libemu/mpi/p2p/background.h"

namespace emu::mpi {
namespace {

using Direction = FileAccess::Direction;
using Pointer = FileAccess::Pointer;

// For work after which the others must still be met, even if it fails.
std::optional<Error> attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (Error& error) {
    return std::move(error);
  }
  return std::nullopt;
}

struct Agreed {
  std::pair<std::int64_t, Whence> value;
  const char* what = "";
  ErrorClass otherwise = ErrorClass::Argument;
};

// Rank 0 does the work once all have come with the same argument. Its error is everybody's.
void once_for_all(Comm& comm, const Agreed& argument, const std::function<void()>& work) {
  struct Outcome {
    std::optional<decltype(Agreed::value)> first;
    std::optional<Error> error;
  };
  Collective arrival(comm);
  const auto outcome = comm.local->meet<Outcome>(arrival.tag, comm.size);
  if (!outcome->first) outcome->first = argument.value;
  if (outcome->first != argument.value)
    outcome->error = {argument.otherwise, format("the ranks give different {}", argument.what)};
  barrier_dissemination(arrival);
  if (comm.rank == 0 && !outcome->error) {
    comm.job().engine.catch_up();
    outcome->error = attempt(work);
  }
  Collective departure(comm);
  bcast_binomial(departure, hollow_buffer(sizeof(int)), 0);
  if (outcome->error) throw Error(*outcome->error);
}

Agreed same(std::int64_t value, const char* what, ErrorClass otherwise = ErrorClass::Argument) {
  return {{value, Whence::Start}, what, otherwise};
}

int open_flags(const FileMode& mode) {
  const int writing = mode.readable ? O_RDWR : O_WRONLY;
  const int creation = mode.exclusive ? O_CREAT | O_EXCL : O_CREAT;
  return (mode.writable ? writing : O_RDONLY) | (mode.create ? creation : 0);
}

Bytes checked_size(Bytes size) {
  if (size < 0) raise(ErrorClass::Argument, "the size {} is negative", size);
  return size;
}

}  // namespace

File::File(Comm& comm, const std::string& path, const FileMode& mode) : mode_(mode) {
  if (comm.local != comm.remote) raise(ErrorClass::Comm, "a file cannot be opened on an intercommunicator");
  if (!mode.writable && (mode.create || mode.exclusive))
    raise(ErrorClass::Amode, "a read-only file cannot be created");
  if (mode.readable && mode.writable && mode.sequential)
    raise(ErrorClass::Amode, "a sequential file cannot be both read and written");

  struct Opening {
    std::shared_ptr<Common> common = std::make_shared<Common>();
    Bytes start = 0;
  };
  comm_ = duplicate(comm);
  const auto opening = comm_->local->meet<Opening>(Collective(*comm_).tag, comm.size);
  common_ = opening->common;
  once_for_all(*comm_, same(mode.bindings_code, "access modes", ErrorClass::NotSame), [&] {
    const HostFile& host = common_->host.emplace(job(), path, open_flags(mode));
    if (mode.append) common_->pointer = opening->start = host.size();
  });
  pointer_ = opening->start;
}

void File::close() {
  once_for_all(*comm_, {}, [&] {
    if (mode_.delete_on_close)
      delete_file(job(), common_->host->path());
    else
      use_storage(job());
  });
}

void File::resize(Bytes size) {
  require_random_access();
  require_writable();
  once_for_all(*comm_, same(checked_size(size), "sizes"), [&] {
    common_->host->resize(size);
    use_storage(job());
  });
}

void File::preallocate(Bytes size) {
  once_for_all(*comm_, same(checked_size(size), "sizes"), [&] {
    if (size > common_->host->size()) common_->host->preallocate(size);
    use_storage(job());
  });
}

void File::sync() {
  require_writable();
  once_for_all(*comm_, {}, [&] {
    common_->host->flush();
    use_storage(job());
  });
}

void File::set_atomic(bool atomic) {
  once_for_all(*comm_, same(atomic, "flags"), [] {});
  atomic_ = atomic;
}

void File::set_view(std::optional<Bytes> displacement, Datatype& etype, Datatype& filetype,
                    Representation representation) {
  if (mode_.sequential == displacement.has_value())
    raise(ErrorClass::Argument, "MPI_DISPLACEMENT_CURRENT is for sequential files, which allow nothing else");
  if (!displacement) {
    Collective call(*comm_);
    barrier_dissemination(call);
    displacement = view_.file_offset(common_->pointer);
  }
  View view(*displacement, etype, filetype, representation, mode_.writable);
  once_for_all(*comm_, {}, [&] { common_->pointer = 0; });
  view_ = std::move(view);
  pointer_ = 0;
}

void File::require_random_access() const {
  if (mode_.sequential) raise(ErrorClass::UnsupportedOperation, "the file was opened for sequential access");
}

void File::require_writable() const {
  if (!mode_.writable) raise(ErrorClass::ReadOnly, "the file was opened read-only");
}

Bytes File::sought(Bytes pointer, Count offset, Whence whence) const {
  if (whence == Whence::Current) offset += view_.etypes_before(pointer);
  if (whence == Whence::End) offset += view_.etypes_before(view_.end(common_->host->size()));
  return view_.position_of(offset);
}

void File::seek(Count offset, Whence whence) {
  require_random_access();
  if (whence == Whence::End) {
    use_storage(job());
    job().engine.catch_up();
  }
  pointer_ = sought(pointer_, offset, whence);
}

void File::seek_shared(Count offset, Whence whence) {
  require_random_access();
  once_for_all(*comm_, {{offset, whence}, "offsets"}, [&] {
    common_->pointer = sought(common_->pointer, offset, whence);
    use_storage(job());
  });
}

Count File::position() const {
  require_random_access();
  return view_.etypes_before(pointer_);
}

Count File::shared_position() {
  require_random_access();
  job().engine.catch_up();
  const Bytes pointer = common_->pointer;
  use_storage(job());
  return view_.etypes_before(pointer);
}

Bytes File::byte_offset(Count offset) const {
  require_random_access();
  return view_.file_offset(view_.position_of(offset));
}

Bytes File::size() {
  job().engine.catch_up();
  const Bytes size = common_->host->size();
  use_storage(job());
  return size;
}

// Checks the access, and moves its pointer past it. Returns where it starts.
Bytes File::claim(const FileAccess& access) {
  const Bytes size = view_.size_of(access.buffer);
  if (const Bytes unit = view_.position_of(1); unit != 0 && size % unit != 0)
    raise(ErrorClass::Io, "{} bytes are not a whole number of etypes of {} bytes", size, unit);
  if (access.direction == Direction::Write)
    require_writable();
  else if (!mode_.readable)
    raise(ErrorClass::Access, "the file was opened write-only");

  if (access.pointer != Pointer::Shared) require_random_access();
  if (access.pointer == Pointer::Explicit) return view_.position_of(access.offset);
  if (access.pointer == Pointer::Individual) return std::exchange(pointer_, pointer_ + size);
  if (access.collective) return claim_in_order(size);
  job().engine.catch_up();
  return std::exchange(common_->pointer, common_->pointer + size);
}

// The first rank through the barrier turns everybody's sizes into positions.
Bytes File::claim_in_order(Bytes size) {
  struct Queue {
    std::vector<Bytes> sizes, positions;
  };
  Collective call(*comm_);
  const auto queue = comm_->local->meet<Queue>(call.tag, call.size);
  queue->sizes.resize(call.size);
  queue->sizes[call.rank] = size;
  barrier_dissemination(call);
  if (queue->positions.empty()) {
    for (const Bytes each : queue->sizes)
      queue->positions.push_back(std::exchange(common_->pointer, common_->pointer + each));
  }
  return queue->positions[call.rank];
}

Bytes File::transfer(const FileAccess& access, Bytes position) {
  if (access.buffer.size() == 0) return 0;
  // The shared pointer is kept on the storage, so moving it is an operation too.
  if (access.pointer == Pointer::Shared) use_storage(job());
  job().engine.catch_up();
  const auto move = access.direction == Direction::Read ? &View::read : &View::write;
  const Bytes size = (view_.*move)(job().spaces, *common_->host, position, access.buffer);
  use_storage(job(), size);
  return size;
}

Bytes File::transfer_together(Rounds rounds, const FileAccess& access, Bytes position) {
  // An ordered access has met the others already.
  if (access.pointer != Pointer::Shared) barrier_dissemination(rounds.before);
  Bytes size = 0;
  const std::optional<Error> error = attempt([&] { size = transfer(access, position); });
  barrier_dissemination(rounds.after);
  if (error) throw Error(*error);
  return size;
}

// A status counts the bytes in memory.
Status File::status_of(const FileAccess& access, Bytes transferred) const {
  if (transferred == 0) return {};
  const Bytes in_memory = access.buffer.type->size;
  const Bytes in_file = view_.size_of(*access.buffer.type);
  if (in_memory == in_file) return {.size = transferred};
  return {.size = static_cast<Bytes>(static_cast<long double>(transferred) * in_memory / in_file)};
}

Status File::access(const FileAccess& access) {
  const Bytes position = claim(access);
  const Bytes size =
      access.collective ? transfer_together(Rounds(*comm_), access, position) : transfer(access, position);
  // As in MPICH, a read that meets the end of the file leaves the pointer there.
  if (access.pointer == Pointer::Individual) pointer_ = position + size;
  return status_of(access, size);
}

Request& File::start(const FileAccess& access) {
  const Bytes position = claim(access);
  const auto rounds = access.collective ? std::optional(Rounds(*comm_)) : std::nullopt;
  return run_in_background(
      job(),
      [file = shared_from_this(), type = Ref(access.buffer.type), access, position, rounds] {
        return file->status_of(access, rounds ? file->transfer_together(*rounds, access, position)
                                              : file->transfer(access, position));
      },
      Driver::Itself);
}

}  // namespace emu::mpi
