#include "preload/libc/resources/host_names.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <set>
#include <vector>

#include "libemu/base/format.h"
#include "preload/core/process_ids.h"
#include "preload/core/run.h"
#include "preload/core/spin_lock.h"

namespace emu::shim {
namespace {

constexpr std::string_view kSegmentFolder = "/dev/shm/";

SpinLock host_names_lock;
auto& local_paths = *new std::set<std::string, std::less<>>;  // those that some rank has made
std::atomic<bool> has_local_paths = false;
auto& paths_to_remove = *new std::set<std::string>;
auto& removals = *new std::vector<std::function<void()>>;

bool is_segment(std::string_view path) {
  return path.starts_with(kSegmentFolder) && path.size() > kSegmentFolder.size() &&
         path.find('/', kSegmentFolder.size()) == std::string_view::npos;
}

// One that no rank has made is taken to be on every host, as after a job script has copied it there.
bool belongs_to_one_host(const char* path, RankPath::Use use) {
  if (is_local_path(path)) return true;
  if (use == RankPath::Use::Look || !is_segment(path)) return false;
  note_local_path(path);
  return true;
}

}  // namespace

int number_of_host(HostId host) {
  const HostId first = job().process(0).host;
  return host == first ? 0 : host < first ? host + 1 : host;
}

int number_of_own_host() { return has_rank_state() ? number_of_host(current_process().host) : 0; }

bool is_local_path(std::string_view path) {
  if (!has_local_paths) return false;
  const std::lock_guard lock(host_names_lock);
  return local_paths.contains(path);
}

std::string suffix_of_own_host() {
  const int number = number_of_own_host();
  return number == 0 ? "" : format("@{:x}.{}", emulator_pid(), number);
}

void remove_at_end_of_run(std::function<void()> remove) {
  const std::lock_guard lock(host_names_lock);
  removals.push_back(std::move(remove));
}

void remove_things_of_other_hosts() {
  if (system_call(SYS_getpid) != emulator_pid()) return;
  for (const std::string& path : paths_to_remove) system_call(SYS_unlink, as_word(path.c_str()));
  for (const auto& remove : removals) remove();
}

void note_local_path(std::string_view path) {
  const std::lock_guard lock(host_names_lock);
  local_paths.emplace(path);
  has_local_paths = true;
}

RankPath::RankPath(const char* path, Use use) : given_(path) {
  if (!path || !has_rank_state()) return;
  if (const std::string_view text = path; text.starts_with("/proc/") && !forked_from_rank) {
    const std::string own = format("/proc/{}/", pid_of_rank(current_rank()));
    if (text.starts_with(own)) own_ = format("/proc/self/{}", text.substr(own.size()));
  }
  if (!belongs_to_one_host(path, use) || number_of_own_host() == 0) return;
  own_ = path + suffix_of_own_host();
  if (use == Use::Look) return;
  std::error_code no_folder;
  const std::string whole = std::filesystem::absolute(own_, no_folder);
  const std::lock_guard lock(host_names_lock);
  paths_to_remove.insert(whole);
}

std::string name_on_own_host(const char* name, std::string_view prefix, RankPath::Use use) {
  std::string_view bare = name;
  bare.remove_prefix(std::min(bare.find_first_not_of('/'), bare.size()));
  const std::string path = format("{}{}{}", kSegmentFolder, prefix, bare);
  return name + std::string(RankPath(path.c_str(), use)).substr(path.size());
}

}  // namespace emu::shim
