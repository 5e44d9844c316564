// emurun's side of wrapped_ranks.h: starts the wrapper for the other ranks, and brings them together.
#pragma once

#include <poll.h>

#include <chrono>
#include <functional>
#include <map>

#include "launcher/wrapped_ranks.h"

namespace emu {

class Gathering {
 public:
  // `start` runs the wrapper for a rank, and returns its process or throws InputError. Its second argument is
  // for kNamingVariable, or empty.
  Gathering(const std::string& ticket, int ranks, std::function<pid_t(int, const std::string&)> start);

  // What to wait for, and for at most how many milliseconds.
  std::vector<pollfd> descriptors() const { return {{listener_, POLLIN, 0}, {leader_, POLLIN, 0}}; }
  int patience() const { return script_began_ && !has_started_others_ ? 100 : -1; }

  void start_first() { start_rank(0, ""); }
  void serve();
  // After a signal that ends the run.
  void give_up() { is_given_up_ = true; }

  bool is_over() const { return rank_of_process_.empty(); }
  std::vector<pid_t> wrappers() const;
  // As from waitpid(): that of rank 0, or else the first failure.
  int status() const { return status_; }
  bool has_refused() const { return has_refused_; }

 private:
  struct Arrived {
    WrapperMessage message;
    int connection;
  };

  void start_rank(int rank, const std::string& name);
  void start_others(const std::string& name);
  void admit();
  void collect_ended();
  void begin_run();
  void release_others(int status);
  void refuse(const std::string& cause);

  int ranks_;
  std::function<pid_t(int, const std::string&)> start_;
  int listener_;
  int leader_ = -1;  // the connection of the process that runs the ranks, while it does
  std::optional<std::chrono::steady_clock::time_point> script_began_;
  bool has_started_others_ = false;
  bool has_refused_ = false;
  bool is_given_up_ = false;
  int status_ = 0;
  std::map<pid_t, int> rank_of_process_;
  std::map<int, int> ended_;  // the status by rank, of wrappers that will come to no more programs
  std::map<int, Arrived> arrived_;
  std::vector<int> awaiting_status_;
};

}  // namespace emu
