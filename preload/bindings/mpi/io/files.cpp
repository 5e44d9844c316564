// MPI-IO.
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string_view>

#include "libemu/base/pool.h"
#include "libemu/mpi/io/file.h"
#include "preload/bindings/mpi/comm/groups.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/annotations.h"
#include "preload/bindings/mpi/objects/error_handlers.h"
#include "preload/bindings/mpi/objects/info.h"
#include "preload/bindings/mpi/p2p/requests.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

using enum mpi::FileAccess::Direction;
using enum mpi::FileAccess::Pointer;

struct OpenFile {
  std::shared_ptr<mpi::File> file;   // null once closed
  Info hints;                        // they are remembered, and change nothing
  std::optional<mpi::Status> split;  // of a split collective that has begun
  std::uint32_t pool_index = 0;
};

Pool<OpenFile>& open_files = *new Pool<OpenFile>;
PerRank<std::vector<std::string>> registered_representations;

// In the order of mpi::Representation.
constexpr std::array<const char*, 3> kRepresentations = {"native", "internal", "external32"};

OpenFile& open_file_of(FileHandle handle) {
  OpenFile* open = open_files.find(index_in(handle, HandleKind::File));
  const int owner = open && open->file ? open->file->comm().world_rank : mpi::kNobody;
  if (!open || owner != current_rank()) raise_bad_handle(HandleKind::File, handle, owner);
  return *open;
}

mpi::File& file_of(FileHandle handle) { return *open_file_of(handle).file; }

// MPICH lets a name begin with the driver that should handle it.
std::string path_of(const char* name) {
  const std::string_view path = &required(name);
  for (const std::string_view driver : {"ufs:", "nfs:", "UFS:", "NFS:"})
    if (path.starts_with(driver)) return std::string(path.substr(driver.size()));
  return std::string(path);
}

mpi::FileMode mode_of(int bits) {
  const auto has = [bits](int bit) { return (bits & bit) != 0; };
  if (has(kModeReadOnly) + has(kModeWriteOnly) + has(kModeReadWrite) != 1)
    raise(ErrorClass::Amode,
          "the mode needs exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR");
  return {.readable = !has(kModeWriteOnly),
          .writable = !has(kModeReadOnly),
          .create = has(kModeCreate),
          .exclusive = has(kModeExclusive),
          .append = has(kModeAppend),
          .sequential = has(kModeSequential),
          .delete_on_close = has(kModeDeleteOnClose),
          .bindings_code = bits};
}

mpi::Whence whence_of(int whence) {
  if (whence == kSeekSet) return mpi::Whence::Start;
  if (whence == kSeekCurrent) return mpi::Whence::Current;
  if (whence == kSeekEnd) return mpi::Whence::End;
  raise(ErrorClass::Argument, "{} is none of MPI_SEEK_SET, MPI_SEEK_CUR and MPI_SEEK_END", whence);
}

mpi::Representation representation_of(const char* name) {
  for (std::size_t i = 0; name && i < kRepresentations.size(); ++i)
    if (strcasecmp(name, kRepresentations[i]) == 0) return static_cast<mpi::Representation>(i);
  raise(ErrorClass::UnsupportedDatarep, "the data representation must be native, internal or external32");
}

void add_hints(OpenFile& open, const Info& hints) {
  for (const auto& [key, value] : hints.entries) open.hints.set(key, value);
}

// An uncalibrated platform has been announced as such already.
void mention_assumed_storage() {
  static bool mentioned = false;
  if (platform().calibrated && platform().storage.assumed && !std::exchange(mentioned, true))
    doubt(format("the times of MPI-IO are assumed: the platform '{}' lacks a [storage] latency or bandwidth.",
                 platform().name));
}

void File_open(CommHandle comm, const char* name, int mode, InfoHandle info, FileHandle* handle) {
  required(handle) = kFileNull;
  Info hints = info_of(info);
  mention_assumed_storage();
  auto file = std::make_shared<mpi::File>(comm_of(comm), path_of(name), mode_of(mode));
  hints.set("filename", std::string_view(name).substr(0, program_abi().limits.info_value - 1));
  OpenFile& open = open_files.acquire();
  open = {std::move(file), std::move(hints), std::nullopt, open.pool_index};
  *handle = make_handle(HandleKind::File, open.pool_index);
  inherit_error_handler(kFileNull, *handle);
}

void File_close(FileHandle* handle) {
  OpenFile& open = open_file_of(required(handle));
  open.file->close();
  forget_annotations(*handle);
  open.file = nullptr;
  open_files.release(open);
  *handle = kFileNull;
}

void File_delete(const char* name, InfoHandle /*info*/) { mpi::delete_file(job(), path_of(name)); }
void File_set_size(FileHandle handle, Count size) { file_of(handle).resize(size); }
void File_preallocate(FileHandle handle, Count size) { file_of(handle).preallocate(size); }
void File_get_size(FileHandle handle, Count* size) { required(size) = file_of(handle).size(); }
void File_sync(FileHandle handle) { file_of(handle).sync(); }
void File_get_amode(FileHandle handle, int* mode) { required(mode) = file_of(handle).mode().bindings_code; }
void File_set_atomicity(FileHandle handle, int flag) { file_of(handle).set_atomic(flag != 0); }
void File_get_atomicity(FileHandle handle, int* flag) { required(flag) = file_of(handle).atomic(); }
void File_set_info(FileHandle handle, InfoHandle info) { add_hints(open_file_of(handle), info_of(info)); }
void File_get_info(FileHandle handle, InfoHandle* info) {
  required(info) = to_handle(open_file_of(handle).hints);
}

void File_get_group(FileHandle handle, GroupHandle* group) {
  required(group) = to_handle(file_of(handle).comm().local->group);
}

void File_set_view(FileHandle handle, Count displacement, TypeHandle etype, TypeHandle filetype,
                   const char* representation, InfoHandle info) {
  OpenFile& open = open_file_of(handle);
  if (etype == kTypeNull || filetype == kTypeNull)
    raise(ErrorClass::Argument, "the etype or the filetype is MPI_DATATYPE_NULL");
  add_hints(open, info_of(info));
  open.file->set_view(
      displacement == kDisplacementCurrent ? std::nullopt : std::optional<Bytes>(displacement),
      type_of(etype), type_of(filetype), representation_of(representation));
}

void File_get_view(FileHandle handle, Count* displacement, TypeHandle* etype, TypeHandle* filetype,
                   char* representation) {
  const mpi::View& view = file_of(handle).view();
  required(displacement) = view.displacement();
  required(etype) = to_handle(Ref(&view.etype()));
  required(filetype) = to_handle(Ref(&view.filetype()));
  const std::string_view name = kRepresentations[static_cast<int>(view.representation())];
  representation[name.copy(&required(representation), name.size())] = 0;
}

void File_get_type_extent(FileHandle handle, TypeHandle type, Bytes* extent) {
  required(extent) = file_of(handle).view().extent_of(type_of(type));
}

// As in MPICH, a representation can be registered only without conversions, and no view can use it.
void Register_datarep(const char* name, auto* read, auto* write, auto* extent, void* /*state*/) {
  if (!name || !*name || std::strlen(name) > program_abi().limits.data_representation)
    raise(ErrorClass::Argument, "a data representation needs a name of 1 to {} characters",
          program_abi().limits.data_representation);
  if (std::ranges::count(*registered_representations, name) != 0)
    raise(ErrorClass::DuplicateDatarep, "the data representation '{}' is already registered", name);
  if (read || write) raise(ErrorClass::Conversion, "conversion functions are not supported, as in MPICH");
  if (!extent) raise(ErrorClass::Argument, "the extent function is null");
  registered_representations->emplace_back(name);
}

void File_seek(FileHandle handle, Count offset, int whence) {
  file_of(handle).seek(offset, whence_of(whence));
}

void File_seek_shared(FileHandle handle, Count offset, int whence) {
  file_of(handle).seek_shared(offset, whence_of(whence));
}

void File_get_position(FileHandle handle, Count* offset) { required(offset) = file_of(handle).position(); }

void File_get_position_shared(FileHandle handle, Count* offset) {
  required(offset) = file_of(handle).shared_position();
}

void File_get_byte_offset(FileHandle handle, Count offset, Count* bytes) {
  required(bytes) = file_of(handle).byte_offset(offset);
}

constexpr bool kAlone = false;
constexpr bool kTogether = true;

void run(FileHandle file, const mpi::FileAccess& access, StatusView auto status) {
  store(file_of(file).access(access), status);
}

void start(FileHandle file, const mpi::FileAccess& access, RequestHandle* request) {
  RequestHandle& result = required(request);
  result = to_handle(file_of(file).start(access), file);
}

// As in MPICH, a split collective does all its work at the beginning.
void begin_split(FileHandle file, const mpi::FileAccess& access) {
  OpenFile& open = open_file_of(file);
  if (open.split) raise(ErrorClass::Io, "a split collective has already begun on this file");
  open.split = open.file->access(access);
}

void end_split(FileHandle file, StatusView auto status) {
  const std::optional<mpi::Status> split = std::exchange(open_file_of(file).split, std::nullopt);
  if (!split) raise(ErrorClass::Io, "no split collective has begun on this file");
  store(*split, status);
}

void File_read(FileHandle file, void* data, Count count, TypeHandle type, StatusView auto status) {
  run(file, {Read, Individual, kAlone, buffer_of(data, count, type)}, status);
}

void File_iread(FileHandle file, void* data, Count count, TypeHandle type, RequestHandle* request) {
  start(file, {Read, Individual, kAlone, buffer_of(data, count, type)}, request);
}

void File_read_at(FileHandle file, Count offset, void* data, Count count, TypeHandle type,
                  StatusView auto status) {
  run(file, {Read, Explicit, kAlone, buffer_of(data, count, type), offset}, status);
}

void File_iread_at(FileHandle file, Count offset, void* data, Count count, TypeHandle type,
                   RequestHandle* request) {
  start(file, {Read, Explicit, kAlone, buffer_of(data, count, type), offset}, request);
}

void File_read_shared(FileHandle file, void* data, Count count, TypeHandle type, StatusView auto status) {
  run(file, {Read, Shared, kAlone, buffer_of(data, count, type)}, status);
}

void File_iread_shared(FileHandle file, void* data, Count count, TypeHandle type, RequestHandle* request) {
  start(file, {Read, Shared, kAlone, buffer_of(data, count, type)}, request);
}

void File_read_all(FileHandle file, void* data, Count count, TypeHandle type, StatusView auto status) {
  run(file, {Read, Individual, kTogether, buffer_of(data, count, type)}, status);
}

void File_iread_all(FileHandle file, void* data, Count count, TypeHandle type, RequestHandle* request) {
  start(file, {Read, Individual, kTogether, buffer_of(data, count, type)}, request);
}

void File_read_all_begin(FileHandle file, void* data, Count count, TypeHandle type) {
  begin_split(file, {Read, Individual, kTogether, buffer_of(data, count, type)});
}

void File_read_all_end(FileHandle file, void* /*data*/, StatusView auto status) { end_split(file, status); }

void File_read_at_all(FileHandle file, Count offset, void* data, Count count, TypeHandle type,
                      StatusView auto status) {
  run(file, {Read, Explicit, kTogether, buffer_of(data, count, type), offset}, status);
}

void File_iread_at_all(FileHandle file, Count offset, void* data, Count count, TypeHandle type,
                       RequestHandle* request) {
  start(file, {Read, Explicit, kTogether, buffer_of(data, count, type), offset}, request);
}

void File_read_at_all_begin(FileHandle file, Count offset, void* data, Count count, TypeHandle type) {
  begin_split(file, {Read, Explicit, kTogether, buffer_of(data, count, type), offset});
}

void File_read_at_all_end(FileHandle file, void* /*data*/, StatusView auto status) {
  end_split(file, status);
}

void File_read_ordered(FileHandle file, void* data, Count count, TypeHandle type, StatusView auto status) {
  run(file, {Read, Shared, kTogether, buffer_of(data, count, type)}, status);
}

void File_read_ordered_begin(FileHandle file, void* data, Count count, TypeHandle type) {
  begin_split(file, {Read, Shared, kTogether, buffer_of(data, count, type)});
}

void File_read_ordered_end(FileHandle file, void* /*data*/, StatusView auto status) {
  end_split(file, status);
}

void File_write(FileHandle file, const void* data, Count count, TypeHandle type, StatusView auto status) {
  run(file, {Write, Individual, kAlone, buffer_of(data, count, type)}, status);
}

void File_iwrite(FileHandle file, const void* data, Count count, TypeHandle type, RequestHandle* request) {
  start(file, {Write, Individual, kAlone, buffer_of(data, count, type)}, request);
}

void File_write_at(FileHandle file, Count offset, const void* data, Count count, TypeHandle type,
                   StatusView auto status) {
  run(file, {Write, Explicit, kAlone, buffer_of(data, count, type), offset}, status);
}

void File_iwrite_at(FileHandle file, Count offset, const void* data, Count count, TypeHandle type,
                    RequestHandle* request) {
  start(file, {Write, Explicit, kAlone, buffer_of(data, count, type), offset}, request);
}

void File_write_shared(FileHandle file, const void* data, Count count, TypeHandle type,
                       StatusView auto status) {
  run(file, {Write, Shared, kAlone, buffer_of(data, count, type)}, status);
}

void File_iwrite_shared(FileHandle file, const void* data, Count count, TypeHandle type,
                        RequestHandle* request) {
  start(file, {Write, Shared, kAlone, buffer_of(data, count, type)}, request);
}

void File_write_all(FileHandle file, const void* data, Count count, TypeHandle type, StatusView auto status) {
  run(file, {Write, Individual, kTogether, buffer_of(data, count, type)}, status);
}

void File_iwrite_all(FileHandle file, const void* data, Count count, TypeHandle type,
                     RequestHandle* request) {
  start(file, {Write, Individual, kTogether, buffer_of(data, count, type)}, request);
}

void File_write_all_begin(FileHandle file, const void* data, Count count, TypeHandle type) {
  begin_split(file, {Write, Individual, kTogether, buffer_of(data, count, type)});
}

void File_write_all_end(FileHandle file, const void* /*data*/, StatusView auto status) {
  end_split(file, status);
}

void File_write_at_all(FileHandle file, Count offset, const void* data, Count count, TypeHandle type,
                       StatusView auto status) {
  run(file, {Write, Explicit, kTogether, buffer_of(data, count, type), offset}, status);
}

void File_iwrite_at_all(FileHandle file, Count offset, const void* data, Count count, TypeHandle type,
                        RequestHandle* request) {
  start(file, {Write, Explicit, kTogether, buffer_of(data, count, type), offset}, request);
}

void File_write_at_all_begin(FileHandle file, Count offset, const void* data, Count count, TypeHandle type) {
  begin_split(file, {Write, Explicit, kTogether, buffer_of(data, count, type), offset});
}

void File_write_at_all_end(FileHandle file, const void* /*data*/, StatusView auto status) {
  end_split(file, status);
}

void File_write_ordered(FileHandle file, const void* data, Count count, TypeHandle type,
                        StatusView auto status) {
  run(file, {Write, Shared, kTogether, buffer_of(data, count, type)}, status);
}

void File_write_ordered_begin(FileHandle file, const void* data, Count count, TypeHandle type) {
  begin_split(file, {Write, Shared, kTogether, buffer_of(data, count, type)});
}

void File_write_ordered_end(FileHandle file, const void* /*data*/, StatusView auto status) {
  end_split(file, status);
}

}  // namespace
}  // namespace emu::shim
