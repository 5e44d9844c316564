#include "preload/libc/streams/repeated.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "preload/core/run.h"
#include "preload/libc/streams/descriptors.h"
#include "preload/libc/streams/lines.h"

namespace emu::shim {
namespace {

Transferred* repeated = nullptr;
std::size_t input_repeated = 0;

}  // namespace

void repeat_in_first_rank(Transferred transferred) {
  repeated = new Transferred(std::move(transferred));
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    if (repeated->printed[output - STDOUT_FILENO].letters > 0) note_begun_line(0, output);
}

ssize_t read_repeated_input(int descriptor, void* data, std::size_t size) {
  if (!repeated || input_repeated == repeated->input.size() || !is_real_input(descriptor)) return 0;
  const std::size_t count = repeated->input.copy(static_cast<char*>(data), size, input_repeated);
  input_repeated += count;
  return static_cast<ssize_t>(count);
}

std::string_view without_repeated_output(int output, std::string_view text) {
  // The process got no further than its first MPI call, so what follows that is new.
  if (!repeated || current_rank() != 0 || current_process().main.last_call != &mpi::kNoCall) return text;
  auto& [lines, letters] = repeated->printed[output - STDOUT_FILENO];
  for (; lines > 0; --lines) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  const std::size_t known = std::min({letters, text.find('\n'), text.size()});
  letters = known < text.size() ? 0 : letters - known;
  return text.substr(known);
}

}  // namespace emu::shim
