#include "launcher/outputs.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/inputs.h"
#include "libemu/base/whole_file.h"
#include "replay/emulator.h"

namespace emu {
namespace {

namespace fs = std::filesystem;

struct OutputOption {
  std::string Settings::*path;
  const char* name;
};

constexpr OutputOption kOutputOptions[] = {{&Settings::summary, "summary"},
                                           {&Settings::save_kernels, "saved kernels"},
                                           {&Settings::advise, "draft profile"},
                                           {&Settings::trace, "trace"}};
constexpr const char* kRecording = "recording";

// How each output starts.
constexpr std::pair<std::string_view, std::string_view> kOpenings[] = {
    {"summary", "{\n  \"format\": 1,\n  \"emurun_version\""},
    {"saved kernels", "# Written by emurun --save-kernels"},
    {"draft profile", "# A draft profile, from"},
    {"trace", "{\"traceEvents\":["},
    {"trace", "%EventDef Paje"},
    {kRecording, EMU_TRACE_MAGIC}};

bool is_earlier_output(const ReplacedFile& file) {
  char start[64] = {};
  std::ifstream(file.path, std::ios::binary).read(start, sizeof start - 1);
  return std::ranges::any_of(kOpenings, [&](const auto& opening) {
    return opening.first == file.output && std::string_view(start).starts_with(opening.second);
  });
}

bool is_file_of_rank(const fs::path& file, int ranks) {
  const std::string name = file.filename();
  if (!name.starts_with("rank-")) return false;
  const long rank = std::strtol(name.c_str() + name.find('-') + 1, nullptr, 10);
  return rank >= 0 && (ranks == 0 || rank < ranks) && name == format("rank-{}.txt", rank);
}

const ReplacedFile* replaced_at(const std::vector<ReplacedFile>& files, const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? find_replaced(files, status) : nullptr;
}

void refuse_open_inputs(const std::vector<ReplacedFile>& files) {
  std::error_code no_listing;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd", no_listing)) {
    const int descriptor = std::stoi(entry.path().filename());
    const ReplacedFile* file = replaced_at(files, entry.path());
    if (file && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_WRONLY)
      throw InputError(overwrite_refusal(
          *file, descriptor == 0 ? "is the program's standard input"
                                 : format("the program gets as descriptor {}", descriptor)));
  }
}

}  // namespace

FileVersion version_of(const struct stat& status) {
  return {status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

std::vector<ReplacedFile> files_replaced_by(const Settings& settings) {
  std::vector<ReplacedFile> files;
  const auto add = [&](const std::string& path, const char* output) {
    if (struct stat status{}; stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
      files.push_back({version_of(status), path, output});
  };
  for (const auto& [path, name] : kOutputOptions)
    if (!(settings.*path).empty()) add(settings.*path, name);
  if (!settings.record.empty()) {
    for (const std::string& folder : {settings.record, settings.record + "/" EMU_UNFINISHED_FOLDER}) {
      std::error_code missing;
      for (fs::directory_iterator entry(folder, missing), end; entry != end; entry.increment(missing))
        if (is_file_of_rank(entry->path(), settings.ranks)) add(entry->path(), kRecording);
    }
  }
  std::ranges::sort(files, {}, &ReplacedFile::version);
  return files;
}

const ReplacedFile* find_replaced(const std::vector<ReplacedFile>& files, const struct stat& status) {
  const auto found = std::ranges::lower_bound(files, version_of(status), {}, &ReplacedFile::version);
  return found != files.end() && found->version == version_of(status) ? &*found : nullptr;
}

std::string overwrite_refusal(const ReplacedFile& file, std::string_view use) {
  return format("the {} would overwrite {}, which {}. Name another {}.", file.output, file.path, use,
                file.output == kRecording ? "folder" : "file");
}

void prepare_outputs(Settings& settings) {
  std::vector<fs::path> taken;
  for (const auto& [option, name] : kOutputOptions) {
    std::string& path = settings.*option;
    if (path.empty()) continue;
    // With links resolved, the output replaces the file that a link points to, and not the link.
    const fs::path file = path = fs::weakly_canonical(path);
    std::error_code missing;
    const bool is_recorded = !settings.record.empty() && is_file_of_rank(file, settings.ranks) &&
                             fs::equivalent(file.parent_path(), settings.record, missing);
    if (is_recorded || std::ranges::any_of(taken, [&](const fs::path& other) {
          return file == other || fs::equivalent(file, other, missing);
        }))
      throw InputError(overwrite_refusal({.path = path, .output = name}, "is another output"));
    check_writable(path);
    taken.push_back(file);
  }
}

void refuse_known_inputs(const std::vector<ReplacedFile>& files, const std::vector<std::string>& command) {
  if (files.empty()) return;
  for (const Input& input : noted_inputs())
    if (const ReplacedFile* file = replaced_at(files, input.path))
      throw InputError(overwrite_refusal(*file, format("the run reads ({} {})", input.kind, input.path)));
  refuse_open_inputs(files);
  // An argument may match by chance, and the command must still run a second time. Should the program read
  // that earlier output after all, the shim will see it.
  for (const std::string& path : possible_paths(command))
    if (const ReplacedFile* file = replaced_at(files, path); file && !is_earlier_output(*file))
      throw InputError(overwrite_refusal(*file, format("is among the program's arguments, as {}", path)));
}

std::vector<std::string> possible_paths(const std::vector<std::string>& command) {
  std::vector<std::string> paths;
  for (std::size_t i = 1; i < command.size(); ++i) {
    const std::string& word = command[i];
    std::size_t start = 0;
    do {
      if (word.size() - start < FILENAME_MAX) paths.push_back(word.substr(start));
      start = word.find('=', start) + 1;
    } while (start != 0);
  }
  return paths;
}

}  // namespace emu
