#include "launcher/gathering.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "launcher/say.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu {
namespace {

using Kind = WrapperMessage::Kind;

// Rank 0's script may wait for the others before it starts the program.
constexpr std::chrono::seconds kLongestStartAlone{2};
constexpr int kRefusedStatus = 2;

bool is_readable(int descriptor) {
  pollfd wanted{descriptor, POLLIN, 0};
  return poll(&wanted, 1, 0) > 0;
}

bool are_alike(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

// The wrapper has left it as emurun gave it.
bool is_as_given(int descriptor, int standard, int rank) {
  struct stat given {
  }, found{};
  const int error =
      standard == STDIN_FILENO && rank != 0 ? stat("/dev/null", &given) : fstat(standard, &given);
  return error == 0 && fstat(descriptor, &found) == 0 && are_alike(given, found);
}

void close_all(const std::vector<int>& descriptors) {
  for (const int descriptor : descriptors)
    if (descriptor >= 0) close(descriptor);
}

}  // namespace

Gathering::Gathering(const std::string& ticket, int ranks,
                     std::function<pid_t(int, const std::string&)> start)
    : ranks_(ranks), start_(std::move(start)), listener_(ranks > 1 ? listen_for_wrapped_ranks(ticket) : -1) {
  if (ranks > 1 && listener_ < 0)
    throw InputError(
        format("cannot make a socket for the wrapper: {}. Add --wrapper once.", std::strerror(errno)));
}

std::vector<pid_t> Gathering::wrappers() const {
  std::vector<pid_t> processes;
  for (const auto& [process, rank] : rank_of_process_) processes.push_back(process);
  return processes;
}

void Gathering::start_rank(int rank, const std::string& name) { rank_of_process_[start_(rank, name)] = rank; }

void Gathering::start_others(const std::string& name) {
  if (std::exchange(has_started_others_, true) || is_given_up_) return;
  try {
    for (int rank = 1; rank < ranks_ && !has_refused_; ++rank) {
      start_rank(rank, name);
      // Most end as soon as they have been heard, which keeps the processes few.
      while (is_readable(listener_)) admit();
      collect_ended();
    }
  } catch (const InputError& error) {
    refuse(error.what());
  }
}

void Gathering::admit() {
  pid_t process = 0;
  const int connection = accept_wrapped_rank(listener_, process);
  std::optional<WrapperMessage> message = connection < 0 ? std::nullopt : receive_message(connection);
  if (connection < 0 ? errno == EMFILE : !message) {
    close(connection);
    // Whoever still waits to be let in is then turned away.
    close(std::exchange(listener_, -1));
    return refuse("cannot hear the wrapper of every rank. Raise `ulimit -Hn`, or add --wrapper once.");
  }
  if (!message) return;
  if (message->kind == Kind::ScriptBegins) {
    if (!script_began_) script_began_ = std::chrono::steady_clock::now();
    close(connection);
    return;
  }
  const int rank = message->number;
  for (int standard = 0; int& descriptor : message->descriptors)
    if (is_as_given(descriptor, standard++, rank)) close(std::exchange(descriptor, -1));
  if (arrived_.contains(rank) || (rank == 0 && leader_ >= 0))
    refuse(
        format("the wrapper of rank {} starts two MPI programs at once. Start one after the other, or add "
               "--wrapper once.",
               rank));
  Arrived& arrived = arrived_[rank] = {std::move(*message), connection};
  if (has_refused_) return refuse("");
  // The wrapper has become the program, so nobody is left to want its status.
  if (rank != 0 && rank_of_process_.contains(process)) {
    send_message(connection, {Kind::Status, 0});
    close(std::exchange(arrived.connection, -1));
  }
}

void Gathering::begin_run() {
  leader_ = arrived_.at(0).connection;
  for (const auto& [rank, arrived] : std::exchange(arrived_, {})) {
    send_message(leader_, arrived.message);
    close_all(arrived.message.descriptors);
    if (rank != 0 && arrived.connection >= 0) awaiting_status_.push_back(arrived.connection);
  }
  send_message(leader_, {.kind = Kind::Streams, .descriptors = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}});
}

void Gathering::release_others(int status) {
  for (const int connection : awaiting_status_) send_message(connection, {Kind::Status, status});
  close_all(std::exchange(awaiting_status_, {}));
}

void Gathering::refuse(const std::string& cause) {
  if (!std::exchange(has_refused_, true)) say(cause);
  for (const auto& [rank, arrived] : std::exchange(arrived_, {})) {
    close_all(arrived.message.descriptors);
    if (arrived.connection < 0) continue;
    send_message(arrived.connection, {Kind::Status, kRefusedStatus});
    close(arrived.connection);
  }
}

void Gathering::serve() {
  collect_ended();
  if (is_readable(leader_)) {
    const std::optional<WrapperMessage> ending = receive_message(leader_);
    release_others(ending ? ending->number : 1);
    close(std::exchange(leader_, -1));
  }
  while (is_readable(listener_)) admit();
  if (const auto first = arrived_.find(0); first != arrived_.end())
    start_others(std::string(first->second.message.name_if_restarted));
  else if (script_began_ && !ended_.contains(0) &&
           std::chrono::steady_clock::now() - *script_began_ > kLongestStartAlone)
    start_others("");

  if (is_given_up_ && !arrived_.empty())
    return refuse("a signal has come before every rank's wrapper had started its program.");
  if (std::ssize(arrived_) == ranks_) return begin_run();
  for (const auto& [rank, status] : ended_)
    if (!arrived_.empty() && !arrived_.contains(rank))
      return refuse(format(
          "the wrapper of rank {} has ended, with status {}, but that of rank {} has come to an MPI program. "
          "Let it start the same programs for every rank, or add --wrapper once.",
          rank, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), arrived_.begin()->first));
}

void Gathering::collect_ended() {
  int status = 0;
  for (pid_t process = 0; (process = waitpid(-1, &status, WNOHANG)) > 0;) {
    const auto wrapper = rank_of_process_.extract(process);
    if (!wrapper) continue;
    ended_[wrapper.mapped()] = status;
    if (status != 0 && (status_ == 0 || wrapper.mapped() == 0)) status_ = status;
  }
}

}  // namespace emu
