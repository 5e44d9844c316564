#include "libemu/memory/limits.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <string_view>

namespace emu {
namespace {

constexpr Bytes kMiB = Bytes{1} << 20;
constexpr Bytes kUnlimited = Bytes{1} << 60;

// Read without the heap or any function that the shim interposes.
class KernelFile {
 public:
  explicit KernelFile(const std::string& path) {
    const long file = syscall(SYS_open, path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    text_ = {buffer_.data(),
             static_cast<std::size_t>(std::max(0L, syscall(SYS_read, file, buffer_.data(), buffer_.size())))};
    syscall(SYS_close, file);
  }

  // The number on the line that starts with `key`. A missing one, or "max", gives `otherwise`.
  Bytes number(std::string_view key, Bytes otherwise) const {
    std::size_t at = text_.find(key);
    while (at != std::string_view::npos && at != 0 && text_[at - 1] != '\n') at = text_.find(key, at + 1);
    if (at != std::string_view::npos) at = text_.find_first_not_of(" \t", at + key.size());
    Bytes value = 0;
    if (at == std::string_view::npos || std::from_chars(&text_[at], text_.end(), value).ec != std::errc{})
      return otherwise;
    return text_.substr(at, text_.find('\n', at) - at).ends_with("kB") ? value * 1024
                                                                       : std::min(value, kUnlimited);
  }

 private:
  std::array<char, 4096> buffer_;
  std::string_view text_;
};

Bytes number_in(const std::string& path, Bytes otherwise) { return KernelFile(path).number("", otherwise); }

}  // namespace

// A small process is not the one that the kernel would kill, nor the one that could help.
bool Headroom::is_short() const {
  return left < std::min(held / 8, std::clamp(limit / 32, 32 * kMiB, 256 * kMiB));
}

MemoryLimits::MemoryLimits(const std::string& root)
    : root_(root), host_file_(root + "/proc/meminfo"), process_file_(root + "/proc/self/status") {
  rlimit resident{};
  getrlimit(RLIMIT_RSS, &resident);
  resident_limit_ = static_cast<Bytes>(std::min<rlim_t>(resident.rlim_cur, kUnlimited));

  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(memberships, number, ':') &&
                                              std::getline(memberships, controllers, ':') &&
                                              std::getline(memberships, path);) {
    if (controllers.empty()) add_groups(root + "/sys/fs/cgroup", path, false);
    if (controllers == "memory") add_groups(root + "/sys/fs/cgroup/memory", path, true);
  }
}

// Every ancestor's limit applies. In a container, only the last few of them may be mounted.
void MemoryLimits::add_groups(const std::string& mount, std::string path, bool is_version_1) {
  if (path == "/") path.clear();
  for (;; path.erase(path.rfind('/'))) {
    const std::string prefix = mount + path + "/memory.";
    const Bytes limit = number_in(prefix + (is_version_1 ? "limit_in_bytes" : "max"), kUnlimited);
    if (limit < kUnlimited)
      groups_.push_back({limit,
                         number_in(prefix + (is_version_1 ? "memsw.limit_in_bytes" : "swap.max"), kUnlimited),
                         is_version_1, prefix + (is_version_1 ? "usage_in_bytes" : "current"),
                         prefix + (is_version_1 ? "memsw.usage_in_bytes" : "swap.current"), prefix + "stat"});
    if (path.find('/') == std::string::npos) return;
  }
}

Headroom MemoryLimits::headroom() const {
  const KernelFile process(process_file_);
  const Bytes own = process.number("RssAnon:", 0) + process.number("VmPTE:", 0);
  const KernelFile host(host_file_);
  const Bytes free_swap = host.number("SwapFree:", 0);
  Headroom tightest{"the host", host.number("MemTotal:", kUnlimited) + host.number("SwapTotal:", 0),
                    host.number("MemAvailable:", kUnlimited) + free_swap,
                    own + process.number("RssShmem:", 0) + process.number("VmSwap:", 0)};
  const auto consider = [&](const char* name, Bytes limit, Bytes left) {
    if (left < tightest.left) tightest = {name, limit, left, tightest.held};
  };

  for (const Group& group : groups_) {
    // Cached files count as used, but the kernel gives them up first.
    const KernelFile statistics(group.statistics_file);
    const Bytes cached =
        statistics.number(group.is_version_1 ? "total_active_file " : "active_file ", 0) +
        statistics.number(group.is_version_1 ? "total_inactive_file " : "inactive_file ", 0) +
        statistics.number("slab_reclaimable ", 0);
    const Bytes in_memory = group.limit - number_in(group.usage_file, 0) + cached;
    // Version 1 limits memory and swap together, and version 2 swap alone.
    const Bytes with_swap =
        group.swap_limit - number_in(group.swap_usage_file, 0) + (group.is_version_1 ? cached : in_memory);
    consider("this control group", group.limit, std::min(in_memory + free_swap, with_swap));
  }
  // Linux does not enforce this one, but users and batch systems state a budget with it.
  consider("`ulimit -m`", resident_limit_, resident_limit_ - own);
  return tightest;
}

std::int64_t MemoryLimits::exhausted_mappings() const {
  constexpr std::int64_t kSlack = 16;
  const std::int64_t limit = number_in(root_ + "/proc/sys/vm/max_map_count", kUnlimited);
  std::ifstream maps(root_ + "/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n') + kSlack >= limit ? limit : 0;
}

}  // namespace emu
