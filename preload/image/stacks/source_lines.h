// The source line of an instruction, from its object's debug information.
#pragma once

#include <map>
#include <string>
#include <vector>

struct Dwarf;

namespace emu::shim {

struct CodeLocation;
struct LoadedObject;

struct SourceLine {
  std::string file;  // empty if the object does not say
  int line = 0;
  std::string inlined;  // the function that has this line, if it has no frame of its own
};

// For the end of the run: what it opens stays open.
class SourceLines {
 public:
  explicit SourceLines(const char* user = "the trace");
  SourceLine find(const CodeLocation& place);

  // The same line, then those of the calls that were inlined there, outwards. Empty if there is none.
  std::vector<SourceLine> find_with_callers(const CodeLocation& place);

 private:
  void* library_;
  std::map<const LoadedObject*, Dwarf*> opened_;
};

}  // namespace emu::shim
