// Starting more ranks.
//
// What would fail on a real machine too, such as a file that is missing, is an error of MPI. What only emurun
// or the platform cannot do stops the run: the program might go on without those ranks, to a wrong time.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "libemu/base/error.h"
#include "libemu/mpi/dynamic/free_cores.h"
#include "preload/bindings/mpi/comm/arguments.h"
#include "preload/bindings/mpi/dynamic/connections.h"
#include "preload/bindings/mpi/errors.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/info.h"
#include "preload/bindings/mpi/objects/names.h"
#include "preload/bindings/mpi/objects/parent.h"
#include "preload/core/messages.h"
#include "preload/core/ranks.h"

namespace emu::shim {
namespace {

struct SpawnRequest {
  const char* command;
  char* const* arguments;  // may be null
  int ranks;
  InfoHandle info;
};

std::string folder_for(const Info& info) {
  const std::string* given = info.find("wdir");
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::canonical(given ? *given : ".", error);
  if (error || !std::filesystem::is_directory(folder, error))
    raise(ErrorClass::Spawn, "there is no folder {} to start in", given ? *given : ".");
  return folder;
}

// Relative names start from the new ranks' folder, which is also the last place to look.
std::string file_for(const std::string& command, const Info& info, const std::filesystem::path& folder) {
  std::string search;
  if (command.find('/') == std::string::npos) {
    if (const std::string* path = info.find("path")) search += *path + ":";
    if (const char* path = std::getenv("PATH")) search += std::string(path) + ":";
  }
  std::istringstream places(search + ".");
  for (std::string place; std::getline(places, place, ':');) {
    const std::filesystem::path file = folder / place / command;
    if (std::error_code error;
        access(file.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(file, error))
      return file;
  }
  raise(ErrorClass::Spawn,
        "there is no program {} to start.\nCheck its name, and the info keys path and wdir", command);
}

Application application_for(const SpawnRequest& request) {
  if (request.ranks < 0)
    raise(ErrorClass::Argument, "the number of processes, {}, is negative", request.ranks);
  const Info& info = info_of(request.info);
  const Application& own = launch_of(current_process()).application;
  Application application{.ranks = request.ranks,
                          .command = {&required(request.command)},
                          .environment = own.environment,
                          .working_folder = folder_for(info),
                          .restored = own.restored};
  for (char* const* argument = request.arguments; argument && *argument; ++argument)
    application.command.emplace_back(*argument);
  application.file = file_for(request.command, info, application.working_folder);
  if (const std::string* file = info.find("hostfile")) application.hosts = *file;
  for (const char* key : {"hosts", "host"})
    if (const std::string* list = info.find(key))
      application.hosts = std::string(kHostListMark) +
                          (*list == "localhost" ? platform().host_name(current_process().host) : *list);
  // Each of these asks for something that would change the run.
  for (const char* key : {"soft", "file", "env", "add-host", "add-hostfile", "map_by", "npernode"})
    if (info.find(key)) doubt_once(format("MPI_Comm_spawn ignores the info key {}.", key));
  return application;
}

// Those that name their hosts come first, so that the others leave them those cores.
std::vector<HostId> hosts_for(std::span<const Application> applications) {
  mpi::FreeCores cores(job(), settings().listed_hosts);
  std::vector<std::size_t> starts(applications.size());
  for (const bool named : {true, false})
    for (std::size_t i = 0; i < applications.size(); ++i) {
      if (applications[i].hosts.empty() == named) continue;
      starts[i] = cores.taken().size();
      if (named)
        cores.take_on(read_hostfile(applications[i].hosts, platform()), applications[i].ranks);
      else
        cores.take_any(applications[i].ranks);
    }
  std::vector<HostId> hosts;
  for (std::size_t i = 0; i < applications.size(); ++i)
    std::ranges::copy(std::span(cores.taken()).subspan(starts[i], applications[i].ranks),
                      std::back_inserter(hosts));
  return hosts;
}

int start_ranks(std::span<const SpawnRequest> requests) {
  std::vector<Application> applications;
  for (const SpawnRequest& request : requests) applications.push_back(application_for(request));
  try {
    const std::vector<HostId> hosts = hosts_for(applications);
    if (hosts.empty()) raise(ErrorClass::Argument, "no process is asked for");
    return spawn_world(applications, hosts);
  } catch (const InputError& error) {
    throw InputError(format("MPI_Comm_spawn on rank {}: {}", current_rank(), error.what()));
  }
}

// Only the root reads the requests.
void spawn(const std::function<std::vector<SpawnRequest>()>& read_requests, int root, CommHandle handle,
           CommHandle* result, int* codes) {
  mpi::Comm& comm = intracomm_of(handle);
  required(result) = kCommNull;
  const Ref<mpi::Comm> children = connections().spawn(comm, checked_leader(root, comm), [&] {
    const std::vector<SpawnRequest> requests = read_requests();
    try {
      return start_ranks(requests);
    } catch (const mpi::Error& error) {
      if (!codes || error.kind != ErrorClass::Spawn) throw;
      const int code = error_code(error);
      for (const SpawnRequest& request : requests) codes = std::fill_n(codes, request.ranks, code);
      throw;
    }
  });
  if (codes) std::fill_n(codes, children->peers, kSuccess);
  *result = child_handle(handle, children);
}

void Comm_spawn(const char* command, char** arguments, int ranks, InfoHandle info, int root, CommHandle comm,
                CommHandle* result, int* codes) {
  spawn(
      [&] {
        return std::vector<SpawnRequest>{{command, arguments, ranks, info}};
      },
      root, comm, result, codes);
}

void Comm_spawn_multiple(int count, char** commands, char*** arguments, const int* ranks,
                         AnyHandleArray infos, int root, CommHandle comm, CommHandle* result, int* codes) {
  const auto read_requests = [&] {
    if (count > 0 && infos.missing()) raise(ErrorClass::Argument, "the array of info objects is null");
    std::vector<SpawnRequest> requests(checked_array_length(count));
    for (int i = 0; i < count; ++i)
      requests[i] = {array_of(commands, count)[i], arguments ? arguments[i] : nullptr,
                     array_of(ranks, count)[i], infos[i]};
    return requests;
  };
  spawn(read_requests, root, comm, result, codes);
}

void Comm_get_parent(CommHandle* result) {
  meet_parents();  // a rank that uses only sessions has not yet
  const Parent* parent = parents.find(current_rank());
  required(result) = parent ? parent->comm : kCommNull;
}

}  // namespace

void meet_parents() {
  if (current_rank() < settings().ranks || parents.find(current_rank())) return;
  parents->comm = to_handle(connections().meet_parents());
  give_name(parents->comm, "MPI_COMM_PARENT");
}

}  // namespace emu::shim
