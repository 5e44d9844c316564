#include "libemu/mpi/dynamic/connections.h"

#include <optional>
#include <utility>

#include "libemu/mpi/coll/agenda.h"
#include "libemu/mpi/coll/selection.h"
#include "libemu/mpi/constructors/communicators.h"

namespace emu::mpi {
namespace {

// Their addresses tell the three calls apart.
const char kAccepting = 0, kConnecting = 0, kSpawning = 0;

// Our end and theirs.
std::pair<Ref<Comm>, Ref<Comm>> make_bridge(Job& job, int other) {
  const auto context = std::make_shared<Context>(job, Group::of(std::vector{job.current().rank, other}));
  return {make_comm(context, 0), make_comm(context, 1)};
}

Ref<Comm> cross(Comm& comm, int root, const Ref<Comm>& bridge) {
  return create_intercomm(comm, root, bridge ? Bridge{bridge.get(), 1 - bridge->rank} : Bridge{});
}

Ref<Comm> link_groups(const void* kind, Comm& comm, int root, const std::function<Ref<Comm>()>& find_bridge) {
  announce(comm, kind, Form::Blocking, {.root = root});
  Collective call(comm);
  const auto failure = comm.local->meet<std::optional<Error>>(call.tag, comm.size);
  Ref<Comm> bridge;
  try {
    if (comm.rank == root) bridge = find_bridge();
  } catch (const Error& error) {
    *failure = error;
  }
  bcast_binomial(call, hollow_buffer(sizeof(int)), root);
  if (*failure) throw Error(**failure);
  return cross(comm, root, bridge);
}

}  // namespace

std::string Connections::open_port() {
  const Process& process = job_.current();
  std::string name = format("emurun-port#{}@{}", ports_opened_++, process.rank);
  ports_[name].owner = process.rank;
  return name;
}

Connections::Port& Connections::port_named(const std::string& name) {
  const auto found = ports_.find(name);
  if (found == ports_.end()) raise(ErrorClass::Port, "no rank of this run has an open port named '{}'", name);
  return found->second;
}

Connections::Port& Connections::own_port(const std::string& name) {
  Port& port = port_named(name);
  if (port.owner != job_.current().rank)
    raise(ErrorClass::Port, "the port '{}' was opened by rank {}", name, port.owner);
  return port;
}

void Connections::close_port(const std::string& port) {
  job_.make_progress();
  const Port closed = std::move(own_port(port));
  ports_.erase(port);
  for (Knock* knock : closed.knocks) answer(*knock, nullptr);
  for (Actor* listener : closed.listeners) job_.engine.wake(*listener);
}

void Connections::publish(const std::string& service, const std::string& port) {
  job_.make_progress();
  if (!services_.emplace(service, port).second)
    raise(ErrorClass::Service, "the name '{}' is published already", service);
}

void Connections::unpublish(const std::string& service, const std::string& port) {
  job_.make_progress();
  const auto found = services_.find(service);
  if (found == services_.end() || found->second != port)
    raise(ErrorClass::Service, "the name '{}' is not published for that port", service);
  services_.erase(found);
}

// It takes time, since a client may ask until the name is there.
std::string Connections::look_up(const std::string& service) {
  job_.engine.advance(job_.platform.calls.probe);
  job_.make_progress();
  if (const auto found = services_.find(service); found != services_.end()) return found->second;
  job_.yield();
  raise(ErrorClass::Name, "no rank of this run has published the name '{}'", service);
}

void Connections::answer(Knock& knock, Ref<Comm> bridge) {
  knock.is_answered = true;
  knock.answered_at = job_.clock();
  knock.bridge = std::move(bridge);
  job_.release(*knock.client);
}

Ref<Comm> Connections::await_knock(const std::string& name) {
  job_.make_progress();
  while (own_port(name).knocks.empty()) {
    own_port(name).listeners.push_back(&job_.actor());
    job_.await();
    std::erase(own_port(name).listeners, &job_.actor());
  }
  std::deque<Knock*>& knocks = own_port(name).knocks;
  Knock& knock = *knocks.front();
  knocks.pop_front();
  auto [ours, theirs] = make_bridge(job_, knock.client->owner);
  answer(knock, std::move(theirs));
  return ours;
}

Ref<Comm> Connections::knock_at(const std::string& name) {
  job_.make_progress();
  Port& port = port_named(name);
  if (port.owner == job_.current().rank) raise(ErrorClass::Port, "the port '{}' is this rank's own", name);
  Knock knock{&job_.actor()};
  port.knocks.push_back(&knock);
  for (Actor* listener : port.listeners) job_.release(*listener);
  while (!knock.is_answered) job_.await();
  job_.engine.advance(std::max(0.0, knock.answered_at - job_.clock()));
  if (!knock.bridge) raise(ErrorClass::Port, "the port '{}' was closed before anybody accepted", name);
  return knock.bridge;
}

Ref<Comm> Connections::accept(Comm& comm, int root, const std::function<std::string()>& port) {
  return link_groups(&kAccepting, comm, root, [&] { return await_knock(port()); });
}

Ref<Comm> Connections::connect(Comm& comm, int root, const std::function<std::string()>& port) {
  return link_groups(&kConnecting, comm, root, [&] { return knock_at(port()); });
}

Ref<Comm> Connections::spawn(Comm& comm, int root, const std::function<int()>& start) {
  return link_groups(&kSpawning, comm, root, [&] {
    job_.make_progress();  // which cores are free depends on the time
    const int first = start();
    if (std::ranges::any_of(job_.processes().subspan(first), &Process::slot))
      job_.selection->note_shared_hosts();
    auto [ours, theirs] = make_bridge(job_, first);
    bridges_to_parents_[first] = std::move(theirs);
    return ours;
  });
}

Ref<Comm> Connections::meet_parents() {
  const Process& process = job_.current();
  const auto entry = bridges_to_parents_.extract(process.rank);
  return cross(*process.world, 0, entry ? entry.mapped() : nullptr);
}

void disconnect(Comm& comm) {
  const Comm& world = *comm.job().current().world;
  const bool is_within_world =
      world.size == comm.job().size() || world.local->group->contains(*comm.local->group);
  if (is_within_world && !comm.is_inter()) return;
  announce(comm, disconnect);
  Collective call(comm);
  barrier(call, {});
}

}  // namespace emu::mpi
