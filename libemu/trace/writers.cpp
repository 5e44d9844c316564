#include "libemu/trace/writers.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <queue>
#include <set>

#include "libemu/base/format.h"

namespace emu::trace {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;
constexpr const char* kCategories[] = {"compute", "kernel", "mpi"};
constexpr const char* kColours[] = {"0.2 0.6 0.3", "0.2 0.4 0.8", "0.9 0.4 0.2"};

// Rounding the two ends, and not the length, keeps neighbouring states from overlapping.
double nanoseconds(Seconds time) { return std::round(time * 1e9); }

std::set<HostId> shown_hosts(const Timeline& timeline, const Totals& totals) {
  std::set<HostId> hosts;
  for (std::size_t rank = 0; rank < timeline.shown.size(); ++rank)
    if (timeline.shown[rank]) hosts.insert(totals.host_of_rank[rank]);
  return hosts;
}

Span cut_to_window(const Timeline& timeline, Span span) {
  span.begin = std::max(span.begin, timeline.from);
  span.end = std::min(span.end, timeline.until);
  return span;
}

bool is_cut(const Timeline& timeline, const Span& span) {
  return span.begin < timeline.from || span.end > timeline.until;
}

// Viewers can draw no arrow for a message with an end outside the timeline.
bool is_partial_message(const Timeline& timeline, const Span& span) {
  return span.is_message() &&
         (is_cut(timeline, span) || !timeline.shown[span.rank] || !timeline.shown[span.receiver]);
}

std::string whole_extent(const Span& span) {
  const double begin = nanoseconds(span.begin);
  return format(R"("whole_ts":{:.3f},"whole_dur":{:.3f})", begin / 1e3,
                (nanoseconds(span.end) - begin) / 1e3);
}

// An instant on a rank that is shown: at the departure if that is in the timeline, or else at the arrival.
std::string partial_message_event(const Timeline& timeline, const Totals& totals, const Span& message,
                                  std::uint64_t id) {
  const bool at_sender =
      timeline.shown[message.rank] && (message.begin >= timeline.from || !timeline.shown[message.receiver]);
  const int rank = at_sender ? message.rank : message.receiver;
  const Span cut = cut_to_window(timeline, message);
  return format(
      R"({{"ph":"i","s":"t","cat":"message","name":"partial message","pid":{},"tid":{},"ts":{:.3f},)"
      R"("args":{{"id":{},"sender":{},"receiver":{},"bytes":{},{}}}}})",
      totals.host_of_rank[rank], rank, nanoseconds(at_sender ? cut.begin : cut.end) / 1e3, id, message.rank,
      message.receiver, message.value, whole_extent(message));
}

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json to_json(const Timeline& timeline, const Totals& totals) {
  Json json;
  json["format"] = kFormat;
  json["command"] = totals.command;
  json["platform"] = totals.platform;
  json["outcome"] = totals.outcome;
  json["warnings"] = totals.warnings;
  json["simulated_seconds"] = totals.simulated;
  json["ranks"] = totals.host_of_rank.size();
  json["window"] = Json::array({timeline.from, timeline.until == kInfinity ? Json() : Json(timeline.until)});
  json["has_partial_messages"] = true;
  // Inserting by key would search all the earlier ones.
  auto& hosts = (json["hosts"] = Json::object()).get_ref<Json::object_t&>();
  for (const auto& [host, name] : totals.hosts) hosts.push_back({std::to_string(host), name});
  json["host_of_rank"] = totals.host_of_rank;

  for (const auto& [key, part] : {std::pair{"compute", &TimeSplit::compute},
                                  {"kernel", &TimeSplit::kernel},
                                  {"transfer", &TimeSplit::transfer},
                                  {"waiting", &TimeSplit::waiting}}) {
    Json& by_rank = json["time"][key];
    for (const TimeSplit& split : totals.time) by_rank.push_back(split.*part);
  }

  const Matrix& matrix = totals.matrix;
  json["matrix"]["ranks_per_cell"] = matrix.ranks_per_cell;
  Json& cells = json["matrix"]["cells"] = Json::array();
  for (int i = 0; i < std::ssize(matrix.cells); ++i)
    if (const auto [messages, bytes] = matrix.cells[i]; messages > 0)
      cells.push_back({i / matrix.side, i % matrix.side, messages, bytes});

  Json& links = json["links"] = Json::array();
  for (const BusyLink& link : totals.links)
    links.push_back({{"name", link.name},
                     {"bytes", link.bytes},
                     {"utilisation", totals.simulated > 0 ? link.busy / totals.simulated : 0},
                     {"delay_seconds", link.delay}});

  json["contention"] = {{"messages", totals.contention.messages},
                        {"delayed_messages", totals.contention.delayed_messages},
                        {"delay_seconds", totals.contention.delay},
                        {"transfer_seconds", totals.contention.transfer}};

  Json& sites = json["call_sites"] = Json::array();
  for (const NamedSite& site : totals.call_sites) {
    sites.push_back(place_to_json<Json>(site));
    sites.back().update({{"calls", site.calls}, {"seconds", site.seconds}});
  }

  if (totals.analysis.empty()) return json;
  json["analysis"] = Json::parse(totals.analysis);
  Json& path = json["critical_path"] = Json::array();
  for (const auto [rank, from, until] : totals.critical_path)
    path.push_back({rank, nanoseconds(from) / 1e9, nanoseconds(until) / 1e9});
  return json;
}

// The numbers are those that our lines begin with.
constexpr std::string_view kPajeHeader = R"(%EventDef PajeDefineContainerType 0
% Alias string
% Type string
% Name string
%EndEventDef
%EventDef PajeDefineStateType 1
% Alias string
% Type string
% Name string
%EndEventDef
%EventDef PajeDefineLinkType 2
% Alias string
% Type string
% StartContainerType string
% EndContainerType string
% Name string
%EndEventDef
%EventDef PajeDefineEntityValue 3
% Alias string
% Type string
% Name string
% Color color
%EndEventDef
%EventDef PajeCreateContainer 4
% Time date
% Alias string
% Type string
% Container string
% Name string
%EndEventDef
%EventDef PajeDestroyContainer 5
% Time date
% Type string
% Name string
%EndEventDef
%EventDef PajePushState 6
% Time date
% Type string
% Container string
% Value string
%EndEventDef
%EventDef PajePopState 7
% Time date
% Type string
% Container string
%EndEventDef
%EventDef PajeStartLink 8
% Time date
% Type string
% Container string
% Value string
% StartContainer string
% Key string
%EndEventDef
%EventDef PajeEndLink 9
% Time date
% Type string
% Container string
% Value string
% EndContainer string
% Key string
%EndEventDef
0 H 0 Host
0 R H Rank
1 S R State
2 M 0 R R Message
)";

std::string quoted_for_paje(std::string name) {
  for (char& letter : name) {
    if (letter == '"') letter = '\'';
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') letter = ' ';
  }
  return '"' + name + '"';
}

// Pajé gives a span's two ends a line each, and all lines in order of time.
void write_paje_spans(Timeline& timeline, WholeFile& file, Seconds& latest) {
  struct Ending {
    Span span;
    std::uint64_t key;

    bool operator>(const Ending& other) const {
      return std::pair(span.end, key) > std::pair(other.span.end, other.key);
    }
  };
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings;
  const auto end_until = [&](Seconds time) {
    for (; !endings.empty() && endings.top().span.end <= time; endings.pop()) {
      const auto& [span, key] = endings.top();
      file.write(span.is_message()
                     ? format("9 {:.9f} M 0 {} r{} {}\n", span.end, span.value, span.receiver, key)
                     : format("7 {:.9f} S r{}\n", span.end, span.rank));
      latest = std::max(latest, span.end);
    }
  };
  std::uint64_t key = 0;
  timeline.spool.read_in_order([&](const Span& whole) {
    if (is_partial_message(timeline, whole)) return;
    const Span span = cut_to_window(timeline, whole);
    end_until(span.begin);
    endings.push({span, ++key});
    file.write(span.is_message() ? format("8 {:.9f} M 0 {} r{} {}\n", span.begin, span.value, span.rank, key)
                                 : format("6 {:.9f} S r{} s{}\n", span.begin, span.rank, span.value));
  });
  end_until(kInfinity);
}

}  // namespace

void write_json(Timeline& timeline, const Totals& totals, WholeFile& file) {
  const char* separator = "{\"traceEvents\":[\n";
  const auto event = [&](const std::string& line) {
    file.write(std::exchange(separator, ",\n"));
    file.write(line);
  };
  for (const HostId host : shown_hosts(timeline, totals))
    event(format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})", host,
                 dump(totals.hosts.at(host))));
  for (std::size_t rank = 0; rank < timeline.shown.size(); ++rank)
    if (timeline.shown[rank])
      event(format(R"({{"ph":"M","name":"thread_name","pid":{0},"tid":{1},"args":{{"name":"rank {1}"}}}})",
                   totals.host_of_rank[rank], rank));

  std::vector<std::string> labels;
  for (const auto& [text, category] : timeline.names)
    labels.push_back(format(R"("cat":"{}","name":{})", kCategories[static_cast<int>(category)], dump(text)));
  std::uint64_t id = 0;
  timeline.spool.read_in_order([&](const Span& whole) {
    if (is_partial_message(timeline, whole))
      return event(partial_message_event(timeline, totals, whole, ++id));
    const Span span = cut_to_window(timeline, whole);
    const double begin = nanoseconds(span.begin);
    const double end = nanoseconds(span.end);
    const HostId host = totals.host_of_rank[span.rank];
    if (!span.is_message())
      return event(format(R"({{"ph":"X",{},"pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f}{}}})",
                          labels[span.value], host, span.rank, begin / 1e3, (end - begin) / 1e3,
                          is_cut(timeline, whole) ? R"(,"args":{)" + whole_extent(whole) + "}" : ""));
    event(format(R"({{"ph":"s","cat":"message","name":"message","id":{},"pid":{},"tid":{},"ts":{:.3f},)"
                 R"("args":{{"bytes":{}}}}})",
                 ++id, host, span.rank, begin / 1e3, span.value));
    event(format(
        R"({{"ph":"f","bp":"e","cat":"message","name":"message","id":{},"pid":{},"tid":{},"ts":{:.3f}}})", id,
        totals.host_of_rank[span.receiver], span.receiver, end / 1e3));
  });
  file.write("\n],\n\"emurun\":" + dump(to_json(timeline, totals)) + "}\n");
}

void write_paje(Timeline& timeline, const Totals& totals, WholeFile& file) {
  file.write(kPajeHeader);
  if (totals.outcome == "interrupted") file.write("# The run was interrupted: this is only its beginning.\n");
  int number = 0;
  for (const auto& [text, category] : timeline.names)
    file.write(
        format("3 s{} S {} \"{}\"\n", number++, quoted_for_paje(text), kColours[static_cast<int>(category)]));
  const std::set<HostId> hosts = shown_hosts(timeline, totals);
  for (const HostId host : hosts)
    file.write(format("4 0 h{} H 0 {}\n", host, quoted_for_paje(totals.hosts.at(host))));
  for (std::size_t rank = 0; rank < timeline.shown.size(); ++rank)
    if (timeline.shown[rank])
      file.write(format("4 0 r{0} R h{1} \"rank {0}\"\n", rank, totals.host_of_rank[rank]));

  Seconds latest = std::min(totals.simulated, timeline.until);
  write_paje_spans(timeline, file, latest);
  for (std::size_t rank = 0; rank < timeline.shown.size(); ++rank)
    if (timeline.shown[rank]) file.write(format("5 {:.9f} R r{}\n", latest, rank));
  for (const HostId host : hosts) file.write(format("5 {:.9f} H h{}\n", latest, host));
}

}  // namespace emu::trace
