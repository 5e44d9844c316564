// Output files that appear whole or not at all, and never in place of an input. Failures throw InputError.
#pragma once

#include <string>
#include <string_view>

namespace emu {

// Words the failure that errno holds.
using WriteComplaint = std::string (*)(const std::string& path);
std::string cannot_write(const std::string& path);

class WholeFile {
 public:
  explicit WholeFile(std::string path, WriteComplaint complaint = cannot_write);
  WholeFile(const WholeFile&) = delete;
  WholeFile& operator=(const WholeFile&) = delete;
  ~WholeFile();

  void write(std::string_view text);

  // Does all that publish() would, short of replacing the file.
  void complete_draft();

  // Gives the file its name. If that is an input's, the error tells which other name it got.
  void publish();

 private:
  void flush();
  void check(bool succeeded) const;

  std::string path_;
  std::string draft_path_;
  WriteComplaint complaint_;
  int file_;
  std::string buffer_;
};

void write_whole_file(const std::string& path, std::string_view contents);

// Finds out before a long run whether the file could be written. An existing one is left as it is.
void check_writable(const std::string& path);

// The name that a file has for a moment before it gets its own.
std::string draft_of(const std::string& path);

// Leaves the cause of a failure in errno.
bool write_all(int file, const void* data, std::size_t size);

}  // namespace emu
