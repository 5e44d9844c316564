#include "launcher/dry_run.h"

#include "launcher/json.h"
#include "libemu/base/inputs.h"

namespace emu {

std::string dry_run_report(const CommandLine& line, const Settings* resolved) {
  constexpr int kReportFormat = 1;
  Json json;
  json["format"] = kReportFormat;
  json["options"] = Json::array();
  for (const GivenOption& given : line.options) {
    Json option;
    option["name"] = given.name;
    option["written"] = given.written;
    option["value"] = bytes_to_json(given.value);
    json["options"].push_back(option);
  }
  json["command"] = Json::array();
  for (const std::string& word : line.command) json["command"].push_back(bytes_to_json(word));
  json["inputs"] = Json::array();
  for (const Input& input : noted_inputs()) json["inputs"].push_back(bytes_to_json(input.path));
  json["settings"] = resolved ? options_to_json(*resolved) : Json();
  json["error"] = resolved ? Json() : bytes_to_json(line.mistake);
  return json.dump(2) + "\n";
}

}  // namespace emu
