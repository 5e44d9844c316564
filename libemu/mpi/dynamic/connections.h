// Groups that have no communicator in common find each other: at a port, or because one started the other.
//
// Their leaders get a bridge of their own, and from there on the messages are those of create_intercomm().
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "libemu/mpi/job.h"

namespace emu::mpi {

class Connections {
 public:
  explicit Connections(Job& job) : job_(job) {}

  // All the calls are for the running actor.
  std::string open_port();
  void close_port(const std::string& port);

  void publish(const std::string& service, const std::string& port);
  void unpublish(const std::string& service, const std::string& port);
  std::string look_up(const std::string& service);

  // These three are collective. Only the root calls the function, and all raise the error that it may raise.
  Ref<Comm> accept(Comm& comm, int root, const std::function<std::string()>& port);
  Ref<Comm> connect(Comm& comm, int root, const std::function<std::string()>& port);
  // `start` adds a world to the job, and returns its first rank.
  Ref<Comm> spawn(Comm& comm, int root, const std::function<int()>& start);

  // The other side of spawn(), which is collective over the new world.
  Ref<Comm> meet_parents();

 private:
  // It lies on the stack of the client's root.
  struct Knock {
    Actor* client;
    bool is_answered = false;
    Seconds answered_at = 0;
    Ref<Comm> bridge;  // null if the port was closed
  };

  struct Port {
    int owner = 0;
    std::deque<Knock*> knocks;
    std::vector<Actor*> listeners;
  };

  Port& port_named(const std::string& name);
  Port& own_port(const std::string& name);
  void answer(Knock& knock, Ref<Comm> bridge);
  Ref<Comm> await_knock(const std::string& name);
  Ref<Comm> knock_at(const std::string& name);

  Job& job_;
  std::uint64_t ports_opened_ = 0;
  std::map<std::string, Port> ports_;
  std::map<std::string, std::string> services_;
  std::map<int, Ref<Comm>> bridges_to_parents_;  // by the first rank of a world
};

// What MPI_Comm_disconnect adds to freeing, between groups or worlds: when it returns, all sides are done
// with the communicator.
void disconnect(Comm& comm);

}  // namespace emu::mpi
