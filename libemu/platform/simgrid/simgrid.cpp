// A file that is one <cluster> becomes the topology of that name. Any other becomes a graph.
#include "libemu/platform/simgrid/simgrid.h"

#include <optional>
#include <unordered_map>

#include "libemu/platform/simgrid/cluster.h"
#include "libemu/platform/simgrid/wattage.h"

namespace emu {
namespace simgrid {
namespace {

bool is_any(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) != 0;
}

bool is_zone(const Element& element) { return is_any(element.name, {"zone", "AS"}); }

// Without these, the machine would be another one.
void refuse_unsupported(const Element& element) {
  const std::string& name = element.name;
  if (is_any(name, {"trace", "trace_connect"}))
    element.fail("emurun's hosts and links do not change with time. Remove the element.");
  if (is_any(name, {"bypassRoute", "bypassZoneRoute", "bypassASroute"}))
    element.fail("emurun has no bypass routes. Write it as an ordinary route.");
  if (name == "peer") element.fail("emurun has no Vivaldi coordinates. Use hosts, links and routes.");
  if (name == "include") element.fail("SimGrid has dropped it too. Paste the other file's contents here.");
  for (const Value& attribute : element.attributes) {
    if (attribute.key.ends_with("_file") && !attribute.written.empty())
      attribute.fail("emurun's hosts and links do not change with time. Remove the attribute.");
    if (attribute.key == "sharing_policy" && attribute.written == "WIFI")
      attribute.fail("emurun has no model of Wi-Fi. Use SHARED.");
  }
  for (const Element& child : element.children) refuse_unsupported(child);
}

// The only cluster, if the zones around it hold nothing else.
const Element* only_cluster(const Element& element) {
  if (element.name == "cluster") return &element;
  if (element.name != "platform" && !is_zone(element)) return nullptr;
  const Element* only = nullptr;
  for (const Element& child : element.children) {
    if (is_any(child.name, {"config", "prop", "actor", "process", "random"})) continue;
    if (only != nullptr) return nullptr;
    only = &child;
  }
  return only != nullptr ? only_cluster(*only) : nullptr;
}

class FileConverter {
 public:
  explicit FileConverter(const Element& platform) : platform_(platform), settings_(platform.place) {
    draft_.root.place = platform.place;
  }

  Value convert() {
    check_version();
    refuse_unsupported(platform_);
    platform_.allow({"version"}, {"config", "zone", "AS", "cluster", "actor", "process", "random"});
    put(draft_.root, "format", number_at(platform_.place, 1));
    put(draft_.root, "hosts", table_at(platform_.place));
    for (const Element& child : platform_.children)
      if (child.name == "config") settings_.add(child, draft_);
    loopback_ = link_table(settings_.take("network/loopback-bw", "10GBps"), nullptr);
    put(loopback_, "latency", respelt(settings_.take("network/loopback-lat", "0s"), Dimension::Time));
    only_cluster_ = only_cluster(platform_);
    name_the_ignored(platform_);
    if (only_cluster_ != nullptr && !needs_star(*only_cluster_))
      write_only_cluster(*only_cluster_, loopback_, hosts_, draft_);
    else
      write_graph();
    hosts_.finish(platform_.place, settings_, draft_);
    if (!place_of_link_power_.empty() && !hosts_.have_power()) drop_power_of_links();
    settings_.finish(draft_);
    return std::move(draft_.root);
  }

  double host_speed() const { return hosts_.host_speed(); }

 private:
  void check_version() const {
    if (platform_.name != "platform")
      platform_.fail("this is not a SimGrid platform, which starts with <platform>.");
    const Value* version = platform_.find("version");
    const double number = version != nullptr ? amount(*version, Dimension::None) : 0;
    if (number < 4 || number > 4.1)
      platform_.fail(
          format("the file is in version {}, and emurun reads 4 and 4.1. {}", number,
                 number < 4 ? "Convert it with SimGrid's simgrid_update_xml." : "Check the version."));
  }

  void name_the_ignored(const Element& element) {
    if (const Value* coordinates = element.find("coordinates"))
      draft_.notice(coordinates->place, "coordinates are ignored.");
    for (const Element& child : element.children) {
      if (is_any(child.name, {"disk", "storage", "storage_type", "mount"})) {
        draft_.notice(child.place, format("<{}> is ignored: MPI-IO costs what [storage] says.", child.name));
      } else if (is_any(child.name, {"actor", "process", "random"})) {
        draft_.notice(child.place, format("<{}> is ignored.", child.name));
      } else if (child.name == "prop") {
        if (is_wattage(element, child)) continue;
        const std::string& id = child.require("id").written;
        if (!is_any(id, {"smpi/os", "smpi/ois", "smpi/or"}) || !is_any(element.name, {"host", "cluster"}))
          draft_.notice(child.place, format("the property {} is ignored.", id));
        else if (&element == only_cluster_)
          settings_.override_with(child);
        else
          child.fail(format("all hosts have the same overheads in emurun. Move {} to <config>.", id));
      } else if (child.name != "config") {
        name_the_ignored(child);
      }
    }
  }

  void write_graph() {
    put(draft_.root, "network.topology", text_at(platform_.place, "graph"));
    put(draft_.root, "network.sharing", text_at(platform_.place, "inverse-latency"));
    put(draft_.root, "network.loopback.enabled", flag_at(platform_.place, false));
    collect_links(platform_);
    const Element* outermost = nullptr;
    for (const Element& child : platform_.children) {
      if (!is_zone(child) && child.name != "cluster") continue;
      if (outermost != nullptr)
        child.fail("no route can join it to what comes before. Put both in one <zone>, with a <zoneRoute>.");
      outermost = &child;
    }
    if (outermost != nullptr) add_zone(*outermost, nullptr);
  }

  // A route may use the links of any zone.
  void collect_links(const Element& element) {
    for (const Element& child : element.children) collect_links(child);
    if (element.name != "link") return;
    element.allow(
        {"id", "bandwidth", "latency", "sharing_policy", "bandwidth_file", "latency_file", "state_file"},
        {"prop"});
    const std::string_view policy =
        element.choice("sharing_policy", {"SHARED", "SPLITDUPLEX", "FULLDUPLEX", "FATPIPE"});
    if (policy == "FATPIPE")
      draft_.notice(element.place,
                    "every flow may fill a FATPIPE link. In SimGrid, one that does so slows "
                    "those whose routes have more latency.");
    add_link(element.require("id"), link_table(element.require("bandwidth"), element.find("latency")),
             policy == "SHARED"    ? "half"
             : policy == "FATPIPE" ? "unshared"
                                   : "full");
    std::optional<Value> power = power_of_link(element);
    if (!power) return;
    if (policy.ends_with("DUPLEX"))
      return draft_.notice(power->place, "the wattage of a SPLITDUPLEX link is ignored, as in SimGrid 3.32.");
    put(links().back(), "power", std::move(*power));
    place_of_link_power_ = element.place;
  }

  std::vector<Value>& links() { return reach(draft_.root, "network.graph.links", platform_.place).children; }

  void drop_power_of_links() {
    draft_.notice(place_of_link_power_, "links have a wattage, but not all hosts do, so no energy is given.");
    for (Value& link : links())
      std::erase_if(link.children, [](const Value& entry) { return entry.key == "power"; });
  }

  void add_link(const Value& name, const Value& numbers, std::string_view duplex) {
    Value link = table_at(name.place);
    put(link, "name", name);
    link.children.insert(link.children.end(), numbers.children.begin(), numbers.children.end());
    put(link, "duplex", text_at(name.place, duplex));
    append(draft_.root, "network.graph.links", std::move(link));
    is_split_[name.written] = duplex == "full";
  }

  static Value directed(const Value& link, bool up) {
    Value crossing = table_at(link.place);
    put(crossing, "link", link);
    put(crossing, "direction", text_at(link.place, up ? "up" : "down"));
    return crossing;
  }

  // The halves of a SPLITDUPLEX link go by its name with a direction, or by NAME_UP and NAME_DOWN. The way
  // back takes the other half only in the first case.
  Value crossing(const Value& name, std::string_view direction, bool back) const {
    if (const auto link = is_split_.find(name.written); link != is_split_.end()) {
      if (!link->second) return name;
      if (direction == "NONE")
        name.fail(
            format("the link \"{}\" is SPLITDUPLEX. Give a direction, or add _UP or _DOWN.", name.written));
      return directed(name, (direction == "UP") != back);
    }
    const std::size_t underscore = std::min(name.written.rfind('_'), name.written.size());
    const std::string half = name.written.substr(underscore);
    const auto whole = is_split_.find(name.written.substr(0, underscore));
    if (whole == is_split_.end() || !whole->second || !is_any(half, {"_UP", "_DOWN"}))
      name.fail(format("no <link> declares \"{}\". Check the name.", name.written));
    return directed(text_at(name.place, whole->first), half == "_UP");
  }

  void add_route(const Element& element, Value& zone) const {
    element.allow({"src", "dst", "gw_src", "gw_dst", "symmetrical"}, {"link_ctn"});
    if (element.children.empty()) element.fail("the route has no link. Add a <link_ctn>.");
    const bool symmetrical =
        is_any(element.choice("symmetrical", {"YES", "yes", "NO", "no"}), {"YES", "yes"}) &&
        element.require("src").written != element.require("dst").written;
    // Where a half is named outright, the way back is not the mirror image, and is listed apart.
    const bool mirrored = symmetrical && std::ranges::all_of(element.children, [&](const Element& link) {
                            return is_split_.contains(link.require("id").written);
                          });
    for (const bool back : {false, true}) {
      if (back && (mirrored || !symmetrical)) break;
      Value route = table_at(element.place);
      for (const auto& [key, end] :
           {std::pair{"from", back ? "dst" : "src"}, std::pair{"to", back ? "src" : "dst"}}) {
        put(route, key, element.require(end));
        if (element.name != "route")
          put(route, format("{}_gateway", key), element.require(format("gw_{}", end)));
      }
      for (const Element& link : element.children) {
        link.allow({"id", "direction"});
        append(route, "links",
               crossing(link.require("id"), link.choice("direction", {"NONE", "UP", "DOWN"}), back));
      }
      if (back) std::ranges::reverse(route.children.back().children);
      if (!mirrored) put(route, "symmetrical", flag_at(element.place, false));
      append(zone, "routes", std::move(route));
    }
  }

  static void add_port(const Value& host, Value up, Value down, Value& zone) {
    Value port = table_at(host.place);
    put(port, "host", host);
    put(port, "up", std::move(up));
    put(port, "down", std::move(down));
    append(zone, "ports", std::move(port));
  }

  void add_cabinet(const Element& cabinet, Value& zone) {
    constexpr std::size_t kMostLinks = 1 << 17;
    cabinet.allow({"id", "prefix", "suffix", "radical", "speed", "bw", "lat"});
    const Value numbers = link_table(cabinet.require("bw"), &cabinet.require("lat"));
    const std::vector<std::string> names = hosts_.add(cabinet, draft_);
    if (is_split_.size() + names.size() > kMostLinks)
      cabinet.fail(format("the file would have more than {} links. Use <cluster>.", kMostLinks));
    for (const std::string& name : names) {
      const Value link = text_at(cabinet.place, "link_" + name);
      add_link(link, numbers, "full");
      append(zone, "hosts", text_at(cabinet.place, name));
      add_port(text_at(cabinet.place, name), link, link, zone);
    }
  }

  void fill_zone(const Element& element, Value& zone) {
    const std::string& routing = element.require("routing").written;
    const bool is_star = routing == "Cluster";
    if (!is_star && !is_any(routing, {"Full", "None", "Floyd", "Dijkstra", "DijkstraCache"}))
      element.require("routing").fail(format(
          "emurun has no routing \"{}\". Use Full, Floyd, Dijkstra, DijkstraCache or Cluster.", routing));
    if (routing.starts_with("Dijkstra"))
      draft_.notice(element.place,
                    "among equally short routes, emurun chooses as Floyd does, not as Dijkstra.");
    std::vector<std::string_view> children = {"prop", "host", "router", "link", "storage", "storage_type"};
    if (is_star)
      children.insert(children.end(), {"host_link", "backbone", "cabinet"});
    else
      children.insert(children.end(), {"zone", "AS", "cluster", "route", "zoneRoute", "ASroute"});
    element.allow({"id", "routing"}, children);
    put(zone, "routing",
        text_at(element.place, is_star                             ? "star"
                               : is_any(routing, {"Full", "None"}) ? "listed"
                                                                   : "shortest"));
    if (!is_star) put(zone, "loopback", loopback_);
    for (const Element& child : element.children) add_member(child, zone);
  }

  void add_member(const Element& element, Value& zone) {
    if (element.name == "host") {
      element.allow(
          {"id", "speed", "core", "pstate", "coordinates", "speed_file", "availability_file", "state_file"},
          {"prop", "disk", "mount"});
      append(zone, "hosts", text_at(element.place, hosts_.add(element, draft_).front()));
    } else if (element.name == "router") {
      element.allow({"id", "coordinates"});
      append(zone, "routers", element.require("id"));
    } else if (element.name == "host_link") {
      element.allow({"id", "up", "down"});
      add_port(element.require("id"), crossing(element.require("up"), "NONE", false),
               crossing(element.require("down"), "NONE", false), zone);
    } else if (element.name == "backbone") {
      element.allow({"id", "bandwidth", "latency"});
      if (zone.find("backbone") != nullptr) element.fail("the zone has a backbone already. Remove one.");
      put(zone, "backbone", link_table(element.require("bandwidth"), &element.require("latency")));
    } else if (element.name == "cabinet") {
      add_cabinet(element, zone);
    } else if (is_any(element.name, {"route", "zoneRoute", "ASroute"})) {
      add_route(element, zone);
    }
  }

  void add_zone(const Element& element, const Element* parent) {
    Value zone = table_at(element.place);
    put(zone, "name", element.require("id"));
    if (parent != nullptr) put(zone, "parent", parent->require("id"));
    if (element.name == "cluster")
      write_star(element, zone, hosts_, draft_);
    else
      fill_zone(element, zone);
    append(draft_.root, "network.graph.zones", std::move(zone));
    for (const Element& child : element.children)
      if (is_zone(child) || child.name == "cluster") add_zone(child, &element);
  }

  const Element& platform_;
  const Element* only_cluster_ = nullptr;
  Draft draft_;
  Settings settings_;
  Hosts hosts_;
  std::string place_of_link_power_;                 // empty if no link has one
  Value loopback_;                                  // of the hosts that are not in clusters
  std::unordered_map<std::string, bool> is_split_;  // for each link
};

void set_paths(Value& value, const std::string& path) {
  value.path = path;
  for (Value& child : value.children)
    set_paths(child, child.key.empty() || path.empty() ? path + child.key : path + "." + child.key);
}

}  // namespace
}  // namespace simgrid

Value parse_simgrid(std::string_view text, const std::string& file, double* host_speed) {
  const simgrid::Element platform = simgrid::parse_xml(text, file);
  simgrid::FileConverter converter(platform);
  Value root = converter.convert();
  if (host_speed != nullptr) *host_speed = converter.host_speed();
  simgrid::set_paths(root, "");
  return root;
}

}  // namespace emu
