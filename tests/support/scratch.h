// A folder for a test's files, removed with them.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "libemu/base/error.h"

class Scratch {
 public:
  Scratch() { EMU_ASSERT(mkdtemp(folder_.data()) != nullptr); }
  Scratch(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(folder_); }

  const std::string& folder() const { return folder_; }

  std::string write(const std::string& name, const std::string& text) const {
    std::string path = folder_ + "/" + name;
    std::ofstream(path, std::ios::binary) << text;
    return path;
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "emurun test XXXXXX";
};
