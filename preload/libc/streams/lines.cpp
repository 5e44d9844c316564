#include "preload/libc/streams/lines.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <mutex>
#include <string>

#include "launcher/settings.h"
#include "libemu/base/format.h"
#include "preload/core/per_rank.h"
#include "preload/libc/streams/descriptors.h"
#include "preload/libc/streams/repeated.h"
#include "preload/libc/streams/streams.h"

namespace emu::shim {
namespace {

constexpr std::size_t kLongestLine = std::size_t{1} << 20;  // binary output may never have a newline
constexpr int kNobody = -1;
constexpr int kForever = -1;

std::atomic<int> seconds_for_reader = kForever;
int first_error_of_stdout = 0;
bool status_line_is_showing = false;

struct Unfinished {
  std::recursive_mutex mutex;  // a signal handler may print too
  std::array<std::string, 2> lines;

  std::string& of(int output) { return lines[output - STDOUT_FILENO]; }
};
PerRank<Unfinished> unfinished;

// The rank whose line has come out without its newline. A terminal shows both outputs in one place.
int& rank_in_mid_line(int output) {
  static const bool merged = is_same_file(real_descriptor(STDOUT_FILENO), real_descriptor(STDERR_FILENO));
  static std::array<int, 2> ranks = {kNobody, kNobody};
  return ranks[merged ? 0 : output - STDOUT_FILENO];
}

bool reader_is_ready(int output) {
  pollfd wanted{real_descriptor(output), POLLOUT, 0};
  timespec left{seconds_for_reader, 0};  // the kernel counts it down
  long ready = 0;
  do ready = syscall(SYS_ppoll, &wanted, 1, seconds_for_reader == kForever ? nullptr : &left, nullptr, 0);
  while (ready < 0 && errno == EINTR);
  if (ready == 0) seconds_for_reader = 0;
  return ready != 0;
}

// The system call, since write() would let a thread be cancelled in the middle of our work.
bool write_fully(int output, std::string_view text) {
  while (!text.empty()) {
    const bool must_not_block = seconds_for_reader != kForever;
    if (must_not_block && !reader_is_ready(output)) return true;
    const long written = syscall(SYS_write, real_descriptor(output), text.data(),
                                 must_not_block ? std::min<std::size_t>(text.size(), PIPE_BUF) : text.size());
    if (written > 0) text.remove_prefix(written);
    if (written >= 0 || errno == EINTR) continue;
    if (errno == EAGAIN) {
      reader_is_ready(output);
      continue;
    }
    if (output == STDOUT_FILENO && errno != EBADF && first_error_of_stdout == 0)
      first_error_of_stdout = errno;
    return false;
  }
  return true;
}

// As mpiexec -l.
std::string labelled(int rank, std::string_view text, bool starts_line) {
  const std::string label = "[" + std::to_string(rank) + "] ";
  std::string lines;
  for (const char letter : text) {
    if (starts_line) lines += label;
    lines += letter;
    starts_line = letter == '\n';
  }
  return lines;
}

bool write_as(int rank, int output, std::string_view text) {
  if (text.empty()) return true;
  int& last = rank_in_mid_line(output);
  const bool starts_line = last != rank;
  if (last != kNobody && starts_line) write_fully(output, "\n");
  last = text.ends_with('\n') ? kNobody : rank;
  if (rank != kNobody && settings().label_lines)
    return write_fully(output, labelled(rank, text, starts_line));
  return write_fully(output, text);
}

}  // namespace

ssize_t write_lines(int output, std::string_view text) {
  const auto size = static_cast<ssize_t>(text.size());
  erase_status_line();
  const std::scoped_lock lock(unfinished->mutex);
  text = without_repeated_output(output, text);
  std::string& held = unfinished->of(output);
  std::size_t ready = text.rfind('\n') + 1;  // 0 if there is none
  if ((ready == 0 ? held.size() : 0) + text.size() - ready > kLongestLine) ready = text.size();

  bool succeeded = true;
  if (ready > 0) {
    const std::string_view head = text.substr(0, ready);
    succeeded = write_as(current_rank(), output, held.empty() ? head : held.append(head));
    std::string().swap(held);
  }
  held.append(text.substr(ready));
  return succeeded ? size : -1;
}

void write_unfinished_lines(int rank) {
  Unfinished* own = unfinished.find(rank);
  if (!own) return;
  // The lock may belong to a thread that will never run again.
  const std::unique_lock lock(own->mutex, std::try_to_lock);
  if (!lock) return;
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    write_as(rank, output, std::exchange(own->of(output), {}));
}

void note_begun_line(int rank, int output) { rank_in_mid_line(output) = rank; }

void show_prompt(int descriptor) {
  if (descriptor != STDIN_FILENO || !ranks_own_streams()) return;
  const int error = errno;
  if (isatty(descriptor)) write_unfinished_lines(current_rank());
  errno = error;
}

int error_of_stdout() { return first_error_of_stdout; }

void stop_waiting_for_readers(int seconds) { seconds_for_reader = seconds; }

void write_to_real_stderr(std::string_view text) { write_as(kNobody, STDERR_FILENO, text); }

// The cursor goes back to the margin, so that the program's next line overwrites this one.
void show_status_line(std::string_view text) {
  write_to_real_stderr(format("\033[K{}\r", text));
  status_line_is_showing = true;
}

void erase_status_line() {
  if (std::exchange(status_line_is_showing, false)) write_to_real_stderr("\033[K");
}

}  // namespace emu::shim
