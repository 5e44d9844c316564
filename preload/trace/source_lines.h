// The source line of an instruction, from its object's debug information.
#pragma once

#include <map>
#include <string>

struct Dwarf;

namespace emu::shim {

struct CodeLocation;
struct LoadedObject;

struct SourceLine {
  std::string file;  // empty if the object does not say
  int line = 0;
};

// For the end of the run: what it opens stays open.
class SourceLines {
 public:
  SourceLines();
  SourceLine find(const CodeLocation& place);

 private:
  void* library_;
  std::map<const LoadedObject*, Dwarf*> opened_;
};

}  // namespace emu::shim
