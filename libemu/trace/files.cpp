#include "libemu/trace/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <queue>
#include <utility>

#include "libemu/base/format.h"
#include "libemu/base/whole_file.h"

namespace emu::trace {
namespace {

constexpr int kFirstKeptDescriptor = 512;  // above the small numbers that programs pick for dup2()
constexpr std::size_t kShortestRead = 32;

}  // namespace

std::string cannot_write_trace(const std::string& path) {
  return format(
      "cannot write the trace {}: {}.\nChoose a folder that is writable and has room, or make the trace "
      "smaller "
      "with --trace-ranks and --trace-window.",
      path, std::strerror(errno));
}

Spool::Spool(std::string trace_path, OnFailure on_failure)
    : path_(std::move(trace_path)), on_failure_(on_failure) {
  const std::string name = format("{}.{}.events", path_, getpid());
  const int opened = open(name.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (opened < 0) on_failure_(cannot_write_trace(path_));
  unlink(name.c_str());
  file_ = fcntl(opened, F_DUPFD_CLOEXEC, std::min(kFirstKeptDescriptor, getdtablesize() / 2));
  if (file_ < 0) on_failure_(cannot_write_trace(path_));
  close(opened);
  batch_.reserve(kBatch);
}

Spool::~Spool() { close(file_); }

void Spool::spill() {
  std::ranges::stable_sort(batch_, {}, &Span::begin);
  if (!write_all(file_, batch_.data(), batch_.size() * sizeof(Span))) {
    const std::string message = cannot_write_trace(path_);
    close(std::exchange(file_, -1));  // which leaves room for the other results
    on_failure_(message);
  }
  spilled_ += batch_.size();
  batch_.clear();
}

void Spool::read_in_order(const std::function<void(const Span&)>& visit) {
  spill();
  struct Reader {
    std::size_t next, end;     // what is still on disk
    std::vector<Span> loaded;  // the earliest last
  };
  std::vector<Reader> readers;
  for (std::size_t first = 0; first < spilled_; first += kBatch)
    readers.push_back({first, std::min(first + kBatch, spilled_)});

  using Head = std::pair<Seconds, std::size_t>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto enter_head = [&](std::size_t index) {
    auto& [next, end, loaded] = readers[index];
    if (loaded.empty()) {
      if (next == end) return;
      loaded.resize(std::min(end - next, std::max(kBatch / readers.size(), kShortestRead)));
      const auto size = static_cast<ssize_t>(loaded.size() * sizeof(Span));
      if (pread(file_, loaded.data(), size, static_cast<off_t>(next * sizeof(Span))) != size)
        on_failure_(cannot_write_trace(path_));
      next += loaded.size();
      std::ranges::reverse(loaded);
    }
    heads.emplace(loaded.back().begin, index);
  };
  for (std::size_t index = 0; index < readers.size(); ++index) enter_head(index);
  while (!heads.empty()) {
    const std::size_t index = heads.top().second;
    heads.pop();
    visit(readers[index].loaded.back());
    readers[index].loaded.pop_back();
    enter_head(index);
  }
}

}  // namespace emu::trace
